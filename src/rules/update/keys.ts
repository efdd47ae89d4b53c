/**
 * A label or annotation that the policy protects is restored after a rebuild, unless the writer
 * set it. After a stranger's apply, every one is.
 */
import { isSameField, type KeyField, valueOf } from '../../model/managed-fields';
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../../model/names';
import { isStrangersApply } from './marks';
import { type Write, writerManages } from './write';

function lostKeys({ before, after }: Write): KeyField[] {
  const sections = ['labels', 'annotations'] as const;
  const fields = sections.flatMap((section) =>
    Object.keys(before[section] ?? {}).map((key) => ({ section, key })),
  );
  return fields.filter((field) => valueOf(after, field) === undefined);
}

/** Marks have a rule of their own, and nobody wants an override back. */
function isRestorable({ request }: Write, field: KeyField): boolean {
  const { ownerFields, toolFields } = request.stored.marks;
  if ([...ownerFields, ...toolFields].some((mark) => isSameField(mark, field))) return false;
  return field.key !== UNGUARDED_UNTIL && field.key !== REASON;
}

function isProtected(write: Write, field: KeyField): boolean {
  const isWanted = field.key === DISOWNED_FROM || write.policy.restoreKeys(field.key);
  return isWanted && !writerManages(write, field);
}

export function keysToRestore(write: Write): KeyField[] {
  const isStrangers = isStrangersApply(write);
  if (!write.isRebuild && !isStrangers) return [];
  const lost = lostKeys(write).filter((field) => isRestorable(write, field));
  return isStrangers ? lost : lost.filter((field) => isProtected(write, field));
}
