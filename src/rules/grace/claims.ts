/** Which deleted claims get a grace, and what their users are told. */
import type { Allow, Refuse } from '../../model/decision';
import {
  claimRef,
  describeEnd,
  type Claim,
  type Grace,
  type Graced,
  graceOf,
  isRetained,
  isWaiting,
  lengthOfGrace,
  shapeOf,
  type Volume,
} from '../../model/grace';
import type { MarkedObject } from '../../model/marks';
import {
  describeObject,
  howToRecover,
  isNamespace,
  isSameObject,
  volumeOf,
} from '../../model/objects';
import { modeIn, type Policy } from '../../policy/policy';
import { shellWord, summarise } from '../../util/text';
import { formatAge } from '../../util/time';
import { applyMode, type Deleting, type Judgement } from '../judgement';
import { cascadeOf } from '../scope';

export function volumesCommand(action: 'keep' | 'purge', { metadata }: Volume): string {
  return `release-guard volumes ${action} ${shellWord(metadata.name ?? '')}`;
}

/**
 * A Pod also owns the claim of a StatefulSet that is scaling down. That one's name ends with the
 * Pod's, and an ephemeral one's begins with it.
 */
function isEphemeral({ ref, object }: MarkedObject): boolean {
  const pod = object.metadata.ownerReferences?.find(({ kind }) => kind === 'Pod')?.name;
  return pod !== undefined && ref.name.startsWith(`${pod}-`) && !ref.name.endsWith(`-${pod}`);
}

/** As far as the claim tells. Its volume has a say too. */
export function getsGrace(policy: Policy, claim: MarkedObject, user: string): boolean {
  const { ref, object } = claim;
  if (policy.grace.max === 0 || !volumeOf(ref, object) || isEphemeral(claim)) return false;
  if (policy.exempt.namespaces.includes(ref.namespace)) return false;
  return modeIn(policy, ref.namespace) !== 'audit' && policy.protect({ ref, user }) !== 'allow';
}

/** Someone has deleted the volume itself. Retained, it would leave a disk that nothing names. */
function isBeingPurged({ object, marks }: MarkedObject): boolean {
  const isInChart = marks.owner !== undefined || marks.trackers.length > 0;
  return Boolean(object.metadata.deletionTimestamp) && !isInChart;
}

/** The policy that would free the volume once this claim has gone. Undefined if none would. */
export function policyAtStake(claim: Claim, target: MarkedObject): Grace['policy'] | undefined {
  const volume: Volume = target.object;
  // A populator points the volume at the real claim before it deletes its temporary one.
  if (!claim.metadata.uid || volume.spec?.claimRef?.uid !== claim.metadata.uid) return undefined;
  if (isBeingPurged(target)) return undefined;
  // This `Retain` may be the guard's own, from an earlier call.
  if (isRetained(volume)) return graceOf(volume)?.policy;
  return volume.spec?.persistentVolumeReclaimPolicy === 'Recycle' ? 'Recycle' : 'Delete';
}

/** The grace to write on the volume. Undefined if it needs none, or has it. */
export function graceFor(
  situation: Deleting,
  volume: MarkedObject,
  actor: string | undefined,
): Grace | undefined {
  const { request, facts, policy, now } = situation;
  const claim: Claim = request.stored.object;
  const { uid = '', labels, deletionTimestamp } = claim.metadata;
  // Controllers repeat a delete until the claim has gone. That must not undo a purge.
  if (deletionTimestamp && graceOf(volume.object)?.claim.uid === uid) return undefined;
  const ownPolicy = policyAtStake(claim, volume);
  if (!ownPolicy) return undefined;
  const { namespace, name } = request.ref;
  return {
    v: 1,
    policy: ownPolicy,
    ...policy.grace,
    claim: { namespace, name, uid, owner: facts.owner, labels, shape: shapeOf(claim) },
    at: new Date(now).toISOString(),
    user: request.user,
    actor,
    alongWith: cascadeOf(request),
  };
}

