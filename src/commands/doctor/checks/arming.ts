/** Checks that the guard has made its live hooks, and that an outage would now fail closed. */
import { isArmed, secretOf, wantsLiveHooks } from '../../../kube/live-hooks';
import { readConfiguration, type WebhookConfiguration } from '../../../kube/webhook-configuration';
import { SECOND, sleep } from '../../../util/time';
import {
  failed,
  type Installation,
  logsCommand,
  ok,
  type Outcome,
  readDeployment,
  skipped,
} from './check';
import { OPEN_THE_WAY } from './registration';

/**
 * After `helm install --wait`, the Service takes a moment to route, and old Pods take 5 s to end.
 */
const PATIENCE = 15 * SECOND;
const PAUSE = 200;

async function readOnceArmed(
  installation: Installation,
): Promise<WebhookConfiguration | undefined> {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    const configuration = await readConfiguration(installation.api, 'validating');
    if (!configuration || isArmed(configuration) || Date.now() > deadline) return configuration;
    if (!(await readDeployment(installation))?.status.readyReplicas) return configuration;
    await sleep(PAUSE);
  }
}

export async function checkArming(installation: Installation): Promise<Outcome> {
  const configuration = await readOnceArmed(installation);
  if (!configuration) return skipped('no hook is registered');
  if (!wantsLiveHooks(configuration)) return skipped('these hooks have no secret in their path');
  if (isArmed(configuration)) return ok('the hooks have a secret path, and an outage fails closed');
  if (secretOf(configuration)) {
    return failed('no call has reached a replica yet, so every hook fails open', OPEN_THE_WAY);
  }
  return failed(
    'no replica has made the live hooks yet, so every hook fails open',
    `Let the rollout end, and see that the image fits the chart: ${logsCommand(installation)}`,
  );
}
