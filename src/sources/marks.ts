import { entriesManaging, type KeyField, sectionOf, valueOf } from '../model/managed-fields';
import type { MarkedObject } from '../model/marks';
import { DISOWNED_FROM } from '../model/names';
import type { KubeObject, ObjectMeta, ObjectRef } from '../model/objects';
import type { PartyRef } from '../model/party';
import { gather } from '../util/groups';
import { isRecordStorage } from './helm/format/record';
import { isHelmHook, isKept, mayBeHelm, ownerFieldsOf, ownerOf, toolFieldsOf } from './helm/marks';
import { GITOPS_TOOLS } from './tools';

export const TRACKING_FIELDS = GITOPS_TOOLS.flatMap((tool) => tool.trackingFields);
const GITOPS_MANAGERS = GITOPS_TOOLS.map((tool) => tool.manager);

/** The GitOps parties that tracking marks name. Given `ref`, only marks valid for that object. */
export function trackersOf(metadata: ObjectMeta, ref?: ObjectRef): PartyRef[] {
  return gather(GITOPS_TOOLS, (tool) => {
    const name = tool.trackerOf(metadata, ref);
    return name === undefined ? undefined : [{ name: tool.prefix + name, tool }];
  });
}

function trackingFieldsOf(metadata: ObjectMeta): KeyField[] {
  return TRACKING_FIELDS.filter((field) => valueOf(metadata, field) !== undefined);
}

/** The manager's name finds a tool that leaves no marks, as Argo CD leaves none on a CRD. */
function lastSyncOf(metadata: ObjectMeta): number | undefined {
  const entries = metadata.managedFields ?? [];
  const byName = entries.filter(({ manager = '' }) => GITOPS_MANAGERS.includes(manager));
  const byMarks = gather(trackingFieldsOf(metadata), (field) => entriesManaging(metadata, field));
  // A chart may write such marks itself, and Helm's writes are no syncs.
  const others = byMarks.filter(({ manager = '' }) => !mayBeHelm(manager));
  const times = [...byName, ...others].map(({ time }) => Date.parse(time ?? '') || 0);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * Helm and Argo CD both annotate what they create, and whoever makes that map stays its manager.
 * A server-side apply leaves no such trace, but its time is the object's own until the next.
 */
function isMadeByGitOps({ managedFields, creationTimestamp }: ObjectMeta): boolean {
  const entries = managedFields?.filter(({ manager = '' }) => GITOPS_MANAGERS.includes(manager));
  return (entries ?? []).some(
    (entry) => sectionOf(entry, 'annotations')?.['.'] || entry.time === creationTimestamp,
  );
}

/** Reads every tool's marks on an object, so that the ledger and the rules need know none. */
export function withMarks(ref: ObjectRef, object: KubeObject): MarkedObject {
  const { metadata } = object;
  const marks = {
    owner: ownerOf(metadata),
    ownerFields: ownerFieldsOf(metadata),
    toolFields: toolFieldsOf(metadata),
    trackers: trackersOf(metadata, ref),
    trackingFields: trackingFieldsOf(metadata),
    syncedAt: lastSyncOf(metadata),
    isMadeByGitOps: isMadeByGitOps(metadata),
    isReplacedBySync: GITOPS_TOOLS.some((tool) => tool.isReplacedBySync?.(metadata)),
    isHook: isHelmHook(metadata) || GITOPS_TOOLS.some((tool) => tool.isHook?.(metadata)),
    isKept: isKept(metadata),
    isRecord: isRecordStorage(ref),
  };
  return { ref, object, marks };
}

/** Whether people have told some tool to leave the object in place. */
export function isKeptOnPurpose(metadata: ObjectMeta): boolean {
  if (isKept(metadata) || metadata.annotations?.[DISOWNED_FROM] !== undefined) return true;
  return GITOPS_TOOLS.some((tool) => tool.isKept(metadata));
}
