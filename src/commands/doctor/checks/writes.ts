/** Checks that the guard's own writes get past admission policies and quotas. */
import { listRuns, MAX_SILENCE } from '../../../audit/runs/store';
import { ignoring } from '../../../kube/requests';
import { CANNOT_STORE } from '../../../server/probe-answer';
import { probeWrites } from '../../shared/probe';
import { failed, type Installation, logsCommand, ok, type Outcome, skipped } from './check';

export const SATISFY_THE_POLICY =
  'If an admission policy refuses it, give the guard what that demands with the chart values ' +
  'commonLabels and commonAnnotations (the flags --label and --annotation), ' +
  'or exempt its namespace';

/** Only the guard can try these writes as itself, so it is asked to. */
function failedWrites(installation: Installation): Promise<string[] | undefined> {
  installation.triedWrites ??= probeWrites(installation.api, installation.namespace);
  return installation.triedWrites;
}

export async function checkWrites(installation: Installation): Promise<Outcome> {
  const all = await failedWrites(installation);
  const failures = all?.filter((failure) => !failure.startsWith(CANNOT_STORE));
  if (!failures) return skipped('the guard did not answer');
  if (failures.length === 0) return ok('the guard can write its barriers and its notes');
  return failed(
    `the guard ${failures.join('; it ')}`,
    `${SATISFY_THE_POLICY}. Otherwise see ${logsCommand(installation)}`,
  );
}

export async function checkTrail(installation: Installation): Promise<Outcome> {
  const { api, namespace } = installation;
  const fix = `Remove that cause. Until then, decisions are only in ${logsCommand(installation)}`;
  const failures = await ignoring([400, 403, 422], failedWrites(installation));
  const tried = failures?.find((failure) => failure.startsWith(CANNOT_STORE));
  if (tried) return failed(`the guard ${tried}`, fix);
  if (failures) return ok('the guard can store its decisions');

  // No dry run reaches the guard, so its own record must tell.
  const { runs } = await listRuns(api, namespace);
  const live = runs.filter(({ ended, until }) => !ended && Date.now() - until <= MAX_SILENCE);
  const cause = live.find((run) => run.unstored)?.unstored;
  return cause
    ? failed(`the guard ${CANNOT_STORE}: ${cause}`, fix)
    : skipped('the guard did not answer');
}
