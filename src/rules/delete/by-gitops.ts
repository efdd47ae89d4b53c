/**
 * The rows for a delete by a GitOps controller. The tracking marks on the object name the party
 * that prunes it. These tools take every refusal for a failed sync, which stops a team's deploys.
 * So they are refused only for a party that is still there, and still wants the object.
 */
import { type Facts, type Dropper, holdersAgainstGitOps } from '../../model/facts';
import type { Allow, Decision, Refuse } from '../../model/decision';
import { ANY_GITOPS_USER } from '../../model/inventory';
import type { MarkedObject } from '../../model/marks';
import { describeObject, isContainer, kubectlTarget } from '../../model/objects';
import {
  describeParties,
  describeParty,
  type Party,
  type PartyName,
  toolOf,
} from '../../model/party';
import { shellWord } from '../../util/text';
import type { Deleting, Situation } from '../situation';
import { refuse } from './answers';
import { directDelete, finalizerPending, unclaimed } from './by-anyone';
import { whyContentsMustStay } from './gitops-contents';
import { whyStateMustStay, withWarningOfLoss } from './protect';

/** A Kustomization may have its controller act as a service account of its own choosing. */
export function isByGitOps({ request, facts, policy }: Situation): boolean {
  if (policy.gitOpsUsers(request.user)) return true;
  return facts.syncers.some(({ user }) => user === request.user);
}

export function byGitOps(situation: Deleting): Decision {
  const pruner = prunerOf(situation);
  const tracker = idleTracker(situation.facts, pruner);
  if (tracker) {
    return hookCollision(situation, tracker) ?? latePrune(situation, tracker) ?? byHand(situation);
  }
  return (
    wantedByAnother(situation, pruner) ??
    containsWanted(situation, pruner) ??
    keptByPolicy(situation, pruner) ??
    finalizerPending(situation, []) ??
    ownPrune(situation, pruner)
  );
}

/** An account may have any name, but one that names a tool is that tool's. */
function mayBeRunBy(party: PartyName, user: string): boolean {
  if (/argocd-(application-controller|manager)$/.test(user)) return toolOf(party) === 'argocd';
  return !user.endsWith(':kustomize-controller') || toolOf(party) === 'flux';
}

/** The parties at work that list the object, and whose account may have sent this delete. */
function possibleSenders({ request, facts }: Deleting): Dropper[] {
  return facts.syncers
    .filter(({ user }) => user === ANY_GITOPS_USER || user === request.user)
    .filter(({ party }) => mayBeRunBy(party.name, request.user));
}

/** The party at work that the marks name. Without marks, as on a first sync, one that lists it. */
function prunerOf(situation: Deleting): PartyName | undefined {
  const { request, facts } = situation;
  const trackers = facts.trackers.filter((name) => mayBeRunBy(name, request.user));
  const atWork = possibleSenders(situation).map(({ party }) => party.name);
  return trackers.find((name) => atWork.includes(name)) ?? trackers[0] ?? atWork[0];
}

/** The party that tracks the object and wants it, and that is deleting nothing just now. */
function idleTracker(
  { holders, syncers }: Facts,
  pruner: PartyName | undefined,
): Party | undefined {
  const isAtWork = syncers.some(({ party }) => party.name === pruner);
  return isAtWork ? undefined : holders.find((holder) => holder.name === pruner);
}

/** Argo CD makes room for a hook by name, whoever tracks the object that has it. */
function hookCollision(situation: Deleting, tracker: Party): Refuse | undefined {
  const { request, facts } = situation;
  if (!facts.isAnyoneSyncing) return undefined;
  const message =
    `${describeObject(request.ref)} belongs to ${describeParty(tracker.name)}, ` +
    "and another Application's hook or forced sync would replace it";
  const refusal = refuse(situation, 'hook-collision', message, 'Rename it in the other one');
  return { ...refusal, owner: tracker.name };
}

/**
 * An Application that is being deleted goes by a cache, which may not show yet that the object has
 * moved to the tracker. In a sync, such a prune cannot be told from a hook's delete.
 */
function latePrune(situation: Deleting, tracker: Party): Refuse | undefined {
  const late = possibleSenders(situation).find(({ isExpected }) => isExpected);
  if (!late) return undefined;
  const why = `it is held by ${describeParty(tracker.name)}`;
  return {
    ...refusePruner(situation, late.party.name, 'gitops-prune', why),
    advice: 'It has moved there, so leave it to that one',
  };
}

/** With no sync under way, it is a person in the tool's web page, who acts through its account. */
function byHand(situation: Deleting): Decision {
  return directDelete(situation) ?? unclaimed(situation);
}

/**
 * A hook or a forced sync deletes an object to make it anew. When a tool first meets a release's
 * object in that way, the delete is its takeover.
 */
