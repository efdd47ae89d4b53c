/**
 * What the guard must find out before a verdict stands: what the deployers have just stored, and
 * what is inside a Namespace or CRD.
 *
 * An ordinary prune waits for no barrier. If the watch on notes has just stalled, it can miss that
 * its user was kept from removing a finalizer.
 */
import type { Freshness, Refuse } from '../model/decision';
import { describeObject, isContainer } from '../model/objects';
import type { Party } from '../model/party';
import { operationsOf } from './delete/sender';
import { sendersOf } from './delete/senders';
import { applyMode, type Judgement } from './judgement';

interface Feed {
  readonly isLive: boolean;
  readonly slowReleases: unknown[];
}

function isEnough(feed: Feed, freshness: Freshness): boolean {
  if (freshness === 'live') return feed.isLive;
  if (freshness === 'whole') return feed.isLive && feed.slowReleases.length === 0;
  return freshness === 'any';
}

export function needsCatchUp({ outcomes }: Judgement, feed: Feed): boolean {
  return outcomes.some(({ decision }) => !isEnough(feed, decision.freshness));
}

/** Asks the client to try again, unless the verdict at hand can do no lasting harm. */
function askForRetry(judgement: Judgement, awaited: string): Judgement {
  const { situation, mode, outcomes } = judgement;
  const { operation, ref } = situation.request;
  const isRefused = outcomes.some(({ decision }) => decision.action === 'refuse');
  // An allowed write goes ahead, as it would with the guard down: the mutating hook fails open.
  if (mode !== 'enforce' || (operation === 'UPDATE' && !isRefused)) return judgement;
  const retry: Refuse = {
    action: 'refuse',
    code: 503,
    rule: 'ledger-behind',
    message: `cannot judge ${describeObject(ref)} until it has ${awaited}`,
    advice: 'Try again, or run release-guard doctor',
    owner: outcomes[0]?.decision.owner,
    freshness: 'fresh',
  };
  return applyMode(situation, [retry]);
}

export function whileBehind(judgement: Judgement): Judgement {
  return askForRetry(judgement, 'caught up with what the deployers have stored');
}

/** A refusal without its note would leave the object behind for good. */
export function whileNotesAreUnstored(judgement: Judgement): Judgement {
  return askForRetry(judgement, 'stored a note about it');
}

interface Listings {
  kindsListedBy(party: Party): string[];
  kindsInside(namespace: string): string[];
}

/**
 * What a tool that runs in another cluster deploys is in no inventory here, so these are guessed.
 */
const COMMON_KINDS = ['ConfigMap', 'Secret', 'Service', 'Deployment.apps', 'StatefulSet.apps'];

/** The kinds to list in a Namespace or CRD that a party may be deleting. Undefined otherwise. */
export function kindsToSurvey(
  { situation, outcomes }: Judgement,
  ledger: Listings,
): string[] | undefined {
  const { request } = situation;
  if (request.operation !== 'DELETE' || !isContainer(request.ref)) return undefined;
  if (outcomes.every(({ decision }) => decision.freshness === 'any')) return undefined;
  const { possible, isByGitOps } = sendersOf({ ...situation, request });
  if (possible.length === 0 && !isByGitOps) return undefined;
  const listed = operationsOf(possible).flatMap(({ party }) => ledger.kindsListedBy(party));
  return isByGitOps ? [...listed, ...kindsForGitOps(ledger, request.ref.name)] : listed;
}

/** Only an object's own metadata tells whether a release that lists it was left behind. */
export function kindsForGitOps(ledger: Listings, namespace: string): string[] {
  return [...ledger.kindsInside(namespace), ...COMMON_KINDS];
}
