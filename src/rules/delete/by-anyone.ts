/** The rows that need no party behind the delete. Each answers only if it matches. */
import { blockedFinalizers, type Dropper, ownerHolds } from '../../model/facts';
import type { Allow, Decision, Refuse } from '../../model/decision';
import { describeObject, isContainer } from '../../model/objects';
import { describeParties, describeParty, toolOf } from '../../model/party';
import { summarise } from '../../util/text';
import type { Deleting } from '../situation';
import { codeFor, refuse } from './answers';
import { describeHeldContents } from './contents';

/**
 * A user who was just kept from removing a finalizer may not delete the object while it has it. A
 * script that ignored the error would otherwise run the very clean-up that it meant to avoid.
 */
export function finalizerPending(situation: Deleting, suspects: Dropper[]): Refuse | undefined {
  const { request, facts, now } = situation;
  const blocked = blockedFinalizers(facts, request.user, now);
  const pending = request.stored.object.metadata.finalizers?.filter((one) => blocked.includes(one));
  if (!pending?.length) return undefined;
  const message =
    `deleting ${describeObject(request.ref)} would run finalizer ${summarise(pending)}, ` +
    'which you have just tried to remove';
  const advice = 'Remove it under an override first, or wait five minutes to let it run';
  const refusal = refuse(situation, 'finalizer-pending', message, advice);
  return { ...refusal, code: codeFor(situation, suspects) };
}

/**
 * Helm makes room for a test or pre-delete hook before it stores any intent. So nobody may delete
 * a held object while another party has such a hook by its name.
 */
export function hookCollision(situation: Deleting): Refuse | undefined {
  const { request, facts } = situation;
  const { owner } = facts;
  const intruder = facts.unannouncedHooks.find((party) => party.name !== owner);
  if (!owner || !intruder || !ownerHolds(facts)) return undefined;
  const message =
    `${describeObject(request.ref)} belongs to ${describeParty(owner)}, ` +
    `and ${describeParty(intruder.name)} has a test or pre-delete hook by its name`;
  const refusal = refuse(situation, 'hook-collision', message, 'Rename the hook');
  return { ...refusal, actor: intruder.name };
}

/** The policy decides on anyone else's delete of a held object, or of what contains one. */
export function directDelete(situation: Deleting): Decision | undefined {
  const { request, facts, policy } = situation;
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
    const isInGit = holders.some(({ name }) => toolOf(name));
    const advice = isInGit ? 'Remove it from Git' : 'Remove it through Helm';
    return refuse(situation, 'direct-delete', message, advice);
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

/** What nobody holds may be deleted. */
export function unclaimed({ request, facts }: Deleting): Allow {
  // Waiting would slow every delete in the cluster, so it takes a sign that a claim may be coming.
  const mayBeHeld = facts.owner !== undefined || isContainer(request.ref);
  return {
    action: 'allow',
    notice: 'silent',
    rule: 'unclaimed',
    message: 'nobody holds the object',
    owner: facts.owner,
    freshness: mayBeHeld ? 'fresh' : 'any',
  };
}
