/** An annotation with a time, at most a day ahead, lifts the guard for one object until then. */
import { REASON, UNGUARDED_UNTIL } from '../model/names';
import { describeObject, kubectlTarget, type ObjectMeta, type ObjectRef } from '../model/objects';
import { truncate } from '../util/text';
import { DAY, formatTime, HOUR, parseTime } from '../util/time';
import { ownerOf } from '../sources/helm/marks';
import type { Allow } from '../model/decision';
import type { Situation, UpdateRequest } from '../model/request';

export const MAX_OVERRIDE = DAY;
const MAX_REASON_LENGTH = 500;

export interface Override {
  until: number;
  reason: string | undefined;
}

function reasonIn({ annotations }: ObjectMeta): string | undefined {
  return annotations?.[REASON] && truncate(annotations[REASON], MAX_REASON_LENGTH);
}

function readOverride(metadata: ObjectMeta, now: number): Override | { flaw: string } | undefined {
  const text = metadata.annotations?.[UNGUARDED_UNTIL];
  if (text === undefined) return undefined;
  const until = parseTime(text.trim());
  if (until === undefined) return { flaw: `is not a time such as ${formatTime(now + HOUR)}` };
  if (until > now + MAX_OVERRIDE) return { flaw: 'is more than 24 hours ahead' };
  return until > now ? { until, reason: reasonIn(metadata) } : { flaw: 'has passed' };
}

export function activeOverride(metadata: ObjectMeta, now: number): Override | undefined {
  const override = readOverride(metadata, now);
  return override && 'until' in override ? override : undefined;
}

export function overrideCommand(ref: ObjectRef, now: number): string {
  return `kubectl annotate ${kubectlTarget(ref)} --overwrite ${UNGUARDED_UNTIL}=${formatTime(now + HOUR)} ${REASON}='say why'`;
}

export function overrideUsed(
  ref: ObjectRef,
  metadata: ObjectMeta,
  { until, reason }: Override,
): Allow {
  const message = `${describeObject(ref)} is unguarded until ${formatTime(until)}`;
  return {
    action: 'allow',
    notice: 'recorded',
    rule: 'override',
    message,
    reason,
    owner: ownerOf(metadata),
  };
}

/** Setting an override is recorded; one that will not work also gets a warning that says why. */
export function overrideSet({
  request: { ref, object, oldObject },
  now,
}: Situation<UpdateRequest>): Allow | undefined {
  const override = readOverride(object.metadata, now);
  if (
    !override ||
    object.metadata.annotations?.[UNGUARDED_UNTIL] ===
      oldObject.metadata.annotations?.[UNGUARDED_UNTIL]
  )
    return undefined;
  if ('until' in override)
    return { ...overrideUsed(ref, oldObject.metadata, override), rule: 'override-set' };
  const message = `the override on ${describeObject(ref)} has no effect: its time ${override.flaw}`;
  return {
    action: 'allow',
    notice: 'warned',
    rule: 'override-set',
    message,
    reason: reasonIn(object.metadata),
    owner: ownerOf(oldObject.metadata),
  };
}
