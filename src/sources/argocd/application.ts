/**
 * An Application's `status.resources` lists what it wants, and what it tracks but no longer wants.
 * It deletes only while a sync is running, or while it is being deleted itself.
 */
import { isDeepStrictEqual } from 'node:util';
import {
  ANY_GITOPS_USER,
  PLAIN_HOLD,
  type Drop,
  type Inventory,
  type Item,
  type Rollout,
} from '../../model/inventory';
import { isMapping, type KubeObject, objectKey, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import { isOptional, isText } from '../../model/shape';
import {
  commitIn,
  conditionsOfType,
  corruptStatus,
  dropBy,
  entriesOf,
  itemOf,
  type ReadingContext,
  sharingStrings,
} from '../gitops/tool';

const IN_CLUSTER = ['https://kubernetes.default.svc', 'in-cluster'];

/** The warning that another Application tracks an object. It begins with `Kind/name`. */
const SHARED_WARNING = /^(.+) is part of applications /;

const NO_DROPS: Drop[] = [];
/** `requiresPruning` is not always set before a manual sync, and a forced sync deletes anything. */
const POSSIBLE_DROPS = [dropBy(ANY_GITOPS_USER, false)];
const EXPECTED_DROPS = [dropBy(ANY_GITOPS_USER, true)];
const HOOK_DROPS = [{ ...dropBy(ANY_GITOPS_USER, true), forHook: true }];

interface Sourced {
  source?: unknown;
  sources?: unknown;
}

interface Revised {
  revision?: unknown;
  revisions?: unknown;
}

interface Status {
  controllerNamespace?: unknown;
  conditions?: unknown;
  resources?: unknown;
  sync?: Revised & { comparedTo?: Sourced };
  history?: (Revised & Sourced)[];
  operationState?: {
    phase?: string;
    startedAt?: string;
    finishedAt?: string;
    operation?: {
      sync?: Revised & { dryRun?: boolean; resources?: unknown; syncOptions?: unknown };
    };
    syncResult?: Revised & { resources?: unknown };
  };
}

interface Application extends KubeObject {
  spec?: { destination?: { server?: unknown; name?: unknown } };
  /** A sync that was asked for, and has not ended. */
  operation?: unknown;
  status?: Status;
}

interface Resource {
  ref: ObjectRef;
  isUnwanted: boolean;
  isHook: boolean;
}

function withoutSlash(address: string): string {
  return address.replace(/\/+$/, '');
}

export function siteOfApplication(
  { spec }: Application,
  context: ReadingContext,
): string | undefined {
  const [destination] = [spec?.destination?.server, spec?.destination?.name]
    .filter(isText)
    .filter(Boolean);
  const site = withoutSlash(destination ?? '');
  return [...IN_CLUSTER, ...context.localDestinations.map(withoutSlash)].includes(site)
    ? undefined
    : site;
}

/** This is how a tracking id names an Application, inside Argo CD's own namespace or outside it. */
export function nameOfApplication({ metadata, status }: Application): string {
  const { namespace = '', name = '' } = metadata;
  const home = status?.controllerNamespace;
  return isText(home) && home && home !== namespace ? `${namespace}_${name}` : name;
}

function readResource(entry: unknown): Resource {
  const { group, kind, namespace, name, requiresPruning, hook, status } = isMapping(entry)
    ? entry
    : {};
  const hasPlace = isOptional(group, isText) && isOptional(namespace, isText);
  if (!isText(kind) || !hasPlace || !isOptional(name, isText)) {
    throw corruptStatus('its status.resources has an entry that names no object');
  }
  const ref = { group: group ?? '', kind, namespace: namespace ?? '', name: name ?? '' };
  // While an Application cannot render, it marks all that it tracks for pruning, as `Unknown`.
  const isUnwanted = requiresPruning === true && status !== 'Unknown';
  return { ref: ref as ObjectRef, isUnwanted, isHook: hook === true };
}

/** The objects, as `Kind/name`, that the Application lists and knows to be another's. */
function trackedElsewhere({ status }: Application): Set<string> {
  const warnings = conditionsOfType(status?.conditions, 'SharedResourceWarning');
  const names = warnings.map(({ message }) => SHARED_WARNING.exec(String(message))?.[1]);
  return new Set(names.filter(isText));
}

function resourcesOf(application: Application): Resource[] {
  const foreign = trackedElsewhere(application);
  const resources = entriesOf(application.status?.resources, 'status.resources').map(readResource);
  return resources.map((resource) => {
    const { ref, isUnwanted } = resource;
    // Argo CD lists another's object that has a hook's name as one to prune, and not as a hook.
    const hasHooksName = isUnwanted && foreign.has(`${ref.kind}/${ref.name}`);
    return hasHooksName ? { ...resource, isHook: true } : resource;
  });
}

function isSyncing({ status }: Application): boolean {
  const phase = status?.operationState?.phase;
  return phase === 'Running' || phase === 'Terminating';
}

/** A sync that was asked for a branch has its commit only in the result. */
function revisionOf(application: Application): string | undefined {
  if (!isSyncing(application) || application.metadata.deletionTimestamp) return undefined;
  const { operation, syncResult } = application.status?.operationState ?? {};
  return commitIn(syncResult?.revision) ?? commitIn(operation?.sync?.revision);
}

function itemsOf(application: Application, party: Party): Item[] {
  const isLeaving = Boolean(application.metadata.deletionTimestamp);
  const isAtWork = isLeaving || isSyncing(application);
  const compact = sharingStrings();
  return resourcesOf(application).map(({ ref, isUnwanted, isHook }) => {
    const isHeld = !isLeaving && !isUnwanted && !isHook;
    const expected = isHook && !isLeaving ? HOOK_DROPS : EXPECTED_DROPS;
    const drops = isHeld ? POSSIBLE_DROPS : expected;
    return itemOf(
      party,
      compact(ref),
      isHeld ? PLAIN_HOLD : undefined,
      isAtWork ? drops : NO_DROPS,
    );
  });
}

export function inventoryOfApplication(application: Application, party: Party): Inventory {
  return {
    party,
    items: itemsOf(application, party),
    // An Application is an object like any other, which its parent may hold.
    storageHold: undefined,
    blindDrops: NO_DROPS,
    isSyncing: isSyncing(application),
    revision: revisionOf(application),
  };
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

/** An Application lists all that is in Git, synced or not. This tells what it has synced. */
export function rolloutOfApplication(application: Application): Rollout | undefined {
  const status = application.status ?? {};
  const { startedAt, finishedAt } = status.operationState ?? {};
  if (application.operation || isSyncing(application)) return undefined;
  const applied = keysOf(appliedBy(status));
  // The list of resources is as it was before the sync, until the next refresh.
  const pruned = keysOf(refsIn(lastResult(status), 'Pruned'));
  return {
    version: `${application.metadata.uid} ${startedAt} ${finishedAt}`,
    made: (ref) => applied.has(objectKey(ref)) && !pruned.has(objectKey(ref)),
  };
}
