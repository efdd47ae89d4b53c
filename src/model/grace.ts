/**
 * A grace keeps a deleted claim's volume for a while. The guard sets the volume to `Retain`, and
 * writes all that it needs to go on into one annotation there. So any replica can go on from that,
 * and so can a command with no guard installed.
 */
import * as v from 'valibot';
import { parseJson } from '../util/json';
import { formatTime, SECOND } from '../util/time';
import { GRACE } from './names';
import { creationTime, isSameObject, type KubeObject, type ObjectRef } from './objects';

export const RETAIN = 'Retain';

export interface Volume extends KubeObject {
  spec?: {
    claimRef?: { namespace?: string; name?: string; uid?: string };
    persistentVolumeReclaimPolicy?: string;
    capacity?: { storage?: string };
    storageClassName?: string;
    local?: object;
  };
  status?: { phase?: string; lastPhaseTransitionTime?: string; message?: string };
}

/** What a chart cannot change in a claim, and so must find unchanged in a recovered one. */
const CLAIM_SHAPE = v.object({
  accessModes: v.optional(v.array(v.string())),
  resources: v.optional(v.unknown()),
  storageClassName: v.optional(v.string()),
  volumeMode: v.optional(v.string()),
  selector: v.optional(v.unknown()),
});

export interface Claim extends KubeObject {
  spec?: v.InferOutput<typeof CLAIM_SHAPE> & { volumeName?: string };
  status?: { phase?: string };
}

const STORED_GRACE = v.object({
  v: v.literal(1),
  /** The volume's own reclaim policy. */
  policy: v.picklist(['Delete', 'Recycle']),
  /** The bounds of the grace, in milliseconds. */
  min: v.number(),
  max: v.number(),
  claim: v.object({
    namespace: v.string(),
    name: v.string(),
    uid: v.string(),
    owner: v.optional(v.string()),
    labels: v.optional(v.record(v.string(), v.string())),
    shape: CLAIM_SHAPE,
  }),
  /** When the claim's delete was sent, by whom, and for which party. */
  at: v.string(),
  user: v.string(),
  actor: v.optional(v.string()),
  /** The object whose delete took the claim along. */
  alongWith: v.optional(
    v.object({ group: v.string(), kind: v.string(), namespace: v.string(), name: v.string() }),
  ),
  isEndAnnounced: v.optional(v.boolean()),
  /** When the volume got its own policy back, so that its disk goes. */
  freedAt: v.optional(v.string()),
});

export type Grace = v.InferOutput<typeof STORED_GRACE>;
export type GraceBounds = Pick<Grace, 'min' | 'max'>;

/** A volume that bears a grace. */
export interface Graced {
  volume: Volume;
  grace: Grace;
}

/** A volume whose annotation cannot be read has no grace, and so stays as it is. */
export function graceOf({ metadata }: Volume): Grace | undefined {
  const text = metadata.annotations?.[GRACE];
  const parsed = text === undefined ? undefined : v.safeParse(STORED_GRACE, parseJson(text));
  return parsed?.success ? parsed.output : undefined;
}

export function gracedAmong(volumes: Volume[]): Graced[] {
  return volumes.flatMap((volume) => {
    const grace = graceOf(volume);
    return grace ? [{ volume, grace }] : [];
  });
}

/** With no namespace, that is all of them. */
export function ofClaimsIn(namespace: string | undefined, graced: Graced[]): Graced[] {
  return graced.filter(({ grace }) => !namespace || grace.claim.namespace === namespace);
}

export function shapeOf({ spec = {} }: Claim): Grace['claim']['shape'] {
  const { accessModes, resources, storageClassName, volumeMode, selector } = spec;
  return { accessModes, resources, storageClassName, volumeMode, selector };
}

export function volumeRef({ metadata }: Volume): ObjectRef {
  return { group: '', kind: 'PersistentVolume', namespace: '', name: metadata.name ?? '' };
}

export function claimRef({ claim: { namespace, name } }: Grace): ObjectRef {
  return { group: '', kind: 'PersistentVolumeClaim', namespace, name };
}

/** What deleted claims of this name have left. The latest comes last. */
export function leftBy(claim: ObjectRef, graced: Graced[]): Graced[] {
  return graced
    .filter(({ grace }) => isSameObject(claimRef(grace), claim))
    .sort((left, right) => left.grace.at.localeCompare(right.grace.at));
}

export function isRetained({ spec }: Volume): boolean {
  return spec?.persistentVolumeReclaimPolicy === RETAIN;
}

/** Whether the deleted claim has gone, and nobody has pointed the volume at another since. */
export function isReleased({ volume, grace }: Graced): boolean {
  return volume.status?.phase === 'Released' && volume.spec?.claimRef?.uid === grace.claim.uid;
}

/** Whether its data can be had back, and no claim uses it. */
export function isWaiting({ volume }: Graced): boolean {
  const isBound = volume.status?.phase === 'Bound';
  return isRetained(volume) && !isBound && !volume.metadata.deletionTimestamp;
}

/** A volume gets as long as it has lived. If the bounds cross, `max` wins. */
export function lengthOfGrace({ metadata }: Volume, bounds: GraceBounds, now: number): number {
  const age = now - creationTime(metadata) || 0;
  return Math.min(Math.max(age, bounds.min), bounds.max);
}

export interface Period {
  length: number;
  end: number;
}

/** By the API server's clock alone. Undefined until the volume is released. */
export function periodOf(graced: Graced): Period | undefined {
  const releasedAt = Date.parse(graced.volume.status?.lastPhaseTransitionTime ?? '');
  if (!isReleased(graced) || Number.isNaN(releasedAt)) return undefined;
  const length = lengthOfGrace(graced.volume, graced.grace, releasedAt);
  // The API server rounds its times down to the second.
  return { length, end: releasedAt + SECOND + length };
}

/** As in "it is retained until …". */
export function describeEnd(graced: Graced): string {
  const period = periodOf(graced);
  if (period) return formatTime(period.end);
  const isBound = graced.volume.status?.phase === 'Bound';
  return isBound ? 'a grace after its claim has gone' : 'a claim binds it';
}

/** What to write on a volume. With no grace, the annotation goes. */
export interface VolumeChange {
  policy?: string;
  grace: Grace | undefined;
}

/** A provisioner deletes a disk once its volume is released and has the policy `Delete`. */
export function freeing(grace: Grace, now: number): VolumeChange {
  return { policy: grace.policy, grace: { ...grace, freedAt: formatTime(now) } };
}

/** For a volume that a claim uses. A policy that someone has set meanwhile stays. */
export function givingBack({ volume, grace }: Graced): VolumeChange {
  return { policy: isRetained(volume) ? grace.policy : undefined, grace: undefined };
}
