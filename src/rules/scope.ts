/**
 * Which requests the guard leaves alone. The webhooks' matchConditions say the same, so that most
 * of these never arrive.
 */
import controlPlane from '../../deploy/chart/files/control-plane.json';
import type { Allow } from '../model/decision';
import type { MarkedObject } from '../model/marks';
import { DISOWNED_FROM, GUARD, OWN_LABEL } from '../model/names';
import {
  groupOf,
  hasController,
  isContainer,
  isLeaseOrEvent,
  isNamespace,
  namespaceOf,
  namespaceRef,
  type ObjectRef,
} from '../model/objects';
import type { GuardedRequest } from '../model/request';
import type { Policy } from '../policy/policy';
import type { Situation } from './judgement';

/** They are listed by name, because Helm installers run in kube-system too. */
const CONTROL_PLANE_USERS = new Set(controlPlane.users);

export const GARBAGE_COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';
const NAMESPACE_CONTROLLER = 'system:serviceaccount:kube-system:namespace-controller';

/** The object whose delete a controller is carrying out. Of several owners, none can be named. */
export function cascadeOf({ user, ref, stored }: GuardedRequest): ObjectRef | undefined {
  if (user === NAMESPACE_CONTROLLER) return namespaceRef(ref);
  const [owner, another] = stored.object.metadata.ownerReferences ?? [];
  if (user !== GARBAGE_COLLECTOR || !owner || another) return undefined;
  const { apiVersion = '', kind = '', name = '' } = owner;
  return { group: groupOf(apiVersion), kind, namespace: ref.namespace, name };
}

export const EXEMPT: Allow = {
  action: 'allow',
  notice: 'silent',
  rule: 'exempt',
  message: 'the request is exempt',
  freshness: 'any',
};

function isExemptUser({ user, groups }: GuardedRequest, { exempt }: Policy): boolean {
  if (CONTROL_PLANE_USERS.has(user) || exempt.users.includes(user)) return true;
  return groups.some(
    (group) => controlPlane.groups.includes(group) || exempt.groups.includes(group),
  );
}

/** A guard that is down must not stand in the way of its own repair or removal. */
function isGuardsOwn({ operation, stored }: GuardedRequest, guardNamespace: string): boolean {
  const { ref, object } = stored;
  // Other releases may be in its Namespace. The hook that hears of that delete fails open.
  if (isNamespace(ref)) return operation === 'UPDATE' && ref.name === guardNamespace;
  if (object.metadata.labels?.[OWN_LABEL] !== GUARD) return false;
  return ref.namespace ? ref.namespace === guardNamespace : ref.name.includes(GUARD);
}

/** What a controller made and no deployer has marked, such as a Pod, comes and goes all day. */
export function isControllersOwn({ ref, object: { metadata }, marks }: MarkedObject): boolean {
  if (marks.owner || metadata.annotations?.[DISOWNED_FROM] !== undefined) return false;
  return hasController(metadata) && !isContainer(ref);
}

export function isExempt({ request, policy, guardNamespace }: Situation): boolean {
  return (
    isExemptUser(request, policy) ||
    policy.exempt.namespaces.includes(namespaceOf(request.ref)) ||
    isLeaseOrEvent(request.ref) ||
    request.stored.marks.isRecord ||
    isGuardsOwn(request, guardNamespace)
  );
}
