/** A dry run on the policy's ConfigMap is how `doctor` and `dev` put a question to the guard. */
import { POLICY_NAME, PROBE_ANSWER, UNGUARDED_UNTIL } from '../model/names';
import type { GuardedRequest } from '../model/request';
import { messageOf } from '../util/errors';
import { printable, truncate } from '../util/text';
import { withDeadline } from '../util/time';

/** With this as its override, a probe asks the guard to try its writes. */
export const TRY_WRITES = 'probe-writes';
export const WRITES_TRIED = 'release-guard: the writes were tried';
/** What failed follows it, in a warning each. */
export const WRITE_FAILED = 'release-guard: it ';
export const CANNOT_STORE = 'cannot store decisions';

/** The API server cuts warnings short once they exceed 4 KiB in all, and there are up to five. */
const MAX_FAILURE = 700;

export interface Writers {
  feed: { testBarriers(): Promise<string[]> };
  notebook: { testWrite(): Promise<void> };
  store: { testWrite(): Promise<void> };
}

export function isProbe({ dryRun, ref }: GuardedRequest, guardNamespace: string): boolean {
  return dryRun && ref.name === POLICY_NAME && ref.namespace === guardNamespace;
}

function asksForWrites(request: GuardedRequest): boolean {
  if (request.operation !== 'UPDATE') return false;
  return request.written.object.metadata.annotations?.[UNGUARDED_UNTIL] === TRY_WRITES;
}

async function failedWrites(
  { feed, notebook, store }: Writers,
  deadline: number,
): Promise<string[]> {
  const attempt = (work: Promise<string[] | void>, failure: string): Promise<string[]> =>
    withDeadline(work, deadline).then(
      (failures) => failures ?? [],
      (error) => [`${failure}: ${messageOf(error)}`],
    );
  const failures = await Promise.all([
    attempt(feed.testBarriers(), 'cannot pass its barrier'),
    attempt(notebook.testWrite(), 'cannot write its notes'),
    attempt(store.testWrite(), CANNOT_STORE),
  ]);
  return failures.flat();
}

/** The warnings with which to allow the probe. */
export async function answerProbe(
  request: GuardedRequest,
  writers: Writers,
  deadline: number,
): Promise<string[]> {
  if (!asksForWrites(request)) return [PROBE_ANSWER];
  const failures = await failedWrites(writers, deadline);
  const warnings = failures.map((one) => WRITE_FAILED + truncate(printable(one), MAX_FAILURE));
  return [PROBE_ANSWER, WRITES_TRIED, ...warnings];
}
