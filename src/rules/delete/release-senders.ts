/**
 * Which releases may have sent a delete. Helm stores its intent before it acts, so a *suspect* is a
 * release with an unfinished operation that lists the object, or once did.
 *
 * A guess may refuse a delete, and only certainty may allow one. So any suspect can get a delete
 * refused. Only the *actor*, whose own intent says that it deletes the object, can get it past the
 * rules for direct deletes.
 *
 * Records do not tell everything. An owner in flight has let go even if its Helm is then killed.
 * And while an operation is unfinished, its user's own `kubectl delete` counts as the release's.
 */
import type { Freshness } from '../../model/decision';
import type { Dropper, Facts } from '../../model/facts';
import { isContainer } from '../../model/objects';
import { compareParties, isRelease } from '../../model/party';
import type { Deleting } from '../judgement';
import type { Sender, Senders } from './sender';

const PHASE_RANK = { 'in-flight': 0, failed: 1, uncertain: 2, stale: 3 };

function isRunBy({ user }: Dropper, requester: string): boolean {
  return user === undefined || user === requester;
}

/** Some operators write their records as one service account, and delete as another. */
function mayActThrough({ request }: Deleting, dropper: Dropper): boolean {
  const isServiceAccount = request.user.startsWith('system:serviceaccount:');
  const isDroppingNow = dropper.phase === 'in-flight' && dropper.isExpected;
  return isServiceAccount && isDroppingNow;
}

/** Nothing but a failure can keep the party from deleting the object in the next moments. */
export function hasLetGo(dropper: Dropper): boolean {
  return dropper.phase === 'in-flight' && dropper.isCertain;
}

/** Sorts the likeliest first. That is the one whom a refusal names. */
function compareSuspects({ owner }: Facts, left: Dropper, right: Dropper): number {
  const owns = ({ party }: Dropper): number => Number(party.name === owner);
  return (
    Number(right.isExpected) - Number(left.isExpected) ||
    PHASE_RANK[left.phase] - PHASE_RANK[right.phase] ||
    owns(right) - owns(left) ||
    right.writtenAt - left.writtenAt ||
    compareParties(left.party, right.party)
  );
}

/** Two kinds of suspicion last so long, or reach so far, that they would stop honest prunes. */
function withoutFarFetched(droppers: Dropper[], { owner }: Facts): Dropper[] {
  const inFlight = droppers.filter((one) => one.phase === 'in-flight');
  const isOwners = (one: Dropper): boolean => one.party.name === owner;
  const isAnnounced = inFlight.some((one) => one.isExpected);
  const isLikelyOwners = inFlight.some((one) => isOwners(one) && (one.isExpected || one.isBlind));
  return droppers.filter((one) => {
    // A party that cannot be read is suspected of every delete in the cluster.
    if (one.isBlind) return isOwners(one) || !isLikelyOwners;
    // A release can stay stuck for months, also behind a hook that has failed.
    const isLingering = one.phase === 'stale' || one.until === Infinity;
    return one.isExpected || !isLingering || !isAnnounced;
  });
}

export function suspectsOf(situation: Deleting): Dropper[] {
  const { request, facts } = situation;
  const droppers = facts.droppers.filter(({ party }) => isRelease(party));
  const own = droppers.filter((dropper) => isRunBy(dropper, request.user));
  // Whatever its owner may delete now is going anyway, whoever has sent this request.
  const leavingOwners = own.filter((one) => one.party.name === facts.owner && hasLetGo(one));
  const others = droppers.filter(
    (dropper) => !own.includes(dropper) && mayActThrough(situation, dropper),
  );
  const suspects =
    leavingOwners.length > 0 ? leavingOwners : [...withoutFarFetched(own, facts), ...others];
  return suspects.sort((left, right) => compareSuspects(facts, left, right));
}

/** A failed operation counts, because `--cleanup-on-fail` deletes only after it has said so. */
function actorOf({ request }: Deleting, suspects: Dropper[]): Dropper | undefined {
  const atWork = suspects.filter(({ phase }) => phase === 'in-flight' || phase === 'failed');
  return atWork.find((suspect) => suspect.isExpected && isRunBy(suspect, request.user));
}

/** A failed upgrade cleans up what it has just made, and refusing that would stop its rollback. */
function isCleaningUp({ policy, now }: Deleting, { phase, undeployedSince }: Dropper): boolean {
  if (phase !== 'failed' || undeployedSince === undefined) return false;
  return now - undeployedSince < policy.staleAfter;
}

function isLikelyPruning(situation: Deleting, suspect: Dropper): boolean {
  if (suspect.isBlind && suspect.party.name !== situation.facts.owner) return false;
  if (suspect.phase === 'in-flight') return true;
  return suspect.isExpected && !isCleaningUp(situation, suspect);
}

function freshnessFor({ request, facts }: Deleting, actor: Dropper): Freshness {
  if (isContainer(request.ref)) return 'fresh';
  // An adoption changes the marks, which come with the request, so a lag cannot hide one. A note
  // about its finalizers was stored before this Helm started, whose record has already arrived.
  if (hasLetGo(actor) && actor.party.name === facts.owner) return 'live';
  const isAnyones = facts.owner !== undefined || facts.holders.length > 0;
  return isAnyones ? 'fresh' : 'any';
}

/** Helm makes room for a test or pre-delete hook before it stores any intent. */
function collisionIn({ owner, holders, unannouncedHooks }: Facts): Senders['collision'] {
  const holder = holders.find(({ name }) => name === owner) ?? holders[0];
  const intruder = unannouncedHooks.find(({ name }) => name !== holder?.name);
  return holder && intruder && { holder, intruder };
}

export function releaseSenders(situation: Deleting, suspects: Dropper[]): Senders {
  const possible = suspects.map((suspect): Sender => ({
    side: 'release',
    party: suspect.party,
    profile: suspect.party.tool.profile,
    operation: suspect,
    isPruning: isLikelyPruning(situation, suspect),
  }));
  const actor = actorOf(situation, suspects);
  const sender = possible.find(({ operation }) => operation === actor);
  return {
    possible,
    actor: actor && sender && { sender, freshness: freshnessFor(situation, actor) },
    collision: collisionIn(situation.facts),
    isByGitOps: false,
  };
}
