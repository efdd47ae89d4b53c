/** The custom resource in which a decision and its repeats are kept. */
import type { KeyObject } from 'node:crypto';
import { resourcePath } from '../kube/requests';
import { isRefusalInAnyMode } from '../model/decision';
import { GUARD_NAMESPACE, OWN_LABELS, SIGNATURE } from '../model/names';
import { namespaceOf, objectKey, type ObjectMeta, type ObjectRef } from '../model/objects';
import type { PartyName } from '../model/party';
import { shortDigest, truncate } from '../util/text';
import { destroysState, isLoss, isOverride, isPassedDelete, type TrailEntry } from './entry';
import { isSignedBy, signatureOf } from './seals/signing';

export const DECISION_GROUP = 'release-guard.io';
export const DECISION_PLURAL = 'guarddecisions';
export const VERDICT_LABEL = 'release-guard.io/verdict';
export const RULE_LABEL = 'release-guard.io/rule';
/** Set where `destroysState`, so that a sweep can tell from the metadata alone. */
export const STATE_LABEL = 'release-guard.io/destroys-state';
/** A digest of the object's name, set on a delete that passed. By it, a cascade finds its cause. */
export const DELETED_LABEL = 'release-guard.io/deleted';
export const LAST_SEEN = 'release-guard.io/last-seen';

export const API_VERSION = `${DECISION_GROUP}/v1`;
export const RECENT_KEPT = 10;
const WRITERS_KEPT = 20;

// Users choose much of a decision's text, so these bound what one of them costs in etcd.
const MAX_REQUEST_ID = 100;
const MAX_USER = 1000;
const MAX_MESSAGE = 4000;
const MAX_LIST = 50;

export interface Occurrence {
  time: string;
  requestId: string;
}

/** What `release-guard audit -o json` prints. */
export interface StoredDecision extends Omit<TrailEntry, 'requestId'> {
  count: number;
  firstSeen: string;
  lastSeen: string;
  recent: Occurrence[];
}

export interface DecisionResource {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec: StoredDecision;
  /**
   * The last batch from each process, as `process:number`, so that a retried write is not counted
   * twice.
   */
  batches?: string[];
}

/** The occurrences of one decision that are not stored yet. */
export interface Batch {
  entry: TrailEntry;
  count: number;
  firstSeen: number;
  recent: { time: number; requestId: string }[];
}

export function decisionsPath(guardNamespace: string, id?: string): string {
  return resourcePath(API_VERSION, DECISION_PLURAL, guardNamespace, id);
}

/** Where room is short, the lightest decisions are given up first. */
export const WEIGHTS = { routine: 0, override: 1, grave: 2 };

export function weightOf(ruling: { verdict?: string; rule?: string }, isOfState: boolean): number {
  if (isRefusalInAnyMode(ruling) || isOfState || isLoss(ruling)) return WEIGHTS.grave;
  return isOverride(ruling) ? WEIGHTS.override : WEIGHTS.routine;
}

/** The parties that a decision names. */
export function partiesOf({ actor, owner, holders }: StoredDecision): PartyName[] {
  return [...new Set([actor, owner, ...holders].filter((party) => typeof party === 'string'))];
}

export function deletedLabelOf(object: ObjectRef): string {
  return shortDigest(objectKey(object), 32);
}

function latestOccurrences(stored: StoredDecision | undefined, batch: Batch): Occurrence[] {
  const added = batch.recent.map(({ time, requestId }) => ({
    time: new Date(time).toISOString(),
    requestId: truncate(requestId, MAX_REQUEST_ID),
  }));
  return [...(stored?.recent ?? []), ...added]
    .sort((left, right) => left.time.localeCompare(right.time))
    .slice(-RECENT_KEPT);
}

function earliestTime(stored: StoredDecision | undefined, batch: Batch): string {
  const storedTime = Date.parse(stored?.firstSeen ?? '') || Infinity;
  return new Date(Math.min(batch.firstSeen, storedTime)).toISOString();
}

