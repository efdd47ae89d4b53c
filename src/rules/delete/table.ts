/** The DELETE table. The first row that matches wins, so the order here is the meaning. */
import type { Dropper } from '../../model/facts';
import type { Decision, Refuse } from '../../model/decision';
import { activeOverride, overrideUsed } from '../override';
import { EXEMPT, isControllersOwn, isExempt } from '../scope';
import type { Deleting } from '../situation';
import { refuseSuspect } from './answers';
import * as anyone from './by-anyone';
import { byGitOps, isByGitOps } from './by-gitops';
import { objectionTo, ownDelete } from './by-party';
import { containsHeld } from './contents';
import { keptByPolicy, withWarningOfLoss } from './protect';
import { actorOf, suspectsOf } from './suspects';

export function decideDelete(situation: Deleting): Decision {
  const { metadata } = situation.request.stored.object;
  if (
    isExempt(situation) ||
    metadata.deletionTimestamp ||
    isControllersOwn(situation.request.stored)
  ) {
    return { ...EXEMPT, owner: situation.facts.owner };
  }
  const suspects = suspectsOf(situation);
  const actor = actorOf(situation, suspects);
  const override = activeOverride(metadata, situation.now);
  if (override) return { ...overrideUsed(situation, override), actor: actor?.party.name };
  if (suspects.length === 0 && isByGitOps(situation)) return byGitOps(situation);
  return bySuspects(situation, suspects, actor);
}

function bySuspects(situation: Deleting, suspects: Dropper[], actor?: Dropper): Decision {
  return (
    wrongForASuspect(situation, suspects) ??
    anyone.finalizerPending(situation, suspects) ??
    (actor ? withWarningOfLoss(situation, ownDelete(situation, actor)) : byAnyoneElse(situation))
  );
}

/** Any of the suspects may have sent the delete, so it must be right for each of them. */
function wrongForASuspect(situation: Deleting, suspects: Dropper[]): Refuse | undefined {
  const subject = { target: situation.request.stored, facts: situation.facts };
  for (const suspect of suspects) {
    const objection =
      objectionTo(subject, suspect) ??
      containsHeld(situation, suspect) ??
      keptByPolicy(situation, suspect);
    if (objection) return refuseSuspect(situation, suspects, suspect, objection);
  }
  return undefined;
}

function byAnyoneElse(situation: Deleting): Decision {
  return (
    anyone.hookCollision(situation) ?? anyone.directDelete(situation) ?? anyone.unclaimed(situation)
  );
}
