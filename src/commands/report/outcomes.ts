/**
 * Sorts each decision under one outcome. The tiles, the chart and the table all count by it, so
 * their figures agree.
 */
import { isLoss } from '../../audit/entry';
import { partiesOf, type StoredDecision } from '../../audit/stored-decision';
import { namespaceOf } from '../../model/objects';
import { isRelease, namespaceOfRelease } from '../../model/party';
import { partyNamed } from '../../sources/tools';

interface Description {
  /** Names one such decision. */
  label: string;
  /** Names their count. */
  title: string;
  meaning: string;
  wentThrough: boolean;
}

/** In the order in which the page shows them. */
export const OUTCOMES = {
  'refused-delete': {
    label: 'Refused delete',
    title: 'Refused deletes',
    meaning: 'The object was kept.',
    wentThrough: false,
  },
  'refused-update': {
    label: 'Refused update',
    title: 'Refused updates',
    meaning: 'The object was not changed.',
    wentThrough: false,
  },
  restored: {
    label: 'Metadata restored',
    title: 'Metadata restored',
    meaning: 'An update had stripped it.',
    wentThrough: false,
  },
  retry: {
    label: 'Told to retry',
    title: 'Told to retry',
    meaning: 'The guard could not judge yet.',
    wentThrough: false,
  },
  'unenforced-delete': {
    label: 'Unenforced delete',
    title: 'Unenforced deletes',
    meaning: 'Enforce mode would have refused them.',
    wentThrough: true,
  },
  'unenforced-update': {
    label: 'Unenforced update',
    title: 'Unenforced updates',
    meaning: 'Enforce mode would have refused them.',
    wentThrough: true,
  },
  unrestored: {
    label: 'Metadata not restored',
    title: 'Metadata not restored',
    meaning: 'Enforce mode would have put it back.',
    wentThrough: true,
  },
  loss: {
    label: 'Loss of state',
    title: 'Losses of state',
    meaning: 'A deployer deleted its own data, or a claim got no grace.',
    wentThrough: true,
  },
  override: {
    label: 'Override used',
    title: 'Overrides used',
    meaning: 'The guard was lifted for the object.',
    wentThrough: true,
  },
  noted: {
    label: 'Allowed and noted',
    title: 'Allowed and noted',
    meaning: 'Transfers, deletes by hand and the like.',
    wentThrough: true,
  },
} satisfies Record<string, Description>;

export type Outcome = keyof typeof OUTCOMES;
export const OUTCOME_NAMES = Object.keys(OUTCOMES) as Outcome[];

export function outcomeOf({ verdict, operation, rule }: StoredDecision): Outcome {
  const request = operation === 'DELETE' ? 'delete' : 'update';
  if (verdict === 'refuse') return `refused-${request}`;
  if (verdict === 'would-refuse') return `unenforced-${request}`;
  if (verdict === 'restore') return 'restored';
  if (verdict === 'would-restore') return 'unrestored';
  if (verdict === 'retry') return 'retry';
  if (isLoss({ rule, verdict })) return 'loss';
  return rule === 'override' ? 'override' : 'noted';
}

/** A stored decision folds its repeats, and every one of them counts. */
export function countOf(decisions: StoredDecision[], ...outcomes: Outcome[]): number {
  return decisions
    .filter((decision) => outcomes.includes(outcomeOf(decision)))
    .reduce((sum, { count }) => sum + count, 0);
}

/** As in `audit -n`, a cluster-scoped object concerns the namespaces of its releases. */
export function namespacesOf(decision: StoredDecision): string[] {
  const namespace = namespaceOf(decision.object);
  if (namespace) return [namespace];
  const releases = partiesOf(decision).filter((name) => isRelease(partyNamed(name)));
  return [...new Set(releases.map(namespaceOfRelease))];
}
