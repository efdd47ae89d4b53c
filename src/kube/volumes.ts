/** Reads and writes PersistentVolumes. */
import { quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import {
  gracedAmong,
  leftBy,
  type Claim,
  type Graced,
  type Volume,
  type VolumeChange,
} from '../model/grace';
import { GRACE, GUARD } from '../model/names';
import { isClaim, type ObjectRef } from '../model/objects';
import { type Api, type CallOptions, hasStatus } from './api';
import { getIfExists, giveUpFields, ignoring, listAll, mergePatch, resourcePath } from './requests';

/** The hook on volumes leaves out the writes of this field manager, which is the server's own. */
export const GRACE_MANAGER = 'release-guard-grace';
const MAX_CONFLICTS = 10;

export function volumePath(name?: string): string {
  return resourcePath('v1', 'persistentvolumes', undefined, name);
}

export function claimsPath(namespace: string | undefined, name?: string): string {
  return resourcePath('v1', 'persistentvolumeclaims', namespace, name);
}

export function listVolumes(api: Api): Promise<Volume[]> {
  return listAll(api, volumePath());
}

/** A user who may not list volumes sees none. */
export async function listGraced(api: Api): Promise<Graced[]> {
  return gracedAmong((await ignoring([403], listVolumes(api))) ?? []);
}

export async function gracesOf(api: Api, ref: ObjectRef): Promise<Graced[]> {
  return isClaim(ref) ? leftBy(ref, await listGraced(api)) : [];
}

export function bytesOf({ spec }: Volume): number {
  return Number(quantityToScalar(spec?.capacity?.storage ?? '0'));
}

/** Whether a claim has the volume, and is not being deleted. */
export async function isInUse(api: Api, { spec, status }: Volume): Promise<boolean> {
  const { namespace, name, uid } = spec?.claimRef ?? {};
  if (status?.phase !== 'Bound' || !name) return false;
  const claim = await getIfExists<Claim>(api, claimsPath(namespace, name));
  return claim !== undefined && claim.metadata.uid === uid && !claim.metadata.deletionTimestamp;
}

export interface WriteOptions extends Pick<CallOptions, 'timeout'> {
  manager?: string;
}

/** It fails with a 409 if the volume has changed since it was read, as by a `recover`. */
export async function writeVolume(
  api: Api,
  { metadata: { name, resourceVersion } }: Volume,
  { policy, grace }: VolumeChange,
  { manager = GUARD, timeout }: WriteOptions = {},
): Promise<Volume> {
  const annotations = { [GRACE]: grace ? JSON.stringify(grace) : null };
  const patch = {
    metadata: { resourceVersion, annotations },
    spec: { persistentVolumeReclaimPolicy: policy },
  };
  const path = volumePath(name);
  const options = { timeout, query: { fieldManager: manager } };
  const written = await mergePatch<Volume>(api, path, patch, options);
  const isApplied = written.metadata.managedFields?.some(({ operation }) => operation === 'Apply');
  // The write has done its work. A failure here costs the volume's chart only a conflict.
  if (isApplied) await giveUpFields(api, path, written, manager).catch(() => undefined);
  return written;
}

/**
 * Writes what `decide` makes of the volume as it is now, and returns the result. Undefined if there
 * was nothing to write. `known` saves a request, and does no harm if it is out of date.
 */
export async function changeVolume(
  api: Api,
  name: string,
  decide: (volume: Volume) => VolumeChange | undefined | Promise<VolumeChange | undefined>,
  { known, ...options }: WriteOptions & { known?: Volume } = {},
): Promise<Volume | undefined> {
  const read = (): Promise<Volume | undefined> => getIfExists(api, volumePath(name), options);
  let volume = known && (await decide(known)) ? known : await read();
  for (let conflicts = 0; volume; conflicts++) {
    const change = await decide(volume);
    if (!change) return undefined;
    try {
      return await writeVolume(api, volume, change, options);
    } catch (error) {
      if (!hasStatus(error, 404, 409) || conflicts >= MAX_CONFLICTS) throw error;
      volume = await read();
    }
  }
  return undefined;
}
