/**
 * Tells a transfer from a takeover. Both leave the same marks, so `transfer` adds an annotation. It
 * names both releases, and so stops counting when a third one takes the object over.
 */
import type { MarkedObject } from '../../model/marks';
import { DISOWNED_FROM, TRANSFERRED } from '../../model/names';
import type { PartyName } from '../../model/party';

export function describeTransfer(from: PartyName | undefined, to: PartyName): string {
  return `from ${from ?? 'nobody'} to ${to}`;
}

export function wasTransferred({ object, marks }: MarkedObject): boolean {
  return object.metadata.annotations?.[TRANSFERRED]?.endsWith(` to ${marks.owner}`) ?? false;
}

export function wasTransferredFrom(release: PartyName, { object, marks }: MarkedObject): boolean {
  const { annotations = {} } = object.metadata;
  if (!marks.owner) return annotations[DISOWNED_FROM] === release;
  return annotations[TRANSFERRED] === describeTransfer(release, marks.owner);
}
