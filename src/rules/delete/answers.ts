/** The answers to a delete that no check objects to. Each answers only if it matches. */
import type { Allow, Decision, Refuse } from '../../model/decision';
import { blockedFinalizers, holdersAgainst } from '../../model/facts';
import { describeObject, isClaim, isContainer } from '../../model/objects';
import { describeParties, describeParty, isGitOps } from '../../model/party';
import { summarise } from '../../util/text';
import type { Deleting } from '../judgement';
import { activeOverride } from '../override';
import { GARBAGE_COLLECTOR } from '../scope';
import { describeHeldContents } from './contents';
import { describeContents, describeState, lossOf } from './loss';
import { codeFor, refuse } from './refusal';
import { describeSender, type Senders } from './sender';

/**
 * A StatefulSet or an operator can come to own a claim that a party lists. Whoever deletes that
 * owner is not asked about the claim, so the garbage collector is. It tries again until it may.
 */
export function cascade(situation: Deleting): Refuse | undefined {
  const { request, facts, policy, now } = situation;
  if (request.user !== GARBAGE_COLLECTOR || !isClaim(request.ref)) return undefined;
  const { metadata } = request.stored.object;
  if (metadata.deletionTimestamp || activeOverride(metadata, now)) return undefined;
  const holders = holdersAgainst(facts, 'GitOps');
  if (holders.length === 0 || policy.exempt.namespaces.includes(request.ref.namespace)) {
    return undefined;
  }
  const object = describeObject(request.ref);
  const why = `it is held by ${describeParties(holders)}`;
  const message = `${object} may not go along with its owner: ${why}`;
  return refuse(situation, 'cascade', message, 'Remove its ownerReferences, and it stays for good');
}

export function ownDelete({ facts }: Deleting, { actor }: Senders): Allow | undefined {
  if (!actor) return undefined;
  const { sender, freshness } = actor;
  const tracker = sender.side === 'GitOps' ? facts.trackers[0] : undefined;
  return {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: `${sender.profile.someParty} deleted its own object`,
    owner: tracker?.name ?? facts.owner,
    actor: sender.party?.name,
    freshness,
  };
}

export function ownDeleteOfState(situation: Deleting, senders: Senders): Allow | undefined {
  const sender = senders.actor?.sender;
  const loss = sender && lossOf(situation, sender);
  if (!loss || loss.action === 'allow') return undefined;
  const own = ownDelete(situation, senders);
  const contents = describeContents(loss);
  const object = describeState(situation.request.stored);
  const consequence = contents ? `and with it ${summarise(contents)}` : 'which holds state';
  const message = `${describeSender(sender)} deletes ${object}, ${consequence}`;
  const advice = 'After a mistake, see release-guard recover';
  return own && { ...own, notice: 'warned', rule: 'protected', message, advice, contents };
}

/** A script that ignored the refused removal would run the very clean-up that it meant to avoid. */
export function finalizerPending(situation: Deleting, senders: Senders): Refuse | undefined {
  const { request, facts, now } = situation;
  // All the users of a tool's web page share its account, so a note on it is about none of them.
  if (senders.isByGitOps && senders.possible.length === 0) return undefined;
  const blocked = blockedFinalizers(facts, request.user, now);
  const pending = request.stored.object.metadata.finalizers?.filter((one) => blocked.includes(one));
  if (!pending?.length) return undefined;
  const message =
    `deleting ${describeObject(request.ref)} would run finalizer ${summarise(pending)}, ` +
    'which you have just tried to remove';
  const advice = 'Remove it under an override first, or wait five minutes to let it run';
  const refusal = refuse(situation, 'finalizer-pending', message, advice);
  return { ...refusal, code: codeFor(situation, senders.possible) };
}

export function hookCollision(situation: Deleting, { collision }: Senders): Refuse | undefined {
  if (!collision) return undefined;
  const { holder, intruder } = collision;
  const { threat, advice } = holder.tool.profile.hookCollision(intruder);
  const object = describeObject(situation.request.ref);
  const message = `${object} belongs to ${describeParty(holder)}, and ${threat}`;
  const refusal = refuse(situation, 'hook-collision', message, advice);
  return { ...refusal, owner: holder.name, actor: intruder?.name };
}

export function directDelete(situation: Deleting, senders: Senders): Decision | undefined {
  const { request, facts, policy, tools } = situation;
  // A GitOps controller that has passed the checks destroys nothing that counts against it.
  if (senders.possible.some(({ side }) => side === 'GitOps')) return undefined;
  const { holders } = facts;
  const contents = describeHeldContents(facts.contents);
  if (holders.length === 0 && !contents) return undefined;
  const object = describeObject(request.ref);
  const message =
    holders.length > 0
      ? `${object} is held by ${describeParties(holders)}`
      : `deleting ${object} destroys ${contents}`;
  const action = policy.directDeletes(request);
  if (action === 'deny') {
    const profile = holders.find(isGitOps)?.tool.profile ?? tools.releaseProfile;
    return refuse(situation, 'direct-delete', message, profile.howToRemove);
  }
  return {
    action: 'allow',
    notice: action === 'warn' ? 'warned' : 'stored',
    rule: 'direct-delete',
    message,
    owner: facts.owner,
    // The delete may be that of a party whose intent the ledger has not seen yet.
    freshness: 'fresh',
  };
}

export function unclaimed({ request, facts }: Deleting, { isByGitOps }: Senders): Allow {
  // Waiting would slow every delete in the cluster, so it takes a sign that a hold may be coming.
  // A GitOps tool's cache may show marks that are gone, and then only its newest status tells.
  const mayBeHeld = facts.owner !== undefined || isContainer(request.ref) || isByGitOps;
  return {
    action: 'allow',
    notice: 'silent',
    rule: 'unclaimed',
    message: 'nobody holds the object',
    owner: facts.owner,
    freshness: mayBeHeld ? 'fresh' : 'any',
  };
}
