/** Which requests the guard leaves alone. The webhooks' matchConditions say the same, so that these never arrive. */
import controlPlane from '../../deploy/chart/files/control-plane.json';
import { GUARD, OWN_LABEL } from '../model/names';
import { isNamespace, namespaceOf, type ObjectRef } from '../model/objects';
import { isRecordStorage } from '../sources/helm/formats/record';
import type { GuardedRequest, Situation } from '../model/request';

/** By name, because Helm installers run in kube-system too. */
const CONTROL_PLANE_USERS = new Set(controlPlane.users);

function isGuardsOwn({ ref, oldObject }: GuardedRequest, guardNamespace: string): boolean {
  if (isNamespace(ref)) return ref.name === guardNamespace;
  return (
    oldObject.metadata.labels?.[OWN_LABEL] === GUARD &&
    (ref.namespace ? ref.namespace === guardNamespace : ref.name.includes(GUARD))
  );
}

export function isLeaseOrEvent({ group, kind }: Pick<ObjectRef, 'group' | 'kind'>): boolean {
  return (
    group === 'coordination.k8s.io' ||
    group === 'events.k8s.io' ||
    (group === '' && kind === 'Event')
  );
}

export function isExempt({
  request,
  policy: { exempt },
  guardNamespace,
}: Situation<GuardedRequest>): boolean {
  return (
    CONTROL_PLANE_USERS.has(request.user) ||
    exempt.users.includes(request.user) ||
    request.groups.some(
      (group) => controlPlane.groups.includes(group) || exempt.groups.includes(group),
    ) ||
    exempt.namespaces.includes(namespaceOf(request.ref)) ||
    isLeaseOrEvent(request.ref) ||
    isRecordStorage(request.ref) ||
    isGuardsOwn(request, guardNamespace)
  );
}
