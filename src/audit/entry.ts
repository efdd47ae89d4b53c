import { createHash } from 'node:crypto';
import { objectKey, type ObjectRef } from '../model/objects';
import { DAY } from '../util/time';
import type { Mode } from '../policy/policy';
import type { Rule } from '../model/decision';

export const VERDICTS = [
  'allow',
  'warn',
  'restore',
  'refuse',
  'would-restore',
  'would-refuse',
  'retry',
] as const;
export type Verdict = (typeof VERDICTS)[number];

export const SCHEMA_VERSION = 1;

/** One decision, as every sink receives it. docs/audit.md is its reference: add fields, never change them. */
export interface AuditEntry {
  schema: typeof SCHEMA_VERSION;
  /** Present when the decision joins the audit trail. */
  id: string | undefined;
  requestId: string;
  operation: 'DELETE' | 'UPDATE';
  rule: Rule;
  verdict: Verdict;
  mode: Mode;
  object: ObjectRef & { version: string; uid: string | undefined };
  owner: string | null;
  actor: string | null;
  holders: string[];
  user: string;
  code: number | undefined;
  restored: string[] | undefined;
  reason: string | undefined;
  message: string;
}

export type TrailEntry = AuditEntry & { id: string };

export function isOnTrail(entry: AuditEntry): entry is TrailEntry {
  return entry.id !== undefined;
}

/** Repeats within a UTC day get the same id from every replica, so they fold into one record with no leader. */
export function decisionId(
  { operation, rule, verdict, object, owner, actor, user, reason, restored }: AuditEntry,
  now: number,
): string {
  const identity = JSON.stringify([
    Math.floor(now / DAY),
    operation,
    rule,
    verdict,
    objectKey(object),
    owner,
    actor,
    user,
    reason,
    restored,
  ]);
  return `rg-${createHash('sha256').update(identity).digest('hex').slice(0, 16)}`;
}
