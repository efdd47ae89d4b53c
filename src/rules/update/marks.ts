/** Ownership marks that a write drops are restored for as long as the owner holds the object. */
import { ownerHolds } from '../../model/facts';
import { entriesManaging, type KeyField, valueOf } from '../../model/managed-fields';
import type { Write } from './write';

export function lostMarks({ request, before, after }: Write): KeyField[] {
  const { owner, ownerFields, toolFields } = request.stored.marks;
  if (!owner) return [];
  const isChanged = (field: KeyField): boolean => valueOf(after, field) !== valueOf(before, field);
  // Half of a new owner is no owner. Completing it would invent a transfer, so both halves go back.
  const lostOwner = request.written.marks.owner ? [] : ownerFields.filter(isChanged);
  return [...lostOwner, ...toolFields.filter(isChanged)];
}

export function marksToRestore(write: Write): KeyField[] {
  return write.isOwnerHolding ? lostMarks(write) : [];
}

/**
 * All releases share one field manager, and a server-side apply removes whatever its manager
 * applied before. The owner's own applies always bear its marks. So one that drops them is a
 * stranger's, as Helm 4's `--create-namespace` is, and all that it removes is lost by accident.
 */
export function isStrangersApply({
  request,
  facts,
  before,
  writer,
  isTerminating,
}: Write): boolean {
  if (isTerminating || request.written.marks.owner || !ownerHolds(facts)) return false;
  return request.stored.marks.ownerFields.every((field) =>
    entriesManaging(before, field).some(
      (entry) => entry.operation === 'Apply' && entry.manager === writer,
    ),
  );
}
