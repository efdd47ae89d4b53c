/** A GitOps tool's Namespace or CRD may not take along what any party still wants. */
import { type Facts, holdersAgainstGitOps, type Subject, takersOf } from '../../model/facts';
import { describeObject } from '../../model/objects';
import {
  describeParty,
  includesParty,
  type Party,
  type PartyName,
  toolOf,
} from '../../model/party';
import type { Deleting } from '../situation';
import { describeStates, isUnguarded, listOf } from './contents';

/** A pruner's own list is out of date for the contents while it is so for the container. */
function stillWants(container: Facts, { target }: Subject, pruner: PartyName): boolean {
  // Flux's always is, but Flux deletes the contents first. So it wants whatever is still there.
  if (toolOf(pruner) === 'flux') return target.object.metadata.uid !== undefined;
  return container.syncers.some(({ party, isExpected }) => party.name === pruner && isExpected);
}

function wantersOf(container: Facts, subject: Subject, pruner: PartyName | undefined): PartyName[] {
  const { facts } = subject;
  const holders = holdersAgainstGitOps(facts).map((holder) => holder.name);
  // Of a tool that runs elsewhere, the marks are all that is known.
  const unseen = takersOf(facts).filter((name) => facts.unseenTrackers.includes(name));
  const others = [...holders, ...unseen].filter((name) => name !== pruner);
  const wantsItself = pruner && holders.includes(pruner) && stillWants(container, subject, pruner);
  return wantsItself ? [...others, pruner] : others;
}

/** A release that was left behind has no use for its records. */
function neededStates({ contents, leftBehind }: Facts): Party[] {
  const all = [...leftBehind, ...contents.objects.flatMap(({ facts }) => facts.leftBehind)];
  return contents.states.filter((party) => !includesParty(all, party));
}

/** Why the container must stay; undefined if it may go. */
export function whyContentsMustStay(
  { facts, now }: Deleting,
  pruner: PartyName | undefined,
): string | undefined {
  const { objects, failure } = facts.contents;
  const guarded = objects.filter((subject) => !isUnguarded(subject, now));
  const wanted = guarded.flatMap((subject) =>
    wantersOf(facts, subject, pruner).map(
      (name) => `${describeObject(subject.target.ref)} of ${describeParty(name)}`,
    ),
  );
  const atRisk = [...wanted, ...describeStates(neededStates(facts))];
  if (atRisk.length > 0) return `that would destroy ${listOf(atRisk)}`;
  return failure && `what it would destroy is unknown, because ${failure}`;
}
