/** A change of owner is never undone silently: a controller with a standing claim would loop on that. */
import { DISOWNED_FROM } from '../../model/names';
import { describeObject } from '../../model/objects';
import { ownerOf } from '../../sources/helm/marks';
import type { Allow, Refuse } from '../../model/decision';
import { overrideCommand } from '../override';
import { ownerHolds, type Write } from './write';

export function judgeTransfer(write: Write): Allow | Refuse | undefined {
  const {
    request: { ref },
    owner,
    after,
    policy,
    now,
  } = write;
  const newOwner = ownerOf(after);
  const isDisowned = !newOwner && after.annotations?.[DISOWNED_FROM] === owner;
  if (!owner || newOwner === owner || (!newOwner && !isDisowned)) return undefined;
  const route = `from release ${owner} ${newOwner ? `to release ${newOwner}` : 'out of Helm'}`;
  const parties = { rule: 'transfer', owner, actor: newOwner } as const;
  if (!ownerHolds(write))
    return {
      ...parties,
      action: 'allow',
      notice: 'recorded',
      message: `${describeObject(ref)} moved ${route}`,
    };
  if (policy.transfers === 'deny') {
    const message = `${describeObject(ref)} may not move ${route} while ${owner} holds it`;
    return {
      ...parties,
      action: 'refuse',
      code: 403,
      message,
      advice: 'The policy denies transfers',
      command: overrideCommand(ref, now),
    };
  }
  const advice = `Drop it from ${owner}, or its next upgrade takes it back`;
  return {
    ...parties,
    action: 'allow',
    notice: 'warned',
    message: `${describeObject(ref)} moved ${route}`,
    advice,
  };
}
