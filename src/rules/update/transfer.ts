/**
 * A change of owner is reported, or refused if the policy says so. It is never undone silently: a
 * controller with a standing wish for the object would loop on that.
 */
import { ownerHolds, surrendersIn } from '../../model/facts';
import type { Allow, Refuse } from '../../model/decision';
import { DISOWNED_FROM } from '../../model/names';
import { describeObject } from '../../model/objects';
import { describeRelease } from '../../model/party';
import { setOverrideCommand } from '../override';
import type { Write } from './write';

function changesOwner({ request, facts, after }: Write): boolean {
  const newOwner = request.written.marks.owner;
  if (newOwner) return newOwner !== facts.owner;
  return after.annotations?.[DISOWNED_FROM] === facts.owner;
}

export function judgeTransfer(write: Write): Allow | Refuse | undefined {
  const { request, facts, policy, now } = write;
  const { owner } = facts;
  if (!owner || !changesOwner(write)) return undefined;
  const newOwner = request.written.marks.owner;
  const object = describeObject(request.ref);
  const destination = newOwner ? `to ${describeRelease(newOwner)}` : 'out of Helm';
  const route = `from ${describeRelease(owner)} ${destination}`;
  const transfer = {
    rule: 'transfer',
    owner,
    actor: newOwner,
    message: `${object} moved ${route}`,
    freshness: 'fresh',
    // Should the object return to an owner that gave it up, that is a new hold.
    voidNotes: surrendersIn(facts),
  } satisfies Partial<Allow>;

  if (!ownerHolds(facts)) return { ...transfer, action: 'allow', notice: 'stored' };
  if (policy.transfers === 'allow') {
    const advice = `Drop it from ${owner}, or its next upgrade takes it back`;
    return { ...transfer, action: 'allow', notice: 'warned', advice };
  }
  return {
    ...transfer,
    action: 'refuse',
    code: 403,
    message: `${object} may not move ${route} while ${owner} holds it`,
    advice: 'The policy denies transfers',
    command: setOverrideCommand(request.ref, now),
  };
}
