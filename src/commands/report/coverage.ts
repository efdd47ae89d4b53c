/** Says when the guard was guarding, so that an outage is not taken for a quiet time. */
import type { Coverage, Period } from '../../audit/runs/periods';
import type { PolicySummary, Run } from '../../audit/runs/store';
import { DAY, HOUR, MINUTE, SECOND } from '../../util/time';
import { type Column, empty, html, type Html, table, timestamp } from './html';

export const COVERAGES: Record<Coverage, { label: string; meaning: string }> = {
  enforce: {
    label: 'Enforcing',
    meaning: 'The guard was at work, so a time with no decision was quiet.',
  },
  partial: {
    label: 'Enforcing in part',
    meaning: 'The policy below, or the webhooks, left out some namespaces or kinds.',
  },
  warn: { label: 'Warn mode', meaning: 'Nothing was refused or restored. Users were warned.' },
  audit: { label: 'Audit mode', meaning: 'Nothing was refused or restored, only recorded.' },
  exempt: { label: 'Exempt', meaning: 'The policy exempted this namespace. Nothing was recorded.' },
  unregistered: {
    label: 'Switched off',
    meaning: 'A webhook configuration was missing, so its requests passed unguarded.',
  },
  unstored: {
    label: 'Not storing',
    meaning: 'The guard could not store its decisions at the time. Some may be in its log alone.',
  },
  down: { label: 'Not running', meaning: 'No replica reported that it was ready.' },
  unconfirmed: { label: 'Not yet confirmed', meaning: 'A replica has yet to report on this time.' },
  unrecorded: { label: 'Not recorded', meaning: 'The guard may or may not have been running.' },
};

const UNITS: [number, string][] = [
  [DAY, 'd'],
  [HOUR, 'h'],
  [MINUTE, 'min'],
  [SECOND, 's'],
];

/** The two largest units, such as "3 h 20 min". */
export function formatSpan(span: number): string {
  const largest = UNITS.findIndex(([size]) => span >= size);
  if (largest < 0) return 'under 1 s';
  const parts = [];
  let rest = span;
  for (const [size, unit] of UNITS.slice(largest, largest + 2)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)} ${unit}`);
    rest %= size;
  }
  return parts.join(' ');
}

function timeUnder(periods: Period[], ...coverages: string[]): number {
  return periods
    .filter(({ coverage }) => coverages.includes(coverage))
    .reduce((sum, { from, until }) => sum + until - from, 0);
}

/** A running guard's last moments are always unconfirmed, which is not worth a line. */
export function withoutOpenEnd(periods: Period[]): Period[] {
  return periods.at(-1)?.coverage === 'unconfirmed' ? periods.slice(0, -1) : periods;
}

/** Stands above the figures, because they say nothing about these times. */
export function coverageAlert(periods: Period[]): Html | '' {
  const unguarded = timeUnder(periods, 'down', 'unregistered', 'exempt');
  const unenforced = timeUnder(periods, 'audit', 'warn');
  const partial = timeUnder(periods, 'partial');
  const sentences = [];
  if (unguarded > 0) sentences.push(`No guard is on record for ${formatSpan(unguarded)}.`);
  if (unenforced > 0) sentences.push(`It was in audit or warn mode for ${formatSpan(unenforced)}.`);
  if (partial > 0)
    sentences.push(`It left out some namespaces or kinds for ${formatSpan(partial)}.`);
  const unstored = timeUnder(periods, 'unstored');
  if (unstored > 0) sentences.push(`It could not store its decisions for ${formatSpan(unstored)}.`);
  if (sentences.length === 0) return '';
  return html`<p class="alert" id="unguarded">
    <b>The guard did not always enforce.</b> ${sentences.join(' ')}
  </p>`;
}

export function coverageLegend(periods: Period[]): Html[] {
  return Object.entries(COVERAGES).flatMap(([coverage, { label }]) => {
    const span = timeUnder(periods, coverage);
    if (span === 0) return [];
    return [html`<span class="key ${coverage}">${label} <b>${formatSpan(span)}</b></span>`];
  });
}

function meaningOf({ coverage, followsSilence }: Period): string {
  const { meaning } = COVERAGES[coverage];
  if (!followsSilence) return meaning;
  return `${meaning} The last one gave no notice, and may have run for another minute.`;
}

function statusOf({ coverage }: Period): Html {
  return html`<span class="key ${coverage}">${COVERAGES[coverage].label}</span>`;
}

const PERIOD_COLUMNS: Column<Period>[] = [
  { title: 'Status', style: 'tight', cell: statusOf },
  { title: 'From', style: 'tight', cell: ({ from }) => timestamp(from) },
  { title: 'Until', style: 'tight', cell: ({ until }) => timestamp(until) },
  { title: 'Length', style: 'tight', cell: ({ from, until }) => formatSpan(until - from) },
  { title: 'Policy', cell: ({ digests }) => digests.map((one) => html`<samp>${one}</samp> `) },
  { title: 'What it means', cell: meaningOf },
];

function exceptionsOf({ exceptions, unlisted }: PolicySummary): string {
  const listed = exceptions.map(([namespace, treatment]) => `${namespace} (${treatment})`);
  if (unlisted > 0) listed.push(`and ${unlisted} more, which were not recorded`);
  return listed.join(', ') || 'None';
}

const POLICY_COLUMNS: Column<PolicySummary>[] = [
  { title: 'Policy', style: 'tight', cell: ({ digest }) => html`<samp>${digest}</samp>` },
  { title: 'Mode', style: 'tight', cell: ({ mode }) => mode },
  { title: 'Exceptions among the namespaces of this report', cell: exceptionsOf },
];

/** One namespace's report may go to its tenant, so it names no other. */
function narrowed(policy: PolicySummary, namespace: string | undefined): PolicySummary {
  if (namespace === undefined) return policy;
  return { ...policy, exceptions: policy.exceptions.filter(([name]) => name === namespace) };
}

/** `runs` is undefined if the reader may not read them. */
export function coverageTables(
  periods: Period[],
  runs: Run[] | undefined,
  namespace: string | undefined,
): Html {
  const unknown = 'A time with no decision may have been quiet or unguarded.';
  if (!runs) return empty(`The record of when the guard ran could not be read. ${unknown}`);
  if (runs.length === 0) return empty(`No replica has recorded when it ran. ${unknown}`);

  const latestFirst = periods.toReversed();
  const byDigest = new Map(runs.map(({ policy }) => [policy.digest, narrowed(policy, namespace)]));
  const digests = new Set(latestFirst.flatMap((period) => period.digests));
  const policies = [...digests].flatMap((digest) => byDigest.get(digest) ?? []);
  const lastBeat = Math.max(...runs.map(({ until }) => until));
  return html`
    ${table('periods', PERIOD_COLUMNS, latestFirst)}
    ${policies.length > 0 ? table('policies', POLICY_COLUMNS, policies) : ''}
    <p class="note">
      Each ready replica reports once a minute, and the last report is from ${timestamp(lastBeat)}.
      <b>This record cannot know</b> whether the API server reached the replicas, or which
      namespaces and kinds narrowed webhooks left out. A replica that could not write to the cluster
      looks like one that was not running. Exempt users and groups pass at any time. Whoever may
      write in the guard's namespace can change the record.
    </p>`;
}
