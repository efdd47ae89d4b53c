/** Checks that the API server knows the hooks, and that it reaches them. */
import { decisionsPath } from '../../../audit/stored-decision';
import { hasStatus } from '../../../kube/api';
import { type Target, whyLeftOut } from '../../../kube/hook-reach';
import { declaredHooks } from '../../../kube/live-hooks';
import { getIfExists } from '../../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  readConfiguration,
  WEBHOOK_KINDS,
} from '../../../kube/webhook-configuration';
import { GUARD } from '../../../model/names';
import { PROBES, type Route } from '../../shared/probe';
import { HOOK_NAMES } from '../../shared/webhooks';
import { failed, type Installation, ok, type Outcome, REINSTALL, skipped } from './check';

export const OPEN_THE_WAY =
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
