import type { Decision, Rule, Verdict } from '../model/decision';
import { describeField } from '../model/managed-fields';
import { isClaim, isContainer, isVolume, type ObjectRef, volumeOf } from '../model/objects';
import { namesOf } from '../model/party';
import type { Mode } from '../policy/policy';
import type { Judgement, Outcome, Situation } from '../rules/judgement';
import { cascadeOf } from '../rules/scope';
import { shortDigest, truncate } from '../util/text';
import { DAY } from '../util/time';

const SCHEMA_VERSION = 1;
/** A CRD can have thousands of instances, and an entry is one line of the log. */
const MAX_CONTENTS = 100;
/** A directory can put a user into hundreds of groups, and each stored decision has a copy. */
const MAX_GROUPS = 100;
const MAX_GROUP_LENGTH = 256;
const MAX_GROUPS_LENGTH = 2000;

export interface Cause {
  object: ObjectRef;
  /** That delete came after this time, at which the claim was made. */
  after: string;
  /** Who sent it. Only a stored decision has this, and only if that delete is on the trail. */
  user?: string;
}

/**
 * One decision, as every sink receives it. docs/audit.md is its reference. Users depend on each
 * field, so fields may be added and never changed.
 */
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
  /** Only on the trail, and absent from what an earlier release stored. */
  groups?: string[];
  /** How many more groups the user has, if not all of them fit. */
  groupsOmitted?: number;
  code: number | undefined;
  restored: string[] | undefined;
  /** In the delete of a PersistentVolumeClaim, the volume that it is bound to. */
  volume: string | undefined;
  /** The state that goes, or would go, along with a Namespace or CRD. */
  contents: string[] | undefined;
  /** Where a controller deletes a claim in a cascade, the delete that set it off. */
  cause?: Cause;
  /** The Git revision that the actor is syncing, if its status tells. */
  revision?: string;
  reason: string | undefined;
  message: string;
  /** For a refusal, what its two lines had no room for. */
  advice?: string;
}

export type TrailEntry = AuditEntry & { id: string };

export function isOnTrail(entry: AuditEntry): entry is TrailEntry {
  return entry.id !== undefined;
}

type Ruling = { rule?: string; verdict?: string };

/** An override was set, or a request passed under one. */
export function isOverride({ rule }: Ruling): boolean {
  return rule === 'override' || rule === 'override-set';
}

/** A deployer deleted its own state and the guard let it, or a claim went without its grace. */
export function isLoss({ rule, verdict }: Ruling): boolean {
  if (rule === 'no-grace') return verdict !== 'retry';
  return rule === 'protected' && verdict !== 'refuse';
}

/** With any other verdict the object stayed. */
export function isPassedDelete({
  operation,
  verdict,
}: Pick<AuditEntry, 'operation' | 'verdict'>): boolean {
  return operation === 'DELETE' && ['allow', 'warn', 'would-refuse'].includes(verdict);
}

/** Whoever deleted it, and under whichever rule, data may have gone with it. */
export function destroysState(
  entry: Pick<AuditEntry, 'operation' | 'verdict' | 'object'>,
): boolean {
  const { object } = entry;
  return isPassedDelete(entry) && (isClaim(object) || isVolume(object) || isContainer(object));
}

function boundedGroups(all: string[]): Pick<AuditEntry, 'groups' | 'groupsOmitted'> {
  const groups: string[] = [];
  let length = 0;
  for (const group of all.slice(0, MAX_GROUPS)) {
    const name = truncate(group, MAX_GROUP_LENGTH);
    length += name.length;
    if (length > MAX_GROUPS_LENGTH) break;
    groups.push(name);
  }
  return { groups, groupsOmitted: all.length - groups.length || undefined };
}

/**
 * Every replica gives repeats within a UTC day the same id, so they fold with no leader. Only the
 * message may differ between them, since it can tell how long ago something was.
 */
function decisionId(entry: AuditEntry, now: number): string {
  const facts = { ...entry, requestId: undefined, message: undefined };
  const identity = JSON.stringify([Math.floor(now / DAY), facts]);
  return `rg-${shortDigest(identity, 16)}`;
}

function originOf(
  { request, facts }: Situation,
  { actor }: Decision,
): Pick<AuditEntry, 'cause' | 'revision'> {
  if (request.operation !== 'DELETE') return {};
  const object = cascadeOf(request);
  const after = request.stored.object.metadata.creationTimestamp ?? '';
  const revision = facts.droppers.find(({ party }) => party.name === actor)?.revision;
  return { cause: object && { object, after }, revision };
}

export function adviceOf({ advice, remedy, hint, caveat }: Decision, mode: Mode): string {
  const wayOn = remedy ? `${advice}: ${remedy}` : advice && `${advice}.`;
  // The deployer stumbles only where the guard has really stepped in.
  return [wayOn, hint, mode === 'enforce' && caveat].filter(Boolean).join('\n');
}

function joinsTrail(decision: Decision): boolean {
  if (decision.action !== 'allow') return true;
  return decision.notice === 'stored' || decision.notice === 'warned';
}

export function entryOf({ situation, mode }: Judgement, outcome: Outcome): AuditEntry {
  const { request, facts, now } = situation;
  const { decision, verdict, code } = outcome;
  const { group, kind, namespace, name } = request.ref;
  const { object } = request.stored;
  const { uid } = object.metadata;
  const entry: AuditEntry = {
    schema: SCHEMA_VERSION,
    id: undefined,
    requestId: request.id,
    operation: request.operation,
    rule: decision.rule,
    verdict,
    mode,
    object: { group, version: request.version, kind, namespace, name, uid },
    owner: decision.owner ?? null,
    actor: decision.actor ?? null,
    holders: namesOf(facts.holders),
    user: request.user,
    code,
    restored: decision.action === 'restore' ? decision.fields.map(describeField) : undefined,
    volume: request.operation === 'DELETE' ? volumeOf(request.ref, object) : undefined,
    contents: decision.contents?.slice(0, MAX_CONTENTS),
    reason: decision.reason,
    message: decision.message,
  };
  if (!joinsTrail(decision) || request.dryRun) return entry;
  Object.assign(entry, boundedGroups(request.groups), originOf(situation, decision));
  entry.id = decisionId(entry, now);
  if (decision.action === 'refuse') entry.advice = adviceOf(decision, mode);
  return entry;
}
