/**
 * A delete with no known sender may be a person's. But it may also be that of a Helm that could not
 * write its record, of Argo CD under another account, or of a tool that the guard has no source
 * for. So where two deployers want the object, it is taken to be one of them, and refused.
 */
import type { Refuse } from '../../model/decision';
import { type Facts, holdersAgainst, isGivenUp, ownerHolds } from '../../model/facts';
import { describeObject, hasController, isContainer } from '../../model/objects';
import {
  describeParties,
  describeParty,
  describeRelease,
  isRelease,
  namesOf,
} from '../../model/party';
import { summarise } from '../../util/text';
import type { Deleting } from '../judgement';
import { describeHeldContents } from './contents';
import { refuse } from './refusal';
import type { Senders } from './sender';

/**
 * A release marks all that it applies. So beside one that holds the object, another's marks are
 * newer, and show a move. A GitOps tool leaves Helm's marks as it found them.
 */
function ownerByMarks(facts: Facts): string[] {
  const { owner, ownerExists, holders } = facts;
  if (!owner || !ownerExists || ownerHolds(facts) || isGivenUp(facts)) return [];
  return holders.some(isRelease) ? [describeRelease(owner)] : [];
}

/** One that has stopped wanting the object still counts while it is at work, or out of sight. */
function trackersByMarks({ trackers, holders, droppers }: Facts): string[] {
  const atWork = namesOf(droppers.map(({ party }) => party));
  return trackers
    .filter(({ name, isFromManifest }) => !isFromManifest && !namesOf(holders).includes(name))
    .filter(({ name, isSpent, isInSight }) => !isSpent || !isInSight || atWork.includes(name))
    .map(describeParty);
}

function describeRivalry({ request, facts, tools }: Deleting): string | undefined {
  const { metadata } = request.stored.object;
  const holders = holdersAgainst(facts, 'GitOps');
  // A controller copies the marks of what it works for.
  const strangers = hasController(metadata) ? [] : tools.strangersOn(metadata);
  const [first] = holders;
  const rivals = [
    ...holders.map((holder) => describeParties([holder], first)),
    ...ownerByMarks(facts),
    ...trackersByMarks(facts),
    ...strangers,
  ];
  if (first && rivals.length > 1) return `it is contested by ${summarise(rivals)}`;
  const contents = isContainer(request.ref) && describeHeldContents(facts.contents);
  if (!contents || strangers.length === 0) return undefined;
  return `${summarise(strangers)} has marked it, and it contains ${contents}`;
}

export function unknownSender(situation: Deleting, { possible }: Senders): Refuse | undefined {
  // A GitOps controller that has passed the checks destroys nothing that counts against it.
  if (possible.some(({ side }) => side === 'GitOps')) return undefined;
  const why = describeRivalry(situation);
  if (!why) return undefined;
  const object = describeObject(situation.request.ref);
  const message = `cannot tell who is deleting ${object}, and ${why}`;
  return refuse(
    situation,
    'unknown-sender',
    message,
    'If it is to go for all of them, lift the guard',
  );
}
