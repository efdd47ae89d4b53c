/** Turns the runs of all replicas into one account of how well each moment was guarded. */
import { MAX_SILENCE, type PolicySummary, type Run } from './store';

/**
 * What a ready replica does, weakest first. A request may reach any replica, so where several run
 * at once, the weakest counts.
 */
const WHILE_READY = [
  'unregistered',
  'exempt',
  'unstored',
  'audit',
  'warn',
  'unrecorded',
  'partial',
  'enforce',
] as const;

/**
 * - `partial`: the policy does not enforce everywhere, or the hooks leave something out.
 * - `unregistered`: a replica was ready, but a webhook configuration was missing.
 * - `unstored`: a replica was ready, but could not store its decisions.
 * - `down`: no replica is known to have been ready.
 * - `unconfirmed`: a replica was ready moments ago, and its next beat is not overdue yet.
 * - `unrecorded`: the record says nothing, as for the time before its first run.
 */
export type Coverage = (typeof WHILE_READY)[number] | 'down' | 'unconfirmed';

export interface Period {
  from: number;
  until: number;
  coverage: Coverage;
  /** The digests of the policies that were in force. */
  digests: string[];
  /** Set on a `down` period that starts at the last beat of a replica that gave no notice. */
  followsSilence: boolean;
}

export interface Scope {
  from: number;
  now: number;
  namespace: string | undefined;
}

function coverageUnder(policy: PolicySummary, namespace: string | undefined): Coverage {
  const { mode, exceptions, unlisted } = policy;
  if (namespace !== undefined) {
    const exception = exceptions.find(([name]) => name === namespace);
    if (exception) return exception[1];
    return unlisted > 0 ? 'unrecorded' : mode;
  }
  if (mode === 'enforce') return exceptions.length > 0 ? 'partial' : mode;
  return exceptions.some(([, treatment]) => treatment === 'enforce') ? 'partial' : mode;
}

/** A selector goes by labels, which change. So narrowed hooks vouch for no namespace in full. */
function coverageOf(run: Run, namespace: string | undefined): Coverage {
  if (!run.registered) return 'unregistered';
  const coverage = coverageUnder(run.policy, namespace);
  if (run.unstored !== undefined && coverage !== 'exempt') return 'unstored';
  return coverage === 'enforce' && run.narrowed ? 'partial' : coverage;
}

function coverageAt(time: number, ready: Run[], runs: Run[], { now, namespace }: Scope): Coverage {
  const each = ready.map((run) => coverageOf(run, namespace));
  const weakest = WHILE_READY.find((coverage) => each.includes(coverage));
  if (weakest) return weakest;

  const earlier = runs.filter((run) => run.from <= time);
  if (earlier.length === 0) return 'unrecorded';
  const mayStillRun = earlier.some((run) => !run.ended && now - run.until <= MAX_SILENCE);
  return mayStillRun ? 'unconfirmed' : 'down';
}

/** No run may start or end between `from` and `until`. */
function periodBetween(from: number, until: number, runs: Run[], scope: Scope): Period {
  const ready = runs.filter((run) => run.from <= from && from < run.until);
  const coverage = coverageAt(from, ready, runs, scope);
  const digests = [...new Set(ready.map(({ policy }) => policy.digest))].sort();
  const followsSilence =
    coverage === 'down' && runs.some((run) => !run.ended && run.until === from);
  return { from, until, coverage, digests, followsSilence };
}

/** Adjoining periods, oldest first, that fill the time from `scope.from` to `scope.now`. */
export function periodsOf(runs: Run[], scope: Scope): Period[] {
  const changes = runs.flatMap(({ from, until }) => [from, until]);
  const ends = [...new Set([...changes, scope.now])]
    .filter((time) => time > scope.from && time <= scope.now)
    .sort((left, right) => left - right);

  const periods: Period[] = [];
  for (const until of ends) {
    const last = periods.at(-1);
    const next = periodBetween(last?.until ?? scope.from, until, runs, scope);
    const isSame = last?.coverage === next.coverage && last.digests.join() === next.digests.join();
    if (isSame) last.until = until;
    else periods.push(next);
  }
  return periods;
}
