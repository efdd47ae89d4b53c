/** Finds the volume that a lost claim had, and reserves it for the new one. */
import { type Api, hasStatus } from '../../kube/api';
import { mergePatch } from '../../kube/requests';
import { listVolumes, volumePath } from '../../kube/volumes';
import { isRetained, type Volume } from '../../model/grace';
import type { ObjectRef } from '../../model/objects';
import { shellWord, summarise } from '../../util/text';
import { Obstacle } from './creation';

export interface VolumeHints {
  /** The volume that the manifest or the user asks for. */
  chosen: string | undefined;
  /** The volume that a stored decision says the claim had. */
  recorded: string | undefined;
}

export async function requireVolumes(api: Api): Promise<Volume[]> {
  try {
    return await listVolumes(api);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    throw new Obstacle(
      'you may not list PersistentVolumes, and a claim made blindly could get an empty volume',
    );
  }
}

function isReservedFor({ spec }: Volume, claim: ObjectRef): boolean {
  return spec?.claimRef?.namespace === claim.namespace && spec.claimRef.name === claim.name;
}

/** The retained volumes that earlier claims of this name had. `uid` is the present claim's. */
export function formerVolumes(volumes: Volume[], claim: ObjectRef, uid?: string): string[] {
  return volumes
    .filter((volume) => isReservedFor(volume, claim) && isRetained(volume))
    .filter(({ spec }) => spec?.claimRef?.uid && spec.claimRef.uid !== uid)
    .map(({ metadata }) => metadata.name ?? '');
}

function requireUsable(volume: Volume, claim: ObjectRef): Volume {
  const { metadata, spec = {} } = volume;
  const name = metadata.name ?? '';
  if (metadata.deletionTimestamp) throw new Obstacle(`its volume ${name} is being deleted`);
  if (!spec.claimRef) return volume;
  if (!isReservedFor(volume, claim)) {
    const other = `${spec.claimRef.namespace}/${spec.claimRef.name}`;
    throw new Obstacle(`the volume ${name} now belongs to the claim ${other}`);
  }
  // One that names no UID waits for its claim, and is not being reclaimed.
  if (isRetained(volume) || !spec.claimRef.uid) return volume;
  const retain = shellWord('{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}');
  throw new Obstacle(
    `its volume ${name} is not retained, so its data may go at any moment. ` +
      `To try to save it, run this and recover again: kubectl patch pv ${name} -p ${retain}`,
  );
}

/** Undefined if no volume of the claim's is left. It throws an Obstacle rather than guess. */
export function chooseVolume(
  volumes: Volume[],
  claim: ObjectRef,
  { chosen, recorded }: VolumeHints,
): Volume | undefined {
  const named = volumes.find(({ metadata }) => metadata.name === (chosen ?? recorded));
  if (chosen) return named && requireUsable(named, claim);
  if (named?.spec?.claimRef) return requireUsable(named, claim);
  // A volume that someone has freed may have served another claim since.
  const candidates = volumes.filter((one) => one === named || isReservedFor(one, claim));
  const [first, ...others] = candidates;
  if (!first) return undefined;
  if (others.length === 0 && !recorded) return requireUsable(first, claim);
  const names = summarise(
    candidates.map(({ metadata }) => metadata.name ?? ''),
    10,
  );
  throw new Obstacle(
    `it is not sure which volume has its data; pass --volume with one of ${names}`,
  );
}

/**
 * A released volume still names the old claim's UID, and so binds to none. With the name alone it
 * waits for the new claim, and no other can take it meanwhile.
 */
export async function reserveVolume(
  api: Api,
  { metadata }: Volume,
  { namespace, name }: ObjectRef,
  isDryRun: boolean | undefined,
): Promise<void> {
  const claimRef = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name };
  const patch = {
    // This fails if the volume has been freed, or bound to another claim, since it was listed.
    metadata: { resourceVersion: metadata.resourceVersion },
    spec: { claimRef: { ...claimRef, uid: null, resourceVersion: null } },
  };
  const path = volumePath(metadata.name);
  await mergePatch(api, path, patch, { query: { dryRun: isDryRun ? 'All' : undefined } });
}
