/**
 * Tells a transfer from a takeover. Both leave the same marks, but the API server notes who set
 * each field, and `transfer` writes under the guard's name.
 */
import { managersOf } from '../../model/managed-fields';
import type { MarkedObject } from '../../model/marks';
import { DISOWNED_FROM, GUARD } from '../../model/names';
import type { ObjectMeta } from '../../model/objects';
import type { PartyName } from '../../model/party';
import { RELEASE_NAME, RELEASE_NAMESPACE, splitReleaseName } from '../../sources/helm/marks';

function isSetByTransfer(metadata: ObjectMeta, key: string): boolean {
  return managersOf(metadata, { section: 'annotations', key }).includes(GUARD);
}

export function wasTransferred({ object }: MarkedObject): boolean {
  return [RELEASE_NAME, RELEASE_NAMESPACE].some((key) => isSetByTransfer(object.metadata, key));
}

/** A write takes over only the fields that it changes, so an unchanged one proves nothing. */
export function wasTransferredFrom(release: PartyName, { object, marks }: MarkedObject): boolean {
  const { metadata } = object;
  if (!marks.owner) return metadata.annotations?.[DISOWNED_FROM] === release;
  const before = splitReleaseName(release);
  const after = splitReleaseName(marks.owner);
  const changed = [
    ...(before.name === after.name ? [] : [RELEASE_NAME]),
    ...(before.namespace === after.namespace ? [] : [RELEASE_NAMESPACE]),
  ];
  return changed.length > 0 && changed.every((key) => isSetByTransfer(metadata, key));
}
