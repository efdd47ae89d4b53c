/**
 * The rows for a delete by a GitOps controller. The tracking marks on the object name the party
 * that prunes it. These tools take every refusal for a failed sync, which stops a team's deploys.
 * So they are refused only for a party that is still there, and still wants the object.
 */
import { type Claims, holdersAgainstGitOps, type Subject, takersOf } from '../../model/claims';
import type { Allow, Decision, Refuse } from '../../model/decision';
import { ANY_GITOPS_USER } from '../../model/inventory';
import { describeObject, isContainer, kubectlTarget } from '../../model/objects';
import {
  describeParties,
  describeParty,
  type Party,
  type PartyName,
  toolOf,
} from '../../model/party';
import { shellWord } from '../../util/text';
import type { Deleting } from '../situation';
import { refuse } from './answers';
import { directDelete, unclaimed } from './by-anyone';
import { describeStates, isUnguarded, listOf } from './contents';

/** A Kustomization may have its controller act as a service account of its own choosing. */
export function isByGitOps({ request, claims, policy }: Deleting): boolean {
  if (policy.gitOpsUsers(request.user)) return true;
  return claims.syncers.some(({ user }) => user === request.user);
}

export function byGitOps(situation: Deleting): Decision {
  const pruner = prunerOf(situation);
  const tracker = idleTracker(situation.claims, pruner);
  if (tracker) return hookCollision(situation, tracker) ?? byHand(situation);
  return (
    wantedByAnother(situation, pruner) ??
    containsWanted(situation, pruner) ??
    ownPrune(situation, pruner)
  );
}

/** The party at work that the marks name. Without marks, as on a first sync, one that lists it. */
function prunerOf({ request, claims }: Deleting): PartyName | undefined {
  const atWork = claims.syncers
    .filter(({ user }) => user === ANY_GITOPS_USER || user === request.user)
    .map(({ party }) => party.name);
  const [tracker] = claims.trackers;
  return claims.trackers.find((name) => atWork.includes(name)) ?? tracker ?? atWork[0];
}

/** The party that tracks the object and wants it, and that is deleting nothing just now. */
function idleTracker(
  { holders, syncers }: Claims,
  pruner: PartyName | undefined,
): Party | undefined {
  const isAtWork = syncers.some(({ party }) => party.name === pruner);
  return isAtWork ? undefined : holders.find((holder) => holder.name === pruner);
}

/** Argo CD makes room for a hook by name, whoever tracks the object that has it. */
function hookCollision(situation: Deleting, tracker: Party): Refuse | undefined {
  const { request, claims } = situation;
  if (!claims.isAnyoneSyncing) return undefined;
  const message =
    `${describeObject(request.ref)} belongs to ${describeParty(tracker.name)}, ` +
    "and another Application's hook or forced sync would replace it";
  const refusal = refuse(situation, 'hook-collision', message, 'Rename it in the other one');
  return { ...refusal, owner: tracker.name };
}

/** With no sync under way, it is a person in the tool's web page, who acts through its account. */
function byHand(situation: Deleting): Decision {
  return directDelete(situation) ?? unclaimed(situation);
}

/**
 * A hook or a forced sync deletes an object to make it anew. When a tool first meets a release's
 * object in that way, the delete is its takeover.
 */
function isTakeover({ request, claims }: Deleting): boolean {
  if (claims.trackers.length > 0) return false;
  return request.stored.marks.isReplacedBySync || claims.syncers.some((one) => !one.isExpected);
}

function adviceFor(
  { request, claims }: Deleting,
  holder: Party,
): Pick<Refuse, 'advice' | 'remedy'> {
  const name = describeParty(holder.name);
  if (toolOf(holder.name)) {
    return { advice: `If it has moved, sync ${name}, which takes it over. Then sync this again` };
  }
  const { trackingFields } = request.stored.marks;
  if (trackingFields.length === 0) return { advice: 'If a hook has its name, rename the hook' };
  if (claims.firstComers.some(({ id }) => id === holder.id)) {
    return { advice: `Helm has run since the takeover. Drop it from the chart of ${name} too` };
  }
  const verb = trackingFields[0]?.section === 'labels' ? 'label' : 'annotate';
  const removals = trackingFields.map(({ key }) => shellWord(`${key}-`)).join(' ');
  return {
    advice: `To finish its move to ${name}, remove its tracking marks and sync again`,
    remedy: `kubectl ${verb} ${kubectlTarget(request.ref)} ${removals}`,
  };
}

