/** The DELETE table. The first row that matches wins, so the order here is the meaning. */
import type { Dropper } from '../../model/claims';
import type { Decision } from '../../model/decision';
import { DISOWNED_FROM } from '../../model/names';
import { hasController, isContainer } from '../../model/objects';
import { activeOverride, overrideUsed } from '../override';
import { EXEMPT, isExempt } from '../scope';
import type { Deleting } from '../situation';
import { findActor } from './actor';
import * as anyone from './by-anyone';
import * as party from './by-party';

export function decideDelete(situation: Deleting): Decision {
  const { metadata } = situation.request.stored.object;
  if (isExempt(situation) || metadata.deletionTimestamp || isControllersOwn(situation)) {
    return { ...EXEMPT, owner: situation.claims.owner };
  }

  const actor = findActor(situation);
  const override = activeOverride(metadata, situation.now);
  if (override) return { ...overrideUsed(situation, override), actor: actor?.party.name };
  return actor ? byParty(situation, actor) : byAnyoneElse(situation);
}

function byParty(situation: Deleting, actor: Dropper): Decision {
  return (
    party.foreignOwner(situation, actor) ??
    party.heldByAnother(situation, actor) ??
    party.disowned(situation, actor) ??
    party.gitOpsOwner(situation, actor) ??
    party.containsHeld(situation, actor) ??
    party.adoptedByFailed(situation, actor) ??
    party.ownDelete(situation, actor)
  );
}

function byAnyoneElse(situation: Deleting): Decision {
  return (
    anyone.hookCollision(situation) ??
    anyone.gitOpsPrune(situation) ??
    anyone.directDelete(situation) ??
    anyone.unclaimed(situation)
  );
}

/** What a controller made and no deployer has marked, such as a Pod, comes and goes all day. */
function isControllersOwn({ request: { ref, stored } }: Deleting): boolean {
  const { metadata } = stored.object;
  if (stored.marks.owner || metadata.annotations?.[DISOWNED_FROM] !== undefined) return false;
  return hasController(metadata) && !isContainer(ref);
}
