import { namespaceOf, type ObjectRef } from '../model/objects';
import { hasStatus } from '../kube/api';
import { getIfExists } from '../kube/requests';
import { webhookPath } from '../kube/webhook-configuration';
import { modeIn, type Policy } from '../policy/policy';
import type { Session } from '../cli/session';

/** Why the guard would not keep these objects after all; undefined if it would, or if that cannot be seen. */
export async function whyUnguarded(
  { api }: Session,
  policy: Policy,
  objects: ObjectRef[],
): Promise<string | undefined> {
  const isRegistered = await getIfExists(api, webhookPath('validating'), {
    metadataOnly: 'object',
  }).then(Boolean, (error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    return true;
  });
  if (!isRegistered) return 'release-guard is not installed in this cluster';
  const namespace = objects
    .map(namespaceOf)
    .find((name) => modeIn(policy, name) !== 'enforce' || policy.exempt.namespaces.includes(name));
  return namespace === undefined
    ? undefined
    : `release-guard does not enforce ${namespace ? `in namespace ${namespace}` : 'on cluster-scoped objects'}`;
}
