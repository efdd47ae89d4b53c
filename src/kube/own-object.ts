import { GUARD, OWN_LABELS } from '../model/names';
import type { KubeObject, ObjectMeta } from '../model/objects';
import type { Api } from './api';
import { apply, getIfExists, ignoring, mergePatch, resourcePath } from './requests';

/** The guard's objects bear this as their `owner`, so that the watch on records selects them. */
export const OWN_OWNER_LABEL = GUARD;

const LABELS = { ...OWN_LABELS, owner: OWN_OWNER_LABEL };
const KINDS = { secrets: 'Secret', configmaps: 'ConfigMap' };

export interface OwnObject {
  plural: keyof typeof KINDS;
  namespace: string;
  name: string;
}

export interface OwnPatch {
  metadata?: ObjectMeta;
  /** Null removes a key. */
  data?: Record<string, string | null>;
}

/** Patches one of the guard's watched objects, and makes it first if it is missing. */
export async function patchOwnObject(
  api: Api,
  { plural, namespace, name }: OwnObject,
  patch: OwnPatch,
  timeout: number,
): Promise<KubeObject> {
  const path = resourcePath('v1', plural, namespace, name);
  const body = { ...patch, metadata: { ...patch.metadata, labels: LABELS } };
  const patched = await ignoring([404], mergePatch(api, path, body, { timeout }));
  if (patched) return patched;
  const empty = { apiVersion: 'v1', kind: KINDS[plural], metadata: { name, labels: LABELS } };
  // A conflict means that another replica has just made it.
  await ignoring([409], apply(api, path, empty, { timeout }));
  return mergePatch(api, path, body, { timeout });
}

/** A Secret for the guard's keys. It is made empty, so that replicas can race to fill it. */
export async function readOrCreateSecret(
  api: Api,
  namespace: string,
  name: string,
): Promise<{ path: string; secret: KubeObject }> {
  const path = resourcePath('v1', 'secrets', namespace, name);
  const empty = { apiVersion: 'v1', kind: 'Secret', metadata: { name, labels: OWN_LABELS } };
  return { path, secret: (await getIfExists(api, path)) ?? (await apply(api, path, empty)) };
}
