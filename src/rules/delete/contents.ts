/**
 * A Namespace or CRD takes its contents along, and the guard is not asked about them. So a party
 * may not delete one that contains anything that it would be refused on its own, anything that it
 * still wants itself, or a live release's records.
 */
import type { Contents, Dropper, Facts, Subject } from '../../model/facts';
import { describeObject, isContainer } from '../../model/objects';
import {
  describeParties,
  describeParty,
  includesParty,
  namesOf,
  type Party,
} from '../../model/party';
import type { Objection } from '../../model/tool';
import { summarise } from '../../util/text';
import { activeOverride } from '../override';
import { isControllersOwn } from '../scope';
import { type Attempt, isSender, type Sender } from './sender';

function isUnguarded({ target, facts }: Subject, now: number): boolean {
  const { metadata } = target.object;
  if (metadata.deletionTimestamp || activeOverride(metadata, now)) return true;
  return isControllersOwn(target) && facts.holders.length === 0 && !target.marks.isKept;
}

function expectedDropBy(sender: Sender, { droppers }: Facts): Dropper | undefined {
  return droppers.find(({ party, isExpected }) => isExpected && isSender(sender, party));
}

/** The sender, were it deleting this object by itself. */
function asIfDropping(sender: Sender, facts: Facts): Sender {
  if (!sender.operation) return sender;
  const operation = expectedDropBy(sender, facts) ?? {
    ...sender.operation,
    isExpected: true,
    forHook: false,
    undeployedSince: undefined,
    ownTrackers: namesOf(facts.trackers.filter(({ isFromManifest }) => isFromManifest)),
  };
  return { ...sender, operation };
}

/** A party may still list an object that it is about to prune. Its tool says how to tell. */
function stillWants({ sender, facts: container }: Attempt, { target, facts }: Subject): boolean {
  const holder = facts.holders.find((party) => isSender(sender, party));
  switch (holder?.tool.announcesPrunes) {
    case 'always':
      return !expectedDropBy(sender, facts);
    // It refreshes its whole list at once. If that shows the container's prune, it is up to date.
    case 'sometimes':
      return expectedDropBy(sender, container) !== undefined;
    // It prunes the contents before their container. So it wants whatever a survey still found.
    case 'never':
      return target.object.metadata.uid !== undefined;
    case undefined:
      return false;
  }
}

/** A GitOps tool has taken over from a release that was left behind, and needs no records. */
function neededRecords({ facts: { contents, leftBehind }, sender }: Attempt): Party[] {
  if (sender.side === 'release') return contents.recordsOf;
  const succeeded = [...leftBehind, ...contents.objects.flatMap(({ facts }) => facts.leftBehind)];
  return contents.recordsOf.filter((release) => !includesParty(succeeded, release));
}

function listOf(objects: string[], recordsOf: Party[], beside?: Party): string | undefined {
  const records = recordsOf.map((party) => `the records of ${describeParties([party], beside)}`);
  return summarise([...new Set([...objects, ...records])].sort()) || undefined;
}

/** All that must not go with the container; undefined if that is nothing. */
export function describeContentsAtRisk(
  attempt: Attempt,
  objectionTo: (inside: Attempt) => Objection | undefined,
): string | undefined {
  const { situation, sender, facts } = attempt;
  if (!isContainer(attempt.target.ref)) return undefined;
  const guarded = facts.contents.objects.filter((subject) => !isUnguarded(subject, situation.now));
  const objects = guarded.flatMap((subject) => {
    const dropper = asIfDropping(sender, subject.facts);
    const objection = objectionTo({ ...subject, sender: dropper, situation, isInside: true });
    const name = describeObject(subject.target.ref);
    if (objection) return [`${name} ${objection.remark}`];
    return stillWants(attempt, subject) ? [`${name} (which it still lists)`] : [];
  });
  return listOf(objects, neededRecords(attempt), sender.operation?.party);
}

/** All that any party would lose; undefined if that is nothing. */
export function describeHeldContents(contents: Contents): string | undefined {
  const objects = contents.objects.flatMap(({ target, facts }) =>
    facts.holders.map((party) => `${describeObject(target.ref)} of ${describeParty(party)}`),
  );
  return listOf(objects, contents.recordsOf);
}
