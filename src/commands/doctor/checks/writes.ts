/** Checks that the guard can write its barriers and its notes. Only it can try that as itself. */
import { probeWrites } from '../../shared/probe';
import { type Installation, logsCommand } from './installation';
import { failed, ok, type Outcome, skipped } from './outcome';

export const SATISFY_THE_POLICY =
  'If an admission policy refuses it, give the guard what that demands with the chart values ' +
  'commonLabels and commonAnnotations (the flags --label and --annotation), ' +
  'or exempt its namespace';

export async function checkWrites(installation: Installation): Promise<Outcome> {
  const failures = await probeWrites(installation.api, installation.namespace);
  if (!failures) return skipped('the guard did not answer, or is too old to be asked');
  if (failures.length === 0) return ok('the guard can write its barriers and its notes');
  return failed(
    `the guard ${failures.join('; it ')}`,
    `${SATISFY_THE_POLICY}. Otherwise see ${logsCommand(installation)}`,
  );
}
