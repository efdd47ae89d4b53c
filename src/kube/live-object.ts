import { UserError } from '../util/errors';
import { describeObject, type KubeObject, needsSpec } from '../model/objects';
import type { Api } from './api';
import type { LocatedRef } from './discovery';
import { getIfExists } from './requests';

/** Metadata alone, wherever that is enough. */
export function readLiveObject(
  api: Api,
  { ref, path }: LocatedRef,
): Promise<KubeObject | undefined> {
  return getIfExists(api, path, needsSpec(ref) ? {} : { metadataOnly: 'object' });
}

export async function requireLiveObject(api: Api, located: LocatedRef): Promise<KubeObject> {
  const object = await readLiveObject(api, located);
  if (!object) throw new UserError(`there is no ${describeObject(located.ref)}`);
  return object;
}
