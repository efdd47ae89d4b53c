/**
 * An annotation with a time lifts the guard for one object until then. The time may be at most a
 * day after the annotation was set.
 */
import type { Allow } from '../model/decision';
import { entriesManaging, type KeyField, valueOf } from '../model/managed-fields';
import { GUARD, REASON, UNGUARDED_UNTIL } from '../model/names';
import { describeObject, kubectlTarget, type ObjectMeta, type ObjectRef } from '../model/objects';
import { truncate } from '../util/text';
import { DAY, formatTime, HOUR, MINUTE, parseTime } from '../util/time';
import type { Situation, Updating } from './judgement';

export const MAX_OVERRIDE = DAY;
/** The API server notes times in whole seconds, and by a clock of its own. */
const CLOCK_SLACK = MINUTE;
const MAX_REASON_LENGTH = 500;
const UNTIL_FIELD: KeyField = { section: 'annotations', key: UNGUARDED_UNTIL };

export interface Override {
  until: number;
  reason: string | undefined;
}

type Flaw = 'no-time' | 'too-far' | 'passed';

function reasonIn({ annotations }: ObjectMeta): string | undefined {
  return annotations?.[REASON] && truncate(annotations[REASON], MAX_REASON_LENGTH);
}

/** The annotation is at least as old as the last write of each manager that set it. */
function latestSettingTime(metadata: ObjectMeta, now: number): number {
  const writes = entriesManaging(metadata, UNTIL_FIELD).map(({ time }) => Date.parse(time ?? ''));
  return Math.min(now, ...writes.filter(Number.isFinite).map((time) => time + CLOCK_SLACK));
}

function readOverride(metadata: ObjectMeta, now: number): Override | Flaw | undefined {
  const text = valueOf(metadata, UNTIL_FIELD);
  if (text === undefined) return undefined;
  const until = parseTime(text.trim());
  if (until === undefined) return 'no-time';
  if (until <= now) return 'passed';
  if (until > latestSettingTime(metadata, now) + MAX_OVERRIDE) return 'too-far';
  return { until, reason: reasonIn(metadata) };
}

export function activeOverride(metadata: ObjectMeta, now: number): Override | undefined {
  const override = readOverride(metadata, now);
  return typeof override === 'object' ? override : undefined;
}

function isUnchanged({ request: { stored, written } }: Updating): boolean {
  const before = valueOf(stored.object.metadata, UNTIL_FIELD);
  return before === valueOf(written.object.metadata, UNTIL_FIELD);
}

/** A write that carries an annotation along does not set it anew, though it renews its time. */
function overrideAfterWrite(situation: Updating): Override | Flaw | undefined {
  const { stored, written } = situation.request;
  const source = isUnchanged(situation) ? stored : written;
  return readOverride(source.object.metadata, situation.now);
}

/** An override covers the write that sets it, and the write that removes it. */
export function overrideDuringWrite(situation: Updating): Override | undefined {
  const afterwards = overrideAfterWrite(situation);
  if (typeof afterwards === 'object') return afterwards;
  return activeOverride(situation.request.stored.object.metadata, situation.now);
}

/** Flux takes over the fields of kubectl's own managers, and its next apply removes them. */
export function setOverrideCommand(ref: ObjectRef, now: number): string {
  const annotations = `${UNGUARDED_UNTIL}=${formatTime(now + HOUR)} ${REASON}='say why'`;
  const flags = `--overwrite --field-manager=${GUARD}`;
  return `kubectl annotate ${kubectlTarget(ref)} ${flags} ${annotations}`;
}

export function endOverrideCommand(...refs: ObjectRef[]): string {
  return `kubectl annotate ${kubectlTarget(...refs)} ${UNGUARDED_UNTIL}- ${REASON}-`;
}

export function describeOverride(ref: ObjectRef, until: number): string {
  return `${describeObject(ref)} is unguarded until ${formatTime(until)}`;
}

export function overrideUsed({ request, facts }: Situation, { until, reason }: Override): Allow {
  return {
    action: 'allow',
    notice: 'stored',
    rule: 'override',
    message: describeOverride(request.ref, until),
    reason,
    owner: facts.owner,
    freshness: 'any',
  };
}

function uselessOverride({ request, facts, now }: Updating, flaw: Flaw): Allow {
  const cause = {
    'no-time': `is not a time such as ${formatTime(now + HOUR)}`,
    'too-far': 'is more than 24 hours ahead',
    passed: 'has passed',
  }[flaw];
  return {
    action: 'allow',
    notice: 'warned',
    rule: 'override-set',
    message: `the override on ${describeObject(request.ref)} has no effect: its time ${cause}`,
    reason: reasonIn(request.written.object.metadata),
    owner: facts.owner,
    freshness: 'any',
    // A later write can make the annotation look newer than it is, which would arm it.
    erase: flaw === 'too-far' ? [UNTIL_FIELD] : undefined,
  };
}

/** Setting an override joins the audit trail. One that will not work also gets a warning. */
export function judgeOverrideSetting(situation: Updating): Allow | undefined {
  const override = overrideAfterWrite(situation);
  if (override === 'too-far') return uselessOverride(situation, override);
  if (override === undefined || isUnchanged(situation)) return undefined;
  if (typeof override === 'string') return uselessOverride(situation, override);
  return { ...overrideUsed(situation, override), rule: 'override-set' };
}
