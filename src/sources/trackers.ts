import { entriesManaging, type KeyField, sectionOf, valueOf } from '../model/managed-fields';
import type { ObjectMeta, ObjectRef } from '../model/objects';
import { GITOPS_MANAGERS } from '../model/names';
import type { PartyName } from '../model/party';
import { gather } from '../util/groups';
import { ARGO_TRACKING_ID, trackingApplication } from './argocd/marks';
import { FLUX_NAME, FLUX_NAMESPACE, trackingKustomization } from './flux/marks';

const TRACKING_FIELDS: KeyField[] = [
  { section: 'annotations', key: ARGO_TRACKING_ID },
  { section: 'labels', key: FLUX_NAME },
  { section: 'labels', key: FLUX_NAMESPACE },
];

/** The GitOps parties that tracking marks name. Given `ref`, only marks valid for that object. */
export function trackersOf(metadata: ObjectMeta, ref?: ObjectRef): PartyName[] {
  const trackers = [trackingApplication(metadata, ref), trackingKustomization(metadata)];
  return trackers.filter((tracker) => tracker !== undefined);
}

export function trackingFieldsOf(metadata: ObjectMeta): KeyField[] {
  return TRACKING_FIELDS.filter((field) => valueOf(metadata, field) !== undefined);
}

/** The manager's name finds a tool that leaves no marks, as Argo CD leaves none on a CRD. */
export function lastSyncOf(metadata: ObjectMeta): number | undefined {
  const entries = metadata.managedFields ?? [];
  const byName = entries.filter(({ manager = '' }) => GITOPS_MANAGERS.includes(manager));
  const byMarks = gather(trackingFieldsOf(metadata), (field) => entriesManaging(metadata, field));
  // A chart may write such marks itself, and Helm's writes are no syncs.
  const others = byMarks.filter(({ manager = '' }) => !/helm/i.test(manager));
  const times = [...byName, ...others].map(({ time }) => Date.parse(time ?? '') || 0);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * Helm and Argo CD both annotate what they create, and whoever makes that map stays its manager.
 * A server-side apply leaves no such trace, but its time is the object's own until the next.
 */
export function isMadeByGitOps({ managedFields, creationTimestamp }: ObjectMeta): boolean {
  const entries = managedFields?.filter(({ manager = '' }) => GITOPS_MANAGERS.includes(manager));
  return (entries ?? []).some(
    (entry) => sectionOf(entry, 'annotations')?.['.'] || entry.time === creationTimestamp,
  );
}
