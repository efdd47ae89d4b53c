/** Whether the guard is there to do what its rules predict. */
import { type Api, hasStatus } from '../kube/api';
import { getIfExists } from '../kube/requests';
import { webhookPath } from '../kube/webhook-configuration';
import { POLICY_KEY } from '../model/names';
import { namespaceOf, type ObjectRef } from '../model/objects';
import { parsePolicy } from '../policy/parse';
import { modeIn, type Policy } from '../policy/policy';
import { type ClusterView, policyPath } from './cluster-view';

const NOT_INSTALLED = 'release-guard is not installed in this cluster';

/** The policy that the installed guard follows, or why that cannot be relied on. */
export type Installation = { policy: Policy } | { doubt: string };

async function isRegistered(api: Api): Promise<boolean> {
  const path = webhookPath('validating');
  return (await getIfExists(api, path, { metadataOnly: 'object' })) !== undefined;
}

async function isSurelyUnregistered(api: Api): Promise<boolean> {
  try {
    return !(await isRegistered(api));
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return false;
  }
}

export function whyNotEnforced(policy: Policy, objects: ObjectRef[]): string | undefined {
  const isUnguarded = (namespace: string): boolean =>
    modeIn(policy, namespace) !== 'enforce' || policy.exempt.namespaces.includes(namespace);
  const namespace = objects.map(namespaceOf).find(isUnguarded);
  if (namespace === undefined) return undefined;
  const where = namespace ? `in namespace ${namespace}` : 'on cluster-scoped objects';
  return `release-guard does not enforce ${where}`;
}

/** Why the guard would not keep these objects after all. Undefined if no reason can be seen. */
export async function whyUnguarded(
  { api, policy }: { api: Api; policy: Policy },
  objects: ObjectRef[],
): Promise<string | undefined> {
  return (await isSurelyUnregistered(api)) ? NOT_INSTALLED : whyNotEnforced(policy, objects);
}

/** Unlike `whyUnguarded`, this takes nothing on trust that the user may not read. */
export async function confirmInstallation({
  api,
  guardNamespace,
}: ClusterView): Promise<Installation> {
  try {
    if (!(await isRegistered(api))) return { doubt: NOT_INSTALLED };
    const configMap = await getIfExists(api, policyPath(guardNamespace));
    return { policy: parsePolicy(configMap?.data?.[POLICY_KEY] ?? '', 'the cluster') };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { doubt: `you may not check that the guard enforces (${error.message})` };
  }
}
