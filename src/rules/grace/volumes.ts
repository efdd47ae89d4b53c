/** What people and deployers mean when they write to a volume during its grace, or delete it. */
import { isDeepStrictEqual } from 'node:util';
import type { Allow, Refuse, Rule } from '../../model/decision';
import {
  claimRef,
  freeing,
  type Graced,
  graceOf,
  isRetained,
  RETAIN,
  type Volume,
  type VolumeChange,
  volumeRef,
} from '../../model/grace';
import { GUARD } from '../../model/names';
import { describeObject } from '../../model/objects';
import { describeParties } from '../../model/party';
import { sendersOf } from '../delete/senders';
import type { Deleting, Updating } from '../judgement';
import { activeOverride, setOverrideCommand } from '../override';
import { LAST_APPLIED } from '../update/intent';
import { volumesCommand } from './claims';

export interface Ruling {
  decision: Allow | Refuse;
  /** What the volume must get besides. */
  change?: VolumeChange;
}

function describeVolume({ volume, grace }: Graced): string {
  return `${describeObject(volumeRef(volume))} of ${describeObject(claimRef(grace))}`;
}

/** `event` goes on from the volume's name, as in "is kept for good". */
export function aboutVolume(graced: Graced, rule: Rule, event: string): Allow {
  const message = `${describeVolume(graced)} ${event}`;
  const { owner } = graced.grace.claim;
  return { action: 'allow', notice: 'stored', rule, message, owner, freshness: 'any' };
}

function policyManagers({ metadata }: Volume): string[] {
  return (metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => fieldsV1?.['f:spec']?.['f:persistentVolumeReclaimPolicy'])
    .map(({ manager = '' }) => manager);
}

function lastApplied({ metadata }: Volume): string {
  return metadata.annotations?.[LAST_APPLIED] ?? '';
}

function appliesRetain(before: Volume, after: Volume): boolean {
  const isNewManager = policyManagers(after).some((one) => !policyManagers(before).includes(one));
  const isNewManifest = lastApplied(after) !== lastApplied(before);
  return isNewManager || (isNewManifest && lastApplied(after).includes(`"${RETAIN}"`));
}

/**
 * The volume already says `Retain`, so a patch that sets it changes nothing. If that patch changes
 * something else too, nothing tells. So any `kubectl patch` counts, unless it is for finalizers.
 */
function setsRetain({ request }: Updating): boolean {
  const before: Volume = request.stored.object;
  const after: Volume = request.written.object;
  if (!isRetained(before) || !graceOf(after)) return true;
  if (request.fieldManager === GUARD) return false;
  if (request.fieldManager === 'kubectl-patch') {
    return isDeepStrictEqual(before.metadata.finalizers, after.metadata.finalizers);
  }
  return appliesRetain(before, after) || isDeepStrictEqual(before, after);
}

/** A chart that lists the volume applies its policy again in every upgrade, and means no purge. */
function isReapplied({ request, facts, now }: Updating): boolean {
  const { fieldManager = '', stored } = request;
  const isByHand = fieldManager === GUARD || fieldManager.startsWith('kubectl');
  return facts.holders.length > 0 && !isByHand && !activeOverride(stored.object.metadata, now);
}

export function judgeVolumeWrite(situation: Updating, graced: Graced): Ruling | undefined {
  const { request, facts, now } = situation;
  const { volume, grace } = graced;
  const written: Volume = request.written.object;
  if (isRetained(written)) {
    if (!setsRetain(situation)) return undefined;
    const decision = aboutVolume(graced, 'grace-ended', 'is kept for good');
    return { decision: { ...decision, notice: 'warned' }, change: { grace: undefined } };
  }
  if (!isRetained(volume)) return undefined;
  if (isReapplied(situation)) {
    const event = `stays retained, because it is held by ${describeParties(facts.holders)}`;
    const hint = `To free its disk: ${volumesCommand('purge', volume)}`;
    const decision: Allow = { ...aboutVolume(graced, 'grace', event), notice: 'warned', hint };
    return { decision, change: { policy: RETAIN, grace } };
  }
  if (volume.status?.phase === 'Bound' && !graceOf(written)) {
    return { decision: aboutVolume(graced, 'grace-ended', 'is in use again') };
  }
  const decision = aboutVolume(graced, 'grace-ended', 'is purged');
  return { decision, change: { grace: freeing(grace, now).grace } };
}

/** Once a disk has gone, its provisioner deletes the volume. Provisioners have system accounts. */
function mayBeProvisioner({ request, policy }: Deleting): boolean {
  return request.user.startsWith('system:') || policy.exempt.users.includes(request.user);
}

/**
 * A disk is freed by the policy, never by a DELETE: a provisioner ignores a volume that is being
 * deleted. So the volume gets its policy back, and the client is told that it is as good as gone.
 */
export function judgeVolumeDelete(situation: Deleting, graced: Graced): Ruling | undefined {
  const { request, now } = situation;
  const { volume, grace } = graced;
  // An uninstall deletes a chart's volume right after its claim. The disk stays, with its data.
  if (sendersOf(situation).possible.length > 0) return undefined;
  const isOutOfOurHands = volume.status?.phase === 'Failed' || mayBeProvisioner(situation);
  if (!isRetained(volume) && isOutOfOurHands) return undefined;
  if (volume.metadata.deletionTimestamp || activeOverride(volume.metadata, now)) return undefined;
  const decision: Refuse = {
    ...aboutVolume(graced, 'grace-ended', 'is purged instead, and goes once its disk has gone'),
    action: 'refuse',
    code: 404,
    advice: 'Deleting it now would leave the disk behind',
    command: setOverrideCommand(request.ref, now),
    freshness: 'fresh',
  };
  return { decision, change: isRetained(volume) ? freeing(grace, now) : undefined };
}
