/**
 * Tells a transfer from a takeover. Both leave the same marks, so `transfer` adds an annotation. It
 * names both releases, and so stops counting when a third one takes the object over. An object
 * that lacks it was still transferred if the guard is the manager of the marks that changed.
 */
import { managersOf } from '../../model/managed-fields';
import type { MarkedObject } from '../../model/marks';
import { DISOWNED_FROM, GUARD, TRANSFERRED } from '../../model/names';
import type { ObjectMeta } from '../../model/objects';
import type { PartyName } from '../../model/party';
import { RELEASE_NAME, RELEASE_NAMESPACE, splitReleaseName } from '../../sources/helm/marks';

export function describeTransfer(from: PartyName | undefined, to: PartyName): string {
  return `from ${from ?? 'nobody'} to ${to}`;
}

function isSetByTransfer(metadata: ObjectMeta, key: string): boolean {
  return managersOf(metadata, { section: 'annotations', key }).includes(GUARD);
}

export function wasTransferred({ object, marks }: MarkedObject): boolean {
  if (object.metadata.annotations?.[TRANSFERRED]?.endsWith(` to ${marks.owner}`)) return true;
  return [RELEASE_NAME, RELEASE_NAMESPACE].some((key) => isSetByTransfer(object.metadata, key));
}

/** A write takes over only the fields that it changes, so an unchanged one proves nothing. */
export function wasTransferredFrom(release: PartyName, { object, marks }: MarkedObject): boolean {
  const { metadata } = object;
  if (!marks.owner) return metadata.annotations?.[DISOWNED_FROM] === release;
  if (metadata.annotations?.[TRANSFERRED] === describeTransfer(release, marks.owner)) return true;
  const before = splitReleaseName(release);
  const after = splitReleaseName(marks.owner);
  const changed = [
    ...(before.name === after.name ? [] : [RELEASE_NAME]),
    ...(before.namespace === after.namespace ? [] : [RELEASE_NAMESPACE]),
  ];
  return changed.length > 0 && changed.every((key) => isSetByTransfer(metadata, key));
}