export function graceGiven({ volume, grace }: Graced, now: number): Allow {
  const claim = claimRef(grace);
  const cause = grace.alongWith ? ` along with ${describeObject(grace.alongWith)}` : '';
  const length = formatAge(lengthOfGrace(volume, grace, now));
  const outcome = `its volume ${volume.metadata.name} is retained for ${length}`;
  return {
    action: 'allow',
    notice: 'warned',
    rule: 'grace',
    message: `${describeObject(claim)} is deleted${cause}, and ${outcome}`,
    advice: `To get it back: ${howToRecover(claim)}`,
    hint: `To free its disk now: ${volumesCommand('purge', volume)}`,
    owner: grace.claim.owner,
    actor: grace.actor,
    freshness: 'any',
  };
}

/** A delete that is refused for good would wedge its Namespace, so only a passing fault refuses. */
export function graceFailed(
  { request, facts, policy }: Deleting,
  cause: string,
  mayPass: boolean,
): Allow | Refuse {
  const object = describeObject(request.ref);
  const common = { rule: 'no-grace', owner: facts.owner, freshness: 'fresh' } as const;
  if (mayPass && modeIn(policy, request.ref.namespace) === 'enforce') {
    const message = `could not yet retain the volume of ${object}: ${cause}`;
    return { ...common, action: 'refuse', code: 503, message, advice: 'Try again' };
  }
  const message = `${object} is deleted with no grace, because its volume could not be retained`;
  const advice = 'Run release-guard doctor';
  return { ...common, action: 'allow', notice: 'warned', message: `${message}: ${cause}`, advice };
}

export function takesClaimsAlong({ ref, object }: MarkedObject): boolean {
  const { spec } = object as { spec?: Record<string, { whenDeleted?: string } | undefined> };
  return isNamespace(ref) || spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete';
}

/** Undefined unless this is a delete that passes, and that would not be stored. */
export function asStoredOrigin({ situation, outcomes }: Judgement): Judgement | undefined {
  const { request } = situation;
  const decision = outcomes[0]?.decision;
  if (request.operation !== 'DELETE' || decision?.action !== 'allow') return undefined;
  if (decision.rule !== 'own-delete' && decision.rule !== 'unclaimed') return undefined;
  const message = `${describeObject(request.ref)} is deleted, and takes its claims along`;
  return applyMode(situation, [{ ...decision, notice: 'stored', message }]);
}

/** Nothing makes such a disk on demand, so a claim can only wait for one to be free. */
function isOfFixedPool({ metadata, spec }: Volume): boolean {
  return spec?.local !== undefined || !metadata.annotations?.['pv.kubernetes.io/provisioned-by'];
}

/** What a new claim should know of the retained volumes. `isPoolDry` is about its storage class. */
export function noticesFor(claim: MarkedObject, graced: Graced[], isPoolDry: boolean): string[] {
  const { spec = {} } = claim.object as Claim;
  // A volume that names no claim's UID is being recovered, or was opened by hand.
  const waiting = graced.filter((one) => isWaiting(one) && one.volume.spec?.claimRef?.uid);
  const former = waiting.filter(({ grace }) => isSameObject(claimRef(grace), claim.ref));
  const pooled = waiting
    .map(({ volume }) => volume)
    .filter(({ metadata, spec: ofVolume }) =>
      spec.volumeName
        ? spec.volumeName === metadata.name
        : isPoolDry && (ofVolume?.storageClassName ?? '') === (spec.storageClassName ?? ''),
    )
    .filter((volume) => spec.volumeName || isOfFixedPool(volume));

  const notices = former.slice(-1).flatMap((one) => {
    const { name = '' } = one.volume.metadata;
    const command = `${howToRecover(claim.ref)} --volume ${shellWord(name)}`;
    return [
      `an earlier claim of this name left its data on volume ${name} until ${describeEnd(one)}`,
      `To go back to that, delete this claim and run: ${command}`,
    ];
  });
  const [first] = pooled;
  if (!first) return notices;
  const names = summarise(pooled.map(({ metadata }) => metadata.name ?? ''));
  return [
    ...notices,
    `this claim may wait for a disk, because the data of deleted claims is retained on ${names}`,
    `release-guard recover gets such data back. To free a disk: ${volumesCommand('purge', first)}`,
  ];
}