function refusePruner(
  situation: Deleting,
  pruner: PartyName | undefined,
  rule: 'gitops-prune' | 'contains-held',
  why: string,
): Refuse {
  const who = pruner ? describeParty(pruner) : 'a GitOps controller';
  const message = `${who} may not prune ${describeObject(situation.request.ref)}: ${why}`;
  const advice = 'Move or remove those first, or keep it in Git';
  return { ...refuse(situation, rule, message, advice), actor: pruner };
}

/** It may not prune what another party holds, unless that is a release which was left behind. */
function wantedByAnother(situation: Deleting, pruner: PartyName | undefined): Refuse | undefined {
  const holders = holdersAgainstGitOps(situation.claims).filter(({ name }) => name !== pruner);
  const others = isTakeover(situation) ? holders.filter(({ name }) => toolOf(name)) : holders;
  const [first] = others;
  if (!first) return undefined;
  const why = `it is held by ${describeParties(others)}`;
  return {
    ...refusePruner(situation, pruner, 'gitops-prune', why),
    ...adviceFor(situation, first),
  };
}

/** Who wants an object that is inside the container. */
function wantersOf(
  { claims }: Subject,
  pruner: PartyName | undefined,
  isOwnCounted: boolean,
): PartyName[] {
  const holders = holdersAgainstGitOps(claims).map((holder) => holder.name);
  // Of a tool that runs elsewhere, the marks are all that is known.
  const unseen = takersOf(claims).filter((name) => claims.unseenTrackers.includes(name));
  const others = [...holders, ...unseen].filter((name) => name !== pruner);
  return isOwnCounted && pruner && holders.includes(pruner) ? [...others, pruner] : others;
}

/** A release that was left behind has no use for its records, unless it still holds something. */
function neededStates({ contents, leftBehind }: Claims): Party[] {
  const all = [...leftBehind, ...contents.objects.flatMap(({ claims }) => claims.leftBehind)];
  return contents.states.filter((party) => !all.some(({ id }) => id === party.id));
}

/** A Namespace or CRD may not take along what any party still wants. */
function containsWanted(situation: Deleting, pruner: PartyName | undefined): Refuse | undefined {
  const { claims, now } = situation;
  // Until its status says that it drops the container, that is as out of date for the contents.
  const isOwnCounted = claims.syncers.some((one) => one.party.name === pruner && one.isExpected);
  const guarded = claims.contents.objects.filter((subject) => !isUnguarded(subject, now));
  const objects = guarded.flatMap((subject) =>
    wantersOf(subject, pruner, isOwnCounted).map(
      (name) => `${describeObject(subject.target.ref)} of ${describeParty(name)}`,
    ),
  );
  const atRisk = [...objects, ...describeStates(neededStates(claims))];
  if (atRisk.length === 0) return undefined;
  return refusePruner(situation, pruner, 'contains-held', `that would destroy ${listOf(atRisk)}`);
}

function ownPrune(situation: Deleting, pruner: PartyName | undefined): Allow {
  const { request, claims } = situation;
  if (!pruner && claims.holders.length === 0) return unclaimed(situation);
  const mayBeWanted = claims.syncers.length > 0 || claims.owner !== undefined;
  return {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: 'a GitOps tool deleted its own object',
    owner: claims.trackers[0] ?? claims.owner,
    actor: pruner,
    // In a move, the receiver's status comes only a moment before the prune.
    freshness: mayBeWanted || isContainer(request.ref) || !isElsewhere(claims) ? 'fresh' : 'any',
  };
}

function isElsewhere({ trackers, unseenTrackers }: Claims): boolean {
  return trackers.every((name) => unseenTrackers.includes(name));
}