function isTakeover({ request, facts }: Deleting): boolean {
  if (facts.trackers.length > 0) return false;
  return (
    request.stored.marks.isReplacedBySync ||
    facts.syncers.some(
      ({ party, isExpected }) => !isExpected && mayBeRunBy(party.name, request.user),
    )
  );
}

function adviceFor({ request, facts }: Deleting, holder: Party): Pick<Refuse, 'advice' | 'remedy'> {
  const name = describeParty(holder.name);
  if (toolOf(holder.name)) {
    return { advice: `If it has moved, sync ${name}, which takes it over. Then sync this again` };
  }
  const { trackingFields } = request.stored.marks;
  if (trackingFields.length === 0) return { advice: 'If a hook has its name, rename the hook' };
  if (facts.firstComers.some(({ id }) => id === holder.id)) {
    return { advice: `Helm has run since the takeover. Drop it from the chart of ${name} too` };
  }
  return {
    advice: `To finish its move to ${name}, remove its tracking marks and sync again`,
    remedy: untrackCommand(request.stored),
  };
}

/** Neither tool prunes what does not bear its marks. */
function untrackCommand({ ref, marks: { trackingFields } }: MarkedObject): string {
  const verb = trackingFields[0]?.section === 'labels' ? 'label' : 'annotate';
  const removals = trackingFields.map(({ key }) => shellWord(`${key}-`)).join(' ');
  return `kubectl ${verb} ${kubectlTarget(ref)} ${removals}`;
}

function refusePruner(
  situation: Deleting,
  pruner: PartyName | undefined,
  rule: 'gitops-prune' | 'contains-held' | 'protected',
  why: string,
): Refuse {
  const who = pruner ? describeParty(pruner) : 'a GitOps controller';
  const message = `${who} may not prune ${describeObject(situation.request.ref)}: ${why}`;
  const advice = 'Move or remove those first, or keep it in Git';
  return { ...refuse(situation, rule, message, advice), actor: pruner };
}

/** It may not prune what another party holds, unless that is a release which was left behind. */
function wantedByAnother(situation: Deleting, pruner: PartyName | undefined): Refuse | undefined {
  const holders = holdersAgainstGitOps(situation.facts).filter(({ name }) => name !== pruner);
  const others = isTakeover(situation) ? holders.filter(({ name }) => toolOf(name)) : holders;
  const [first] = others;
  if (!first) return undefined;
  const why = `it is held by ${describeParties(others)}`;
  return {
    ...refusePruner(situation, pruner, 'gitops-prune', why),
    ...adviceFor(situation, first),
  };
}

function containsWanted(situation: Deleting, pruner: PartyName | undefined): Refuse | undefined {
  const why = whyContentsMustStay(situation, pruner);
  return why ? refusePruner(situation, pruner, 'contains-held', why) : undefined;
}

/** With no party in sight, it is a person in the tool's web page, and no prune. */
function isNobodys({ facts }: Deleting, pruner: PartyName | undefined): boolean {
  return !pruner && facts.holders.length === 0;
}

/** It may not prune what the policy says to keep. */
function keptByPolicy(situation: Deleting, pruner: PartyName | undefined): Refuse | undefined {
  const cause = isNobodys(situation, pruner) ? undefined : whyStateMustStay(situation, pruner);
  if (!cause) return undefined;
  const { stored } = situation.request;
  const refusal = refusePruner(situation, pruner, 'protected', cause.why);
  const { contents } = cause;
  if (stored.marks.isReplacedBySync || stored.marks.trackingFields.length === 0) {
    const advice = 'Stop the sync from replacing it, or delete it with kubectl if it is not needed';
    return { ...refusal, contents, advice };
  }
  const advice =
    'Put it back into Git, or delete it with kubectl if it is not needed. ' +
    'To keep it outside Git, remove its tracking marks and sync again';
  return { ...refusal, contents, advice, remedy: untrackCommand(stored) };
}

function ownPrune(situation: Deleting, pruner: PartyName | undefined): Allow {
  const { request, facts } = situation;
  // Argo CD prunes from a cache, which may still show marks that have just been removed. Only its
  // status then tells that this is a prune, and that status is written a moment before.
  if (isNobodys(situation, pruner)) return { ...unclaimed(situation), freshness: 'fresh' };
  const mayBeWanted = facts.syncers.length > 0 || facts.owner !== undefined;
  return withWarningOfLoss(situation, {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: 'a GitOps tool deleted its own object',
    owner: facts.trackers[0] ?? facts.owner,
    actor: pruner,
    // In a move, the receiver's status comes only a moment before the prune.
    freshness: mayBeWanted || isContainer(request.ref) || !isElsewhere(facts) ? 'fresh' : 'any',
  });
}

function isElsewhere({ trackers, unseenTrackers }: Facts): boolean {
  return trackers.every((name) => unseenTrackers.includes(name));
}
