import { GUARD, OWN_LABELS } from '../model/names';
import type { KubeObject } from '../model/objects';
import type { Driver } from '../sources/helm/formats/record';
import type { Api } from './api';
import { apply, ignoring, mergePatch, resourcePath } from './requests';

/** The guard's objects carry this `owner` label, so that the watch on Helm's records selects them too. */
export const OWN_RECORD_OWNER = GUARD;

export interface OwnObject {
  driver: Driver;
  namespace: string;
  name: string;
}

/** Patches one of the guard's watched objects, and makes it first if it is missing. */
export async function patchOwnObject(
  api: Api,
  { driver, namespace, name }: OwnObject,
  patch: Partial<KubeObject> | object,
  timeout: number,
): Promise<KubeObject> {
  const path = resourcePath('v1', driver, namespace, name);
  const labels = { ...OWN_LABELS, owner: OWN_RECORD_OWNER };
  const body = { ...patch, metadata: { ...(patch as Partial<KubeObject>).metadata, labels } };
  const patched = await ignoring([404], mergePatch(api, path, body, { timeout }));
  if (patched) return patched;
  await ignoring(
    [409],
    apply(
      api,
      path,
      {
        apiVersion: 'v1',
        kind: driver === 'secrets' ? 'Secret' : 'ConfigMap',
        metadata: { name, labels },
      },
      { timeout },
    ),
  );
  return mergePatch(api, path, body, { timeout });
}
