/**
 * A label or annotation that the policy protects is restored after a rebuild, unless the writer
 * set it.
 */
import { isSameField, type KeyField, valueOf } from '../../model/managed-fields';
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../../model/names';
import { type Write, writerManages } from './write';

function lostKeys({ before, after }: Write): KeyField[] {
  const sections = ['labels', 'annotations'] as const;
  const fields = sections.flatMap((section) =>
    Object.keys(before[section] ?? {}).map((key) => ({ section, key })),
  );
  return fields.filter((field) => valueOf(after, field) === undefined);
}

function isProtected({ request, policy }: Write, field: KeyField): boolean {
  const { ownerFields, toolFields } = request.stored.marks;
  // Marks have a rule of their own, and nobody wants an override back.
  if ([...ownerFields, ...toolFields].some((mark) => isSameField(mark, field))) return false;
  if (field.key === UNGUARDED_UNTIL || field.key === REASON) return false;
  return field.key === DISOWNED_FROM || policy.restoreKeys(field.key);
}

export function keysToRestore(write: Write): KeyField[] {
  if (!write.isRebuild) return [];
  return lostKeys(write).filter(
    (field) => isProtected(write, field) && !writerManages(write, field),
  );
}
