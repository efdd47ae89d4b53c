/** Turns a decision or a finding into one result of a report. */
import type { Verdict } from '../../model/decision';
import type { Finding } from '../../model/finding';
import { GUARD } from '../../model/names';
import { apiVersionOf, type ObjectRef } from '../../model/objects';
import { printable, truncate } from '../../util/text';
import { isLoss, isOverride } from '../entry';
import type { StoredDecision } from '../stored-decision';
import { digestOf, type Result, timestampOf } from './report';

const MAX_SENTENCE = 600;
const MAX_NAME = 253;

type Grade = Pick<Result, 'result' | 'severity'>;

const GRADES: Record<Verdict, Grade> = {
  // The request went through, so this is worse than a refusal.
  'would-refuse': { result: 'fail', severity: 'high' },
  refuse: { result: 'fail', severity: 'medium' },
  'would-restore': { result: 'warn', severity: 'medium' },
  restore: { result: 'warn', severity: 'low' },
  warn: { result: 'warn', severity: 'low' },
  allow: { result: 'pass', severity: 'info' },
  retry: { result: 'error', severity: 'low' },
};

function gradeOf(decision: StoredDecision): Grade {
  if (isOverride(decision)) return { result: 'skip', severity: 'medium' };
  // A newer replica may have stored a verdict that this one does not know.
  const grade = GRADES[decision.verdict] ?? GRADES.warn;
  if (!isLoss(decision) || grade.result === 'fail') return grade;
  return { result: 'warn', severity: 'high' };
}

function bounded(text: string, length: number): string {
  return truncate(printable(text), length);
}

/** Leaves out those that have no value. */
function propertiesOf(fields: Record<string, string | null | undefined>): Result['properties'] {
  const properties: Result['properties'] = {};
  for (const [key, value] of Object.entries(fields)) {
    if (value) properties[key] = bounded(value, MAX_NAME);
  }
  return properties;
}

function resourceOf(ref: ObjectRef, apiVersion: string | undefined): Result['resources'][number] {
  const { kind, namespace, name } = ref;
  return { apiVersion, kind, namespace: namespace || undefined, name: bounded(name, MAX_NAME) };
}

/** Tenants read these, so the user's groups stay out. */
export function resultOfDecision(decision: StoredDecision): Result {
  const { id, verdict, operation, mode, user, owner, actor, reason, object, firstSeen } = decision;
  return {
    source: GUARD,
    category: 'Decisions',
    policy: decision.rule,
    rule: verdict,
    ...gradeOf(decision),
    message: bounded(decision.message, MAX_SENTENCE),
    timestamp: timestampOf(Date.parse(decision.lastSeen)),
    resources: [resourceOf(object, apiVersionOf(object))],
    properties: {
      // Policy Reporter tells results apart by this, and otherwise by their changing messages.
      resultID: id,
      count: String(decision.count),
      ...propertiesOf({ operation, mode, user, owner, actor, reason, firstSeen }),
    },
  };
}

export function findingId({ type, object, releases }: Finding): string {
  return `${type}-${digestOf([object, releases])}`;
}

export function resultOfFinding(finding: Finding, now: number): Result {
  const { type, object, releases, fix } = finding;
  // A finding names no version of its object, but the core group has only one.
  const apiVersion = object?.group === '' ? 'v1' : undefined;
  return {
    source: GUARD,
    category: 'Findings',
    policy: type,
    rule: 'finding',
    result: 'fail',
    severity: type === 'rollback-failed' ? 'high' : 'medium',
    message: bounded(finding.message, MAX_SENTENCE),
    timestamp: timestampOf(now),
    resources: object ? [resourceOf(object, apiVersion)] : [],
    properties: {
      resultID: findingId(finding),
      fix: bounded(fix, MAX_SENTENCE),
      ...propertiesOf({ releases: releases.join(', '), group: object?.group }),
    },
  };
}
