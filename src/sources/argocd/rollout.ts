/** An Application lists all that is in Git, synced or not. This tells what it has synced. */
import { isDeepStrictEqual } from 'node:util';
import type { Rollout } from '../../model/inventory';
import { isMapping, type KubeObject, objectKey, type ObjectRef } from '../../model/objects';

interface Sourced {
  source?: unknown;
  sources?: unknown;
}

interface Revised {
  revision?: unknown;
  revisions?: unknown;
}

interface Status {
  resources?: unknown;
  sync?: Revised & { comparedTo?: Sourced };
  history?: (Revised & Sourced)[];
  operationState?: {
    phase?: string;
    startedAt?: string;
    finishedAt?: string;
    operation?: { sync?: { dryRun?: boolean; resources?: unknown; syncOptions?: unknown } };
    syncResult?: { resources?: unknown };
  };
}

interface Application extends KubeObject {
  /** A sync that was asked for, and has not ended. */
  operation?: unknown;
  status?: Status;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** An entry with `generateName` has no name, and one that is annotated `hook: Skip` no status. */
function refsIn(entries: unknown, ...statuses: string[]): ObjectRef[] {
  return listOf(entries)
    .filter(isMapping)
    .filter(({ name, status }) => name && statuses.some((wanted) => wanted === status))
    .map((entry) => ({ group: '', namespace: '', ...entry }) as ObjectRef);
}

/** A sync's result gives a cluster-scoped object the destination's namespace. */
function keysOf(refs: ObjectRef[]): Set<string> {
  return new Set(refs.flatMap((ref) => [objectKey(ref), objectKey({ ...ref, namespace: '' })]));
}

/** Argo CD adds to the history only after a sync of everything has succeeded. */
function isAtSyncedRevision({ sync, history }: Status): boolean {
  const last = Array.isArray(history) ? history.at(-1) : undefined;
  if (!last || !sync?.comparedTo) return false;
  const { comparedTo } = sync;
  return last.sources
    ? isDeepStrictEqual([last.revisions, last.sources], [sync.revisions, comparedTo.sources])
    : isDeepStrictEqual([last.revision, last.source], [sync.revision, comparedTo.source]);
}

/** Whether the last sync's result names everything that the Application has applied. */
function hasWholeResult({ operationState }: Status): boolean {
  const sync = operationState?.operation?.sync;
  if (!sync || sync.dryRun || operationState.phase !== 'Succeeded') return false;
  const skipsSynced = listOf(sync.syncOptions).includes('ApplyOutOfSyncOnly=true');
  return !skipsSynced && listOf(sync.resources).length === 0;
}

function lastResult({ operationState }: Status): unknown {
  const isDryRun = operationState?.operation?.sync?.dryRun;
  return isDryRun ? [] : operationState?.syncResult?.resources;
}

/**
 * A revision can come to list other objects, as after a change of destination. So the history
 * vouches for the whole list only when the last result cannot.
 */
function appliedBy(status: Status): ObjectRef[] {
  const goesByHistory = !hasWholeResult(status) && isAtSyncedRevision(status);
  const statuses = goesByHistory ? ['Synced', 'OutOfSync'] : ['Synced'];
  return [...refsIn(status.resources, ...statuses), ...refsIn(lastResult(status), 'Synced')];
}

export function rolloutOfApplication(application: Application): Rollout | undefined {
  const status = application.status ?? {};
  const { phase, startedAt, finishedAt } = status.operationState ?? {};
  if (application.operation || phase === 'Running' || phase === 'Terminating') return undefined;
  const applied = keysOf(appliedBy(status));
  // The list of resources is as it was before the sync, until the next refresh.
  const pruned = keysOf(refsIn(lastResult(status), 'Pruned'));
  return {
    version: `${application.metadata.uid} ${startedAt} ${finishedAt}`,
    made: (ref) => applied.has(objectKey(ref)) && !pruned.has(objectKey(ref)),
  };
}
