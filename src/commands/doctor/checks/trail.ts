/** Checks that decisions can be stored. */
import { listRuns, MAX_SILENCE } from '../../../audit/runs/store';
import { ignoring } from '../../../kube/requests';
import { CANNOT_STORE } from '../../../server/probe-answer';
import { probeWrites } from '../../shared/probe';
import { failed, type Installation, logsCommand, ok, type Outcome, skipped } from './check';

export async function checkTrail(installation: Installation): Promise<Outcome> {
  const { api, namespace } = installation;
  const fix = `Remove that cause. Until then, decisions are only in ${logsCommand(installation)}`;
  const failures = await ignoring([400, 403, 422], probeWrites(api, namespace));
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
