/**
 * An owner reference is restored after a rebuild, unless the writer set it or the object would get
 * two controllers.
 */
import type { MetadataField } from '../../model/managed-fields';
import { hasController } from '../../model/objects';
import { type Write, writerManages } from './write';

export function ownerReferencesToRestore(write: Write): MetadataField[] {
  const { before, after } = write;
  if (!write.isRebuild) return [];
  const kept = new Set(after.ownerReferences?.map((reference) => reference.uid));
  const isControlled = hasController(after);
  return (before.ownerReferences ?? [])
    .filter((reference) => !kept.has(reference.uid))
    .filter((reference) => !(reference.controller && isControlled))
    .map((reference): MetadataField => ({ section: 'ownerReferences', key: reference.uid }))
    .filter((field) => !writerManages(write, field));
}
