/** Whether the guard is there to do what its rules predict. */
import { hasStatus } from '../../kube/api';
import { whyLeftOut } from '../../kube/hook-reach';
import { declaredHooks } from '../../kube/live-hooks';
import { getIfExists, ignoring } from '../../kube/requests';
import { isForEveryKind, readConfiguration } from '../../kube/webhook-configuration';
import { POLICY_KEY } from '../../model/names';
import { namespaceOf, type ObjectRef, qualifiedKind } from '../../model/objects';
import { modeIn, type Policy } from '../../policy/policy';
import { distinctBy } from '../../util/groups';
import { type ClusterView, policyPath } from './cluster-view';
import { parsePolicy } from './policy-file';

const NOT_INSTALLED = 'release-guard is not installed in this cluster';

/** The policy that the installed guard follows, or why that cannot be relied on. */
export type Installation = { policy: Policy } | { doubt: string };

/** Why the API server would not ask the guard before it deletes one of these objects. */
async function whyNotAsked(
  { api, discovery }: ClusterView,
  objects: ObjectRef[],
): Promise<string | undefined> {
  const configuration = await readConfiguration(api, 'validating');
  if (!configuration) return NOT_INSTALLED;
  const judging = declaredHooks(configuration).filter(isForEveryKind);
  // The answer is the same for all objects of one kind in one namespace.
  const samples = distinctBy(objects, (ref) => `${qualifiedKind(ref)}/${namespaceOf(ref)}`);
  for (const ref of samples) {
    const type = discovery.typeOf(ref);
    if (!type) continue;
    const target = { type, namespace: namespaceOf(ref) };
    const cause = await whyLeftOut(api, judging, target);
    if (cause) return cause;
  }
  return undefined;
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
  view: ClusterView,
  objects: ObjectRef[],
): Promise<string | undefined> {
  const cause = await ignoring([403], whyNotAsked(view, objects));
  return cause ?? whyNotEnforced(view.policy, objects);
}

/** Unlike `whyUnguarded`, this takes nothing on trust that the user may not read. */
export async function confirmInstallation(
  view: ClusterView,
  objects: ObjectRef[],
): Promise<Installation> {
  const { api, guardNamespace } = view;
  try {
    const doubt = await whyNotAsked(view, objects);
    if (doubt) return { doubt };
    const configMap = await getIfExists(api, policyPath(guardNamespace));
    return { policy: parsePolicy(configMap?.data?.[POLICY_KEY] ?? '', 'the cluster') };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { doubt: `you may not check that the guard enforces (${error.message})` };
  }
}
