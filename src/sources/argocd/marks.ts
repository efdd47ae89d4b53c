import type { ObjectMeta, ObjectRef } from '../../model/objects';
import type { PartyName } from '../../model/party';

export const ARGO_TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const HOOK = 'argocd.argoproj.io/hook';

/** `application:group/Kind:namespace/name` */
const TRACKING_ID = /^([^:]+):([^:/]*)\/([^:/]+):([^:/]*)\/(.+)$/;

function isSameObject(named: Partial<ObjectRef>, ref: ObjectRef): boolean {
  // On a cluster-scoped object, Argo CD writes the Application's destination namespace.
  const isSameNamespace = !ref.namespace || named.namespace === ref.namespace;
  const isSameKind = named.group === ref.group && named.kind === ref.kind;
  return isSameNamespace && isSameKind && named.name === ref.name;
}

/** Given `ref`, an id counts only if it names that object. Any other was copied from elsewhere. */
export function trackingApplication(metadata: ObjectMeta, ref?: ObjectRef): PartyName | undefined {
  const parts = TRACKING_ID.exec(metadata.annotations?.[ARGO_TRACKING_ID] ?? '');
  if (!parts) return undefined;
  const [, application, group, kind, namespace, name] = parts;
  if (ref && !isSameObject({ group, kind, namespace, name }, ref)) return undefined;
  return `argocd:${application}`;
}

/** `Skip` tells Argo CD to leave the object alone. */
export function isSyncHook({ annotations }: ObjectMeta): boolean {
  const phases = annotations?.[HOOK];
  return phases !== undefined && phases !== 'Skip';
}

export function isReplacedBySync(metadata: ObjectMeta): boolean {
  const annotations = metadata.annotations ?? {};
  const options = annotations['argocd.argoproj.io/sync-options']?.split(',') ?? [];
  const isForced = options.some((option) => option.trim() === 'Force=true');
  return isForced || annotations[HOOK] !== undefined;
}
