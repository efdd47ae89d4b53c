/**
 * Tells who took an object over from whom, where a release and a GitOps tool both list or mark it.
 * The object's age against the release's first listing tells who came first, and `managedFields`
 * who wrote last.
 *
 * Where the revision that made an object is gone, this is a guess from `managedFields`, and a
 * server-side apply can hide an adoption. A party in another cluster is taken to be gone if its
 * tool's CRD is in this one.
 */
import type { Item } from '../model/inventory';
import type { MarkedObject } from '../model/marks';
import { creationTime } from '../model/objects';

function createdAt({ object }: MarkedObject): number {
  return creationTime(object.metadata);
}

export function cameFirst({ tenure }: Item, target: MarkedObject): boolean {
  if (!tenure) return false;
  if (createdAt(target) >= tenure.since) return true;
  // The revision that made or adopted it is gone, so only the object itself can tell.
  return createdAt(target) >= tenure.perhapsSince && !target.marks.isMadeByGitOps;
}

/** The release made the object, a GitOps tool took it over, and nobody has run Helm since. */
export function isLeftBehind(item: Item, target: MarkedObject): boolean {
  const { syncedAt = -Infinity } = target.marks;
  return cameFirst(item, target) && (item.tenure?.lastRunAt ?? Infinity) <= syncedAt;
}

/**
 * Whether the tracking marks are from before a release adopted the object. A tool that cannot be
 * seen may be running elsewhere, so its marks count again once it has written after the adoption.
 */
export function predateAdoption(item: Item, target: MarkedObject, isToolInSight: boolean): boolean {
  const { tenure } = item;
  if (!tenure || Number.isNaN(createdAt(target)) || cameFirst(item, target)) return false;
  return isToolInSight || (target.marks.syncedAt ?? 0) <= tenure.since;
}
