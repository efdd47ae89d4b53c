import { namespaceOf, type ObjectRef } from './objects';
import type { PartyName } from './party';

/** These need no list of live objects, so the server exports their counts. */
export const LEDGER_FINDINGS = [
  'contested',
  'stuck',
  'rollback-loop',
  'rollback-failed',
  'unreadable',
  'twins',
] as const;

type LiveFinding =
  | 'missing'
  | 'drift'
  | 'leftover'
  | 'left-behind'
  | 'unserved-kind'
  | 'override'
  | 'unfreed-volume';
export type FindingType = (typeof LEDGER_FINDINGS)[number] | LiveFinding;

/** What `release-guard scan -o json` prints. */
export interface Finding {
  type: FindingType;
  /** Null when the finding is about a whole party. */
  object: ObjectRef | null;
  /** The parties that it concerns. */
  releases: PartyName[];
  message: string;
  /** A shell command. CHART stands for the user's chart. */
  fix: string;
}

export function concernsNamespace({ object, releases }: Finding, namespace: string): boolean {
  if (object && namespaceOf(object) === namespace) return true;
  return releases.some((release) => release.startsWith(`${namespace}/`));
}
