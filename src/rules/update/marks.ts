/** Ownership marks that a write drops are restored for as long as the owner holds the object. */
import { ownerHolds } from '../../model/claims';
import { type KeyField, valueOf } from '../../model/managed-fields';
import type { Write } from './write';

export function lostMarks({ request, before, after }: Write): KeyField[] {
  const { owner, ownerFields, toolFields } = request.stored.marks;
  if (!owner) return [];
  const isChanged = (field: KeyField): boolean => valueOf(after, field) !== valueOf(before, field);
  const isRemoved = (field: KeyField): boolean => valueOf(after, field) === undefined;
  // Half of a new owner is no owner. Completing it would invent a transfer, so both halves go back.
  const lostOwner = request.written.marks.owner ? [] : ownerFields.filter(isChanged);
  return [...lostOwner, ...toolFields.filter(isRemoved)];
}

export function marksToRestore(write: Write): KeyField[] {
  return ownerHolds(write.claims) ? lostMarks(write) : [];
}
