/** Says what the trail does not tell, so that silence is not taken for good news. */
import { type Coverage, type Period, periodsOf } from '../../audit/runs/periods';
import { BEAT_INTERVAL, retentionOf, type Run } from '../../audit/runs/store';
import type { Evicted } from '../../audit/seals/register';
import type { Verification } from '../../audit/seals/verify';
import { plural } from '../../util/text';
import { formatAge, formatTime } from '../../util/time';

const WHY_UNRECORDED: Partial<Record<Coverage, string>> = {
  down: 'the guard was not running',
  unrecorded: 'there is no record that the guard was running',
  unregistered: 'the guard was switched off',
  exempt: 'the namespace was exempt',
  unstored: 'the guard could not store its decisions at the time, so some may be missing',
};

export interface Span {
  since?: number;
  until?: number;
  namespace?: string;
}

function notRecorded({ from, until }: Pick<Period, 'from' | 'until'>, why: string): string {
  return `not recorded from ${formatTime(from)} to ${formatTime(until)}: ${why}`;
}

/** With no `since`, the account begins with the first run whose decisions are still kept. */
export function unrecordedSpans(runs: Run[], span: Span, now: number): string[] {
  const retention = retentionOf(runs) ?? Infinity;
  const end = Math.min(span.until ?? now, now);
  const firstKept = now - retention;
  const start = span.since ?? Math.max(firstKept, Math.min(...runs.map(({ from }) => from)));
  const expired = { from: start, until: Math.min(firstKept, end) };
  const scope = { from: Math.max(start, firstKept), now, namespace: span.namespace };
  const gaps = periodsOf(runs, scope).flatMap(({ from, until, coverage }) => {
    // A running guard's last moments are always unconfirmed.
    const isOverdue = coverage === 'unconfirmed' && until - from > 1.25 * BEAT_INTERVAL;
    const why = isOverdue ? 'no replica has reported since' : WHY_UNRECORDED[coverage];
    return why && from < end ? [notRecorded({ from, until: Math.min(until, end) }, why)] : [];
  });
  if (start >= firstKept) return gaps;
  return [notRecorded(expired, `decisions are kept for only ${formatAge(retention)}`), ...gaps];
}

export function evictedWithin(
  all: Evicted[],
  { since = 0, until = Infinity, namespace }: Span,
): Evicted[] {
  const isInPlace = (one: Evicted): boolean =>
    namespace === undefined || one.namespace === undefined || one.namespace === namespace;
  return all.filter((one) => one.until >= since && one.from < until && isInPlace(one));
}

export function describeEvicted({ namespace, from, until, count, grave }: Evicted): string {
  const place = namespace ? ` in namespace ${namespace}` : '';
  const span = `from ${formatTime(from)} to ${formatTime(until)}`;
  return (
    `the limits on storage evicted ${plural(count, 'decision')}${place} early, ${span}; ` +
    `refusals or losses among them: ${grave}`
  );
}

export function describeVerification(verification: Verification): string {
  const { problems, verified, unverifiable, head } = verification;
  const ifSound = head ? 'The trail verifies' : 'The trail is not sealed yet';
  const verdict = problems.length === 0 ? ifSound : 'The trail does NOT verify';
  const counts = [`${plural(verified, 'decision')} as the guard stored them`];
  if (problems.length > 0) counts.unshift(plural(problems.length, 'problem'));
  if (unverifiable.length > 0) {
    counts.push(`${unverifiable.length} not verifiable, because an earlier version stored them`);
  }
  return `${verdict}: ${counts.join(', ')}.`;
}