function specWithBatch(stored: StoredDecision | undefined, batch: Batch): StoredDecision {
  const { requestId: _requestId, ...entry } = batch.entry;
  const recent = latestOccurrences(stored, batch);
  return {
    ...entry,
    user: truncate(entry.user, MAX_USER),
    message: truncate(entry.message, MAX_MESSAGE),
    advice: entry.advice && truncate(entry.advice, MAX_MESSAGE),
    holders: entry.holders.slice(0, MAX_LIST),
    restored: entry.restored?.slice(0, MAX_LIST),
    // A repeat adds to the count and the times, and overwrites nothing.
    ...stored,
    count: (stored?.count ?? 0) + batch.count,
    firstSeen: earliestTime(stored, batch),
    lastSeen: recent.at(-1)?.time ?? '',
    recent,
  };
}

/** The batch by itself, as it would be stored if nothing had been before. */
export function decisionOf(batch: Batch): StoredDecision {
  return specWithBatch(undefined, batch);
}

function labelsOf(spec: StoredDecision): Record<string, string> {
  return {
    [GUARD_NAMESPACE]: namespaceOf(spec.object),
    [VERDICT_LABEL]: spec.verdict,
    [RULE_LABEL]: spec.rule,
    ...(destroysState(spec) && { [STATE_LABEL]: 'true' }),
    ...(isPassedDelete(spec) && { [DELETED_LABEL]: deletedLabelOf(spec.object) }),
  };
}

function metadataFor(spec: StoredDecision, stored: ObjectMeta | undefined): ObjectMeta {
  return {
    ...stored,
    name: spec.id,
    labels: { ...stored?.labels, ...OWN_LABELS, ...labelsOf(spec) },
    annotations: { ...stored?.annotations, [LAST_SEEN]: spec.lastSeen },
  };
}

export function signed(resource: DecisionResource, key: KeyObject): DecisionResource {
  const { metadata, spec } = resource;
  const annotations = { ...metadata.annotations, [SIGNATURE]: signatureOf(spec, key) };
  return { ...resource, metadata: { ...metadata, annotations } };
}

/** The metadata counts too, because it decides when the decision is evicted. */
export function isSigned({ metadata, spec }: DecisionResource, key: KeyObject): boolean {
  const { name, labels = {}, annotations = {} } = metadata;
  if (!isSignedBy(key, spec, annotations[SIGNATURE])) return false;
  const hasLabels = Object.entries(labelsOf(spec)).every(
    ([label, value]) => labels[label] === value,
  );
  return hasLabels && name === spec.id && annotations[LAST_SEEN] === spec.lastSeen;
}

/** Returns the resource to write, which adds the batch to whatever is stored. */
export function withBatch(
  stored: DecisionResource | undefined,
  batch: Batch,
  writer: string,
  batchId: string,
): DecisionResource {
  const spec = specWithBatch(stored?.spec, batch);
  const othersBatches = (stored?.batches ?? []).filter((id) => !id.startsWith(`${writer}:`));
  return {
    apiVersion: API_VERSION,
    kind: 'GuardDecision',
    metadata: metadataFor(spec, stored?.metadata),
    spec,
    batches: [...othersBatches, batchId].slice(-WRITERS_KEPT),
  };
}

const NEVER = new Date(0).toISOString();

/** For a dry run. It has no more than the definition requires. */
export const PROBE_DECISION = {
  apiVersion: API_VERSION,
  kind: 'GuardDecision',
  metadata: { name: 'probe', labels: OWN_LABELS },
  spec: {
    ...{ schema: 1, id: '', operation: '', rule: '', verdict: '', user: '', message: '' },
    object: { group: '', kind: '', namespace: '', name: '' },
    holders: [],
    count: 0,
    firstSeen: NEVER,
    lastSeen: NEVER,
  },
};
