/**
 * Which GitOps party a controller deletes for. One account serves all of a tool's parties, and it
 * prunes only what bears a party's tracking marks. So the marks name the *pruner*.
 *
 * A delete from Argo CD's web page comes through its controller's account. So while any
 * Application is syncing, it is taken for a hook collision.
 */
import type { Freshness } from '../../model/decision';
import type { Dropper } from '../../model/facts';
import { ANY_GITOPS_USER } from '../../model/inventory';
import { isContainer } from '../../model/objects';
import { isGitOps, namesOf, type Party, type PartyRef } from '../../model/party';
import type { Deleting, Situation } from '../judgement';
import type { Sender, Senders } from './sender';

export function isGitOpsAccount({ request, facts, policy }: Situation): boolean {
  if (policy.gitOpsUsers(request.user)) return true;
  // A party may have its controller act as a service account of its own choosing.
  return facts.droppers.some(({ party, user }) => isGitOps(party) && user === request.user);
}

function mayRunFor({ request, tools }: Deleting, { tool }: PartyRef): boolean {
  const accountsTool = tools.toolOfAccount(request.user);
  return tool.isGitOps && (accountsTool === undefined || accountsTool === tool);
}

/** The parties at work that list the object, and whose account may have sent this delete. */
function atWork(situation: Deleting): Dropper[] {
  return situation.facts.droppers
    .filter(({ user }) => user === ANY_GITOPS_USER || user === situation.request.user)
    .filter(({ party }) => mayRunFor(situation, party));
}

/** The party at work that the marks name. Without marks, as on a first sync, one that lists it. */
export function prunerOf(situation: Deleting): PartyRef | undefined {
  const trackers = situation.facts.trackers.filter((tracker) => mayRunFor(situation, tracker));
  const working = atWork(situation).map(({ party }) => party);
  const trackerAtWork = trackers.find(({ name }) => namesOf(working).includes(name));
  return trackerAtWork ?? trackers[0] ?? working[0];
}

/**
 * A hook or a forced sync deletes an object to make it anew. When a tool first meets a release's
 * object in that way, the delete is its takeover.
 */
export function isTakeover(situation: Deleting): boolean {
  const { request, facts } = situation;
  if (facts.trackers.length > 0) return false;
  if (request.stored.marks.isReplacedBySync) return true;
  return facts.droppers.some(({ party, isExpected }) => !isExpected && mayRunFor(situation, party));
}

function senderFor({ facts, tools }: Deleting, party: PartyRef | undefined): Sender {
  return {
    side: 'GitOps',
    party,
    profile: party?.tool.profile ?? tools.gitOpsProfile,
    operation: undefined,
    // With no party in sight, it is a person in the tool's web page, who acts through its account.
    isPruning: party !== undefined || facts.holders.length > 0,
  };
}

/** In a move, the receiver's status comes only a moment before the prune. */
function freshnessFor({ request, facts }: Deleting): Freshness {
  const mayBeMoving =
    facts.owner !== undefined ||
    facts.droppers.some(({ party }) => isGitOps(party)) ||
    facts.trackers.some(({ isInSight }) => isInSight);
  return mayBeMoving || isContainer(request.ref) ? 'fresh' : 'any';
}

/** The marks name a party that wants the object and is idle, so another sent the delete. */
function othersThan(situation: Deleting, holder: Party): Senders {
  const nobody = { possible: [], actor: undefined, collision: undefined, isByGitOps: true };
  // A party prunes from a cache, which may still show the earlier marks.
  const late = atWork(situation).find(({ isExpected, forHook }) => isExpected && !forHook);
  if (late) return { ...nobody, possible: [senderFor(situation, late.party)] };
  // A sync makes room for a hook by name, whoever tracks the object that has that name.
  const collision = situation.facts.isAnyoneSyncing ? { holder, intruder: undefined } : undefined;
  return { ...nobody, collision };
}

export function gitOpsSenders(situation: Deleting): Senders {
  const { holders, droppers } = situation.facts;
  const pruner = prunerOf(situation);
  const holder = holders.find(({ name }) => name === pruner?.name);
  const isAtWork = droppers.some(({ party }) => party.name === pruner?.name);
  if (holder && !isAtWork) return othersThan(situation, holder);
  const sender = senderFor(situation, pruner);
  const actor = sender.isPruning ? { sender, freshness: freshnessFor(situation) } : undefined;
  return { possible: [sender], actor, collision: undefined, isByGitOps: true };
}
