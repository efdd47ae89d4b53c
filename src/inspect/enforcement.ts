import { type Api, hasStatus } from '../kube/api';
import { getIfExists } from '../kube/requests';
import { webhookPath } from '../kube/webhook-configuration';
import { namespaceOf, type ObjectRef } from '../model/objects';
import { modeIn, type Policy } from '../policy/policy';

async function isSurelyUnregistered(api: Api): Promise<boolean> {
  try {
    const path = webhookPath('validating');
    return (await getIfExists(api, path, { metadataOnly: 'object' })) === undefined;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return false;
  }
}

/** Why the guard would not keep these objects after all. Undefined if no reason can be seen. */
export async function whyUnguarded(
  { api, policy }: { api: Api; policy: Policy },
  objects: ObjectRef[],
): Promise<string | undefined> {
  if (await isSurelyUnregistered(api)) return 'release-guard is not installed in this cluster';
  const isUnguarded = (namespace: string): boolean =>
    modeIn(policy, namespace) !== 'enforce' || policy.exempt.namespaces.includes(namespace);
  const namespace = objects.map(namespaceOf).find(isUnguarded);
  if (namespace === undefined) return undefined;
  const where = namespace ? `in namespace ${namespace}` : 'on cluster-scoped objects';
  return `release-guard does not enforce ${where}`;
}
