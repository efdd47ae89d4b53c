/** Ownership marks that a write drops are restored for as long as the owner holds the object. */
import type { MetadataField } from '../../model/managed-fields';
import type { ObjectMeta } from '../../model/objects';
import { MANAGED_BY, ownerOf, RELEASE_NAME, RELEASE_NAMESPACE } from '../../sources/helm/marks';
import { ownerHolds, type Write } from './write';

export function lostMarks(before: ObjectMeta, after: ObjectMeta): MetadataField[] {
  if (!ownerOf(before)) return [];
  // Half of a new owner is no owner. Completing it would invent a transfer, so both halves go back.
  const annotations = ownerOf(after)
    ? []
    : [RELEASE_NAME, RELEASE_NAMESPACE].filter(
        (key) => after.annotations?.[key] !== before.annotations?.[key],
      );
  const lost = annotations.map((key): MetadataField => ({ section: 'annotations', key }));
  if (before.labels?.[MANAGED_BY] === 'Helm' && after.labels?.[MANAGED_BY] === undefined)
    lost.push({ section: 'labels', key: MANAGED_BY });
  return lost;
}

export function marksToRestore(write: Write): MetadataField[] {
  return ownerHolds(write) ? lostMarks(write.before, write.after) : [];
}
