/** An Application lists all that is in Git, synced or not. This tells what it has synced. */
import { isDeepStrictEqual } from 'node:util';
import { isMapping, type KubeObject, objectKey, type ObjectRef } from '../../model/objects';
import type { Rollout } from '../../model/rollout';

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
    operation?: { sync?: { dryRun?: boolean } };
    syncResult?: { resources?: unknown };
  };
}

interface Application extends KubeObject {
  /** A sync that was asked for, and has not ended. */
  operation?: unknown;
  status?: Status;
}

function syncedIn(entries: unknown): string[] {
  const all = Array.isArray(entries) ? entries.filter(isMapping) : [];
  const synced = all.filter(({ status }) => status === 'Synced');
  return synced.map((entry) => objectKey({ group: '', namespace: '', ...entry } as ObjectRef));
}

/** Argo CD adds to the history only after a sync of everything has succeeded. */
function hasSyncedAllItLists({ sync, history }: Status): boolean {
  const last = Array.isArray(history) ? history.at(-1) : undefined;
  if (!last || !sync?.comparedTo) return false;
  const { comparedTo } = sync;
  return last.sources
    ? isDeepStrictEqual([last.revisions, last.sources], [sync.revisions, comparedTo.sources])
    : isDeepStrictEqual([last.revision, last.source], [sync.revision, comparedTo.source]);
}

function lastSynced({ operationState }: Status): string[] {
  const isDryRun = operationState?.operation?.sync?.dryRun;
  return isDryRun ? [] : syncedIn(operationState?.syncResult?.resources);
}

export function rolloutOfApplication(application: Application): Rollout | undefined {
  const status = application.status ?? {};
  const { phase, startedAt, finishedAt } = status.operationState ?? {};
  if (application.operation || phase === 'Running' || phase === 'Terminating') return undefined;
  const hasSyncedAll = hasSyncedAllItLists(status);
  const synced = new Set([...syncedIn(status.resources), ...lastSynced(status)]);
  // A sync's result gives a cluster-scoped object the destination's namespace.
  const anywhere = new Set([...synced].map((key) => key.replace(/\/[^/]*\//, '//')));
  return {
    version: `${application.metadata.uid} ${startedAt} ${finishedAt}`,
    made: (ref) => hasSyncedAll || (ref.namespace ? synced : anywhere).has(objectKey(ref)),
  };
}
