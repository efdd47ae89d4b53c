import { UserError } from '../common/errors';
import { describeObject, isCrd, type KubeObject } from '../common/objects';
import type { Api } from '../kube/api';
import type { LocatedRef } from '../kube/discovery';
import { getIfExists } from '../kube/requests';

/** Metadata alone, but for a CRD, whose spec names the kind that would go with it. */
export function readLiveObject(
  api: Api,
  { ref, path }: LocatedRef,
): Promise<KubeObject | undefined> {
  return getIfExists(api, path, isCrd(ref) ? {} : { metadataOnly: 'object' });
}

export async function requireLiveObject(api: Api, located: LocatedRef): Promise<KubeObject> {
  const object = await readLiveObject(api, located);
  if (!object) throw new UserError(`there is no ${describeObject(located.ref)}`);
  return object;
}
