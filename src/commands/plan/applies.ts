/** The steps for what an operation applies, and finds already there. */
import { type Facts, takersOf } from '../../model/facts';
import { objectKey, type ObjectRef } from '../../model/objects';
import {
  describeParty,
  includesParty,
  type Party,
  type PartyRef,
  withoutNamesakes,
} from '../../model/party';
import { partyNamed } from '../../sources/tools';
import { summarise } from '../../util/text';
import { keyOf, keysOf, liveObjects, type Planning } from './planning';
import { newStep, type PlanStep, withConcern, withRemark } from './step';
import { warnOfReturn } from './stumbles';
import { selectorChanges } from './workloads';

/** Who has the object now, and would lose it to the party. */
function losersTo(party: Party, facts: Facts, ownTrackers: readonly string[]): PartyRef[] {
  // Marks that already name this party are how a move is agreed on.
  if (facts.owner === party.name) return [];
  const owners = facts.owner ? [partyNamed(facts.owner)] : [];
  const takers = takersOf(facts).filter(({ name }) => !ownTrackers.includes(name));
  const contenders = withoutNamesakes([...owners, ...facts.holders, ...takers]);
  return contenders.filter(({ name }) => name !== party.name);
}

function takeoverStep(
  party: Party,
  object: ObjectRef,
  facts: Facts,
  ownTrackers: readonly string[],
): PlanStep | undefined {
  const losers = losersTo(party, facts, ownTrackers);
  if (losers.length > 0) {
    const message = `it would be taken from ${summarise(losers.map(describeParty))}`;
    return { ...newStep('take', object, message), conflict: true };
  }
  if (includesParty(facts.holders, party)) return undefined;
  const message = facts.owner
    ? 'it is already marked for this release'
    : 'it exists with no owner, so Helm needs --take-ownership';
  return newStep('adopt', object, message);
}

/** An object that would be taken stays a conflict, though Helm would then fail on it. */
function failingStep(object: ObjectRef, takeover: PlanStep | undefined, why: string): PlanStep {
  const step = takeover?.conflict ? withRemark(takeover, why) : newStep('fail', object, why);
  return withConcern(step, 'selector');
}

export async function applySteps(planning: Planning): Promise<PlanStep[]> {
  const { view, simulator, change, rehearsal } = planning;
  const { party, items } = rehearsal.inventory;
  const trackers = new Map(items.map((item) => [keyOf(view, item.object), item.ownTrackers]));
  const previous = keysOf(view, rehearsal.previous);
  const targets = await liveObjects(view, rehearsal.applied);
  const failures = await selectorChanges(
    planning,
    targets.map(({ ref }) => ref),
  );
  return targets.flatMap((target) => {
    const { ref } = target;
    const key = objectKey(ref);
    const takeover = takeoverStep(
      party,
      ref,
      simulator.factsAbout(target),
      trackers.get(key) ?? [],
    );
    const failure = failures.get(key);
    const step = failure ? failingStep(ref, takeover, failure) : takeover;
    const isReturning = change.kind === 'rollback' && !previous.has(key);
    if (!isReturning) return step ?? [];
    const returning = step ?? newStep('adopt', ref, 'it outlived the latest revision');
    return warnOfReturn(planning, returning);
  });
}
