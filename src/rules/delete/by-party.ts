/** The rows for a delete that a party sent. Each answers only if it matches. */
import { type Dropper, isGivenUp } from '../../model/claims';
import type { Allow, Refuse } from '../../model/decision';
import { DISOWNED_FROM } from '../../model/names';
import type { Note } from '../../model/notes';
import { isContainer } from '../../model/objects';
import { describeParties, describeParty, type Party } from '../../model/party';
import type { Deleting } from '../situation';
import { describeContained, refuseActor } from './answers';

/** A party may not delete what is marked for another, unless that one has given it up. */
export function foreignOwner(situation: Deleting, actor: Dropper): Refuse | undefined {
  const { owner } = situation.claims;
  if (!owner || owner === actor.party.name || isGivenUp(situation.claims)) return undefined;
  return refuseActor(situation, actor, {
    rule: 'foreign-owner',
    why: `${describeParty(owner)} owns it`,
    advice: 'If it has moved on purpose, all is well',
  });
}

/** An owner gives the object up by trying to delete it, unless its twin goes on holding it. */
function surrenderBy(actor: Dropper, otherHolders: Party[], situation: Deleting): Note[] {
  const { request, claims, now } = situation;
  const { uid } = request.stored.object.metadata;
  const { name } = actor.party;
  if (!uid || name !== claims.owner || name === claims.surrenderedBy) return [];
  if (otherHolders.some((holder) => holder.name === name)) return [];
  return [{ key: uid, owner: name, object: request.ref, at: now }];
}

/** A party may not delete what another one holds, even if it is the owner. */
export function heldByAnother(situation: Deleting, actor: Dropper): Refuse | undefined {
  const others = situation.claims.holders.filter((holder) => holder.id !== actor.party.id);
  if (others.length === 0) return undefined;
  const refusal = refuseActor(situation, actor, {
    rule: 'held-by-another',
    why: `it is held by ${describeParties(others, actor.party)}`,
    advice: 'It goes when its last holder drops it',
  });
  return { ...refusal, notes: surrenderBy(actor, others, situation) };
}

/** A party may not delete what `transfer --disown` took from it. */
export function disowned(situation: Deleting, actor: Dropper): Refuse | undefined {
  const { annotations } = situation.request.stored.object.metadata;
  if (annotations?.[DISOWNED_FROM] !== actor.party.name) return undefined;
  return refuseActor(situation, actor, {
    rule: 'disowned',
    why: 'it was handed out of Helm',
    advice: 'Delete it with kubectl if it is not needed',
  });
}

/** A party may not delete what bears tracking marks that its own manifest did not put there. */
export function gitOpsOwner(situation: Deleting, actor: Dropper): Refuse | undefined {
  const tracker = situation.claims.trackers.find((name) => !actor.ownTrackers.includes(name));
  if (!tracker) return undefined;
  const refusal = refuseActor(situation, actor, {
    rule: 'gitops-owner',
    why: `${describeParty(tracker)} has taken it over`,
    advice: 'If that is not so, remove its tracking marks',
  });
  return { ...refusal, owner: tracker };
}

/** A Namespace or CRD may not take along another party's objects, nor any live party's state. */
export function containsHeld(situation: Deleting, actor: Dropper): Refuse | undefined {
  const atRisk = situation.claims.contained.filter(
    ({ party, object }) => object === undefined || party.id !== actor.party.id,
  );
  if (atRisk.length === 0) return undefined;
  return refuseActor(situation, actor, {
    rule: 'contains-held',
    why: `that would destroy ${describeContained(atRisk, actor.party)}`,
    advice: 'Move or uninstall those first',
  });
}

/** Undoing a failed attempt may delete what the attempt made, but not what it found. */
export function adoptedByFailed(situation: Deleting, actor: Dropper): Refuse | undefined {
  const { creationTimestamp } = situation.request.stored.object.metadata;
  const createdAt = Date.parse(creationTimestamp ?? '');
  const isOlder = actor.undeployedSince !== undefined && createdAt < actor.undeployedSince;
  if (!isOlder) return undefined;
  return refuseActor(situation, actor, {
    rule: 'adopted-by-failed',
    why: 'it is older than the failed revision that adopted it',
    advice: 'Mend the release and run it again',
  });
}

/** Any other delete by a party is its own business. */
export function ownDelete({ request, claims }: Deleting, actor: Dropper): Allow {
  // An adoption changes the marks, which come with the request. So a lag cannot hide one.
  const isRoutine = actor.phase === 'in-flight' && actor.party.name === claims.owner;
  const isClaimed = claims.owner !== undefined || claims.holders.length > 0;
  const needsFresh = isContainer(request.ref) || (isClaimed && !isRoutine);
  const usualFreshness = isRoutine ? 'live' : 'any';
  return {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: 'a release deleted its own object',
    owner: claims.owner,
    actor: actor.party.name,
    freshness: needsFresh ? 'fresh' : usualFreshness,
  };
}
