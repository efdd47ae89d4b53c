/** Checks that the API server knows the hooks, that they are armed, and that it reaches them. */
import { decisionsPath } from '../../../audit/stored-decision';
import { hasStatus } from '../../../kube/api';
import { type Target, whyLeftOut } from '../../../kube/hook-reach';
import { declaredHooks, isArmed, secretOf, wantsLiveHooks } from '../../../kube/live-hooks';
import { getIfExists } from '../../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  readConfiguration,
  WEBHOOK_KINDS,
  type WebhookConfiguration,
} from '../../../kube/webhook-configuration';
import { GUARD } from '../../../model/names';
import { SECOND, sleep } from '../../../util/time';
import { PROBES, type Route } from '../../shared/probe';
import { HOOK_NAMES } from '../../shared/webhooks';
import {
  failed,
  logsCommand,
  ok,
  readDeployment,
  REINSTALL,
  skipped,
  type Installation,
  type Outcome,
} from './check';

const OPEN_THE_WAY =
  'Mend any failure above. Then see that the API server can reach the Pods on port 8443 ' +
  '(firewall, NetworkPolicy), and that the policy does not exempt you';

export async function checkRegistration({ api, namespace, hooks }: Installation): Promise<Outcome> {
  for (const kind of BOTH_WEBHOOK_KINDS) {
    const configuration = await readConfiguration(api, kind);
    if (!configuration) {
      return failed(`there is no ${WEBHOOK_KINDS[kind]} named ${GUARD}`, REINSTALL);
    }
    hooks.push(...declaredHooks(configuration));
  }

  const decisions = await getIfExists(api, decisionsPath(namespace), { query: { limit: 1 } });
  if (!decisions) return failed("the audit trail's CRD is missing", REINSTALL);

  const registered = hooks.map((hook) => hook.name);
  const missing = HOOK_NAMES.filter((name) => !registered.includes(name));
  if (missing.length > 0) {
    return failed(`these hooks are missing: ${missing.join(', ')}`, REINSTALL);
  }
  return ok(`${hooks.length} hooks are registered`);
}

/** Every probe is a dry run on a ConfigMap in the guard's namespace. */
const PROBED_TYPE: Target['type'] = { group: '', plural: 'configmaps', namespaced: true };

async function explainSilence(
  { api, namespace, hooks }: Installation,
  route: Route,
): Promise<Outcome> {
  const serving = hooks.filter((hook) => hook.clientConfig.service?.path === route);
  const cause = await whyLeftOut(api, serving, { type: PROBED_TYPE, namespace });
  if (cause) return skipped(`no dry run can show that requests arrive, because ${cause}`);
  return failed('a dry run passed without reaching the guard', OPEN_THE_WAY);
}

export async function checkRoute(installation: Installation, route: Route): Promise<Outcome> {
  const { api, namespace } = installation;
  try {
    const reached = await PROBES[route](api, namespace);
    if (reached) return ok('a dry run reached the guard');
    return await explainSilence(installation, route);
  } catch (error) {
    // The probes aim at the guard's own namespace and policy, so a 404 means that one is gone.
    if (hasStatus(error, 404)) return failed(error.message, REINSTALL);
    // The API server answers 500 when it cannot call a hook that fails closed.
    if (hasStatus(error, 500)) return failed(error.message, OPEN_THE_WAY);
    throw error;
  }
}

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
