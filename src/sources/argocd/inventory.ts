/**
 * An Application's `status.resources` lists what it wants, and what it tracks but no longer wants.
 * It deletes only while a sync is running, or while it is being deleted itself.
 */
import {
  ANY_GITOPS_USER,
  type Drop,
  type Inventory,
  type Item,
  PLAIN_HOLD,
} from '../../model/inventory';
import { isMapping, type KubeObject, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import { isOptional, isText } from '../../model/shape';
import {
  commitIn,
  corruptStatus,
  dropBy,
  entriesOf,
  itemOf,
  type ReadingContext,
  sharingStrings,
} from '../gitops/tool';

const IN_CLUSTER = ['https://kubernetes.default.svc', 'in-cluster'];

const NO_DROPS: Drop[] = [];
/** `requiresPruning` is not always set before a manual sync, and a forced sync deletes anything. */
const POSSIBLE_DROPS = [dropBy(ANY_GITOPS_USER, false)];
const EXPECTED_DROPS = [dropBy(ANY_GITOPS_USER, true)];
const HOOK_DROPS = [{ ...dropBy(ANY_GITOPS_USER, true), forHook: true }];

interface Application extends KubeObject {
  spec?: { destination?: { server?: unknown; name?: unknown } };
  status?: {
    controllerNamespace?: unknown;
    resources?: unknown;
    operationState?: {
      phase?: unknown;
      operation?: { sync?: { revision?: unknown } };
      syncResult?: { revision?: unknown };
    };
  };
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
  const resources = entriesOf(application.status?.resources, 'status.resources').map(readResource);
  return resources.map(({ ref, isUnwanted, isHook }) => {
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
