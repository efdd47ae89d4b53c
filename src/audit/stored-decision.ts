/** The custom resource in which a decision and its repeats are kept. */
import { GUARD_NAMESPACE, OWN_LABELS } from '../model/names';
import { namespaceOf, type ObjectMeta } from '../model/objects';
import { truncate } from '../util/text';
import { resourcePath } from '../kube/requests';
import { isLoss, isOverride, type TrailEntry } from './entry';

export const DECISION_GROUP = 'release-guard.io';
export const DECISION_PLURAL = 'guarddecisions';
export const VERDICT_LABEL = 'release-guard.io/verdict';
export const RULE_LABEL = 'release-guard.io/rule';
export const LAST_SEEN = 'release-guard.io/last-seen';

const API_VERSION = `${DECISION_GROUP}/v1`;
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

/** Refusals, overrides and losses of state are the evidence that is given up last. */
export function isEvidence(verdict: string | undefined, rule: string | undefined): boolean {
  const isRefusal = verdict === 'refuse' || verdict === 'would-refuse';
  return isRefusal || isLoss({ rule, verdict }) || isOverride({ rule });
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
    holders: entry.holders.slice(0, MAX_LIST),
    restored: entry.restored?.slice(0, MAX_LIST),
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

function metadataFor(spec: StoredDecision, stored: ObjectMeta | undefined): ObjectMeta {
  return {
    ...stored,
    name: spec.id,
    labels: {
      ...stored?.labels,
      ...OWN_LABELS,
      [GUARD_NAMESPACE]: namespaceOf(spec.object),
      [VERDICT_LABEL]: spec.verdict,
      [RULE_LABEL]: spec.rule,
    },
    annotations: { ...stored?.annotations, [LAST_SEEN]: spec.lastSeen },
  };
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
