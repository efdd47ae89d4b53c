/** The rows for a delete that a party may have sent. Each answers only if it matches. */
import { type Dropper, isGivenUp, type Subject } from '../../model/facts';
import type { Allow } from '../../model/decision';
import { DISOWNED_FROM } from '../../model/names';
import { isContainer } from '../../model/objects';
import { describeParties, describeParty, toolOf } from '../../model/party';
import type { Deleting } from '../situation';
import type { Objection } from './answers';
import { hasLetGo } from './suspects';

/** Why the party may not delete the object, leaving aside what is inside it. */
export function objectionTo(subject: Subject, suspect: Dropper): Objection | undefined {
  return (
    foreignOwner(subject, suspect) ??
    heldByAnother(subject, suspect) ??
    disowned(subject, suspect) ??
    gitOpsOwner(subject, suspect) ??
    adoptedByFailed(subject, suspect) ??
    keepPolicy(subject, suspect)
  );
}

/** A party may not delete what is marked for another, unless that one has given it up. */
function foreignOwner({ facts }: Subject, { party }: Dropper): Objection | undefined {
  const { owner } = facts;
  if (!owner || owner === party.name || isGivenUp(facts)) return undefined;
  return {
    rule: 'foreign-owner',
    why: `${describeParty(owner)} owns it`,
    remark: `of ${describeParty(owner)}`,
    advice: 'If it has moved on purpose, leave it to that release',
  };
}

/** A party may not delete what another release holds, even if it is the owner. */
function heldByAnother({ facts }: Subject, { party }: Dropper): Objection | undefined {
  const others = facts.holders.filter(({ id, name }) => id !== party.id && !toolOf(name));
  if (others.length === 0) return undefined;
  const holders = describeParties(others, party);
  return {
    rule: 'held-by-another',
    why: `it is held by ${holders}`,
    remark: `of ${holders}`,
    advice: 'It goes when its last holder drops it',
  };
}

/** A party may not delete what `transfer --disown` took from it. */
function disowned({ target }: Subject, { party }: Dropper): Objection | undefined {
  if (target.object.metadata.annotations?.[DISOWNED_FROM] !== party.name) return undefined;
  return {
    rule: 'disowned',
    why: 'it was handed out of Helm',
    remark: '(handed out of Helm)',
    advice: 'Delete it with kubectl if it is not needed',
  };
}

/**
 * A release may not delete what a GitOps party wants, nor what bears tracking marks that still mean
 * something and that its own manifest did not put there.
 */
function gitOpsOwner({ facts }: Subject, { ownTrackers }: Dropper): Objection | undefined {
  const wanting = facts.holders.find(({ name }) => toolOf(name))?.name;
  const marked = facts.trackers.find(
    (name) => !ownTrackers.includes(name) && !facts.spentTrackers.includes(name),
  );
  const tracker = wanting ?? marked;
  if (!tracker) return undefined;
  return {
    rule: 'gitops-owner',
    why: `${describeParty(tracker)} ${wanting ? 'wants it' : 'has taken it over'}`,
    remark: `of ${describeParty(tracker)}`,
    advice: wanting
      ? 'If it is to go, remove it from Git too'
      : 'If that is not so, remove its tracking marks',
    owner: tracker,
  };
}

/** Undoing a failed attempt may delete what the attempt made, but not what it found. */
function adoptedByFailed({ target }: Subject, suspect: Dropper): Objection | undefined {
  const createdAt = Date.parse(target.object.metadata.creationTimestamp ?? '');
  const isOlder = suspect.undeployedSince !== undefined && createdAt < suspect.undeployedSince;
  if (!isOlder) return undefined;
  return {
    rule: 'adopted-by-failed',
    why: 'it is older than the failed revision that adopted it',
    remark: '(older than the failed revision)',
    advice: 'Mend the release and run it again',
  };
}

/** No prune or uninstall may delete what says that it is to be kept. A hook may replace it. */
function keepPolicy({ target }: Subject, suspect: Dropper): Objection | undefined {
  // Kept objects are what people delete by hand, so a faint suspicion is not enough. And a failed
  // upgrade cleans up only what it has just made; refusing that would stop its rollback.
  const { isExpected, phase } = suspect;
  const isLikely = phase === 'in-flight' || (isExpected && phase !== 'failed');
  if (!target.marks.isKept || suspect.forHook || !isLikely) return undefined;
  return {
    rule: 'keep-policy',
    why: 'its resource policy is keep',
    remark: '(whose resource policy is keep)',
    advice: 'Delete it with kubectl if it is not needed',
  };
}

/** Any other delete by the actor is its own business. */
export function ownDelete({ request, facts }: Deleting, actor: Dropper): Allow {
  // An adoption changes the marks, which come with the request, so a lag cannot hide one. A note
  // about its finalizers was stored before this Helm started, whose record has already arrived.
  const isRoutine = hasLetGo(actor) && actor.party.name === facts.owner;
  const isAnyones = facts.owner !== undefined || facts.holders.length > 0;
  const needsFresh = isContainer(request.ref) || (isAnyones && !isRoutine);
  const usualFreshness = isRoutine ? 'live' : 'any';
  return {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: 'a release deleted its own object',
    owner: facts.owner,
    actor: actor.party.name,
    freshness: needsFresh ? 'fresh' : usualFreshness,
  };
}
