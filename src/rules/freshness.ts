/**
 * When a verdict must wait for the ledger to catch up, and what happens if it cannot.
 *
 * An ordinary prune waits for no barrier. If the watch on notes has just stalled, it can miss that
 * its user was kept from removing a finalizer.
 */
import type { Freshness, Refuse } from '../model/decision';
import { describeObject } from '../model/objects';
import { applyMode, type Judgement } from './mode';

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
