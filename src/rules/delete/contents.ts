/**
 * A Namespace or CRD takes its contents along, and the guard is not asked about them. So a party
 * may not delete one that contains anything that it would be refused on its own, anything that it
 * goes on holding itself, or a live party's state.
 */
import type { Contents, Dropper, Subject } from '../../model/facts';
import { describeObject } from '../../model/objects';
import { describeParties, includesParty, type Party } from '../../model/party';
import { summarise } from '../../util/text';
import { activeOverride } from '../override';
import { isControllersOwn } from '../scope';
import type { Deleting } from '../situation';
import type { Objection } from './answers';
import { objectionTo } from './by-party';

export function isUnguarded({ target, facts }: Subject, now: number): boolean {
  const { metadata } = target.object;
  if (metadata.deletionTimestamp || activeOverride(metadata, now)) return true;
  return isControllersOwn(target) && facts.holders.length === 0 && !target.marks.isKept;
}

/** Why the object must not go with its container; undefined if it may. */
function remarkOn(subject: Subject, suspect: Dropper): string | undefined {
  const { droppers, holders, manifestTrackers } = subject.facts;
  const ownDrop = droppers.find((one) => one.party.id === suspect.party.id && one.isExpected);
  const asIfDropped: Dropper = ownDrop ?? {
    ...suspect,
    isExpected: true,
    forHook: false,
    undeployedSince: undefined,
    ownTrackers: manifestTrackers,
  };
  const objection = objectionTo(subject, asIfDropped);
  if (objection) return objection.remark;
  const goesOnHolding = !ownDrop && includesParty(holders, suspect.party);
  return goesOnHolding ? '(which it still lists)' : undefined;
}

export function describeStates(states: Party[], beside?: Party): string[] {
  return states.map((party) => `the records of ${describeParties([party], beside)}`);
}

export function listOf(descriptions: string[]): string {
  return summarise([...new Set(descriptions)].sort());
}

export function containsHeld({ facts, now }: Deleting, suspect: Dropper): Objection | undefined {
  const { contents } = facts;
  const guarded = contents.objects.filter((subject) => !isUnguarded(subject, now));
  const objects = guarded.flatMap((subject) => {
    const remark = remarkOn(subject, suspect);
    return remark ? [`${describeObject(subject.target.ref)} ${remark}`] : [];
  });
  const atRisk = [...objects, ...describeStates(contents.states, suspect.party)];
  const objection = { rule: 'contains-held', remark: '(with its contents)' } as const;
  if (atRisk.length > 0) {
    const why = `that would destroy ${listOf(atRisk)}`;
    return { ...objection, why, advice: 'Move or uninstall those first' };
  }
  if (!contents.failure) return undefined;
  const why = `what it would destroy is unknown, because ${contents.failure}`;
  return { ...objection, why, advice: 'Look at its contents, and delete it with kubectl' };
}

/** All that any party would lose; undefined if that is nothing. */
export function describeHeldContents(contents: Contents): string | undefined {
  const objects = contents.objects.flatMap(({ target, facts }) =>
    facts.holders.map((party) => `${describeObject(target.ref)} of ${describeParties([party])}`),
  );
  return listOf([...objects, ...describeStates(contents.states)]) || undefined;
}
