/** The API server took the lost fields from their managers before it asked the guard. This gives them back. */
import { fieldToken, isSameEntry, type MetadataField, sectionOf } from '../../model/managed-fields';
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from '../../model/objects';
import { type PatchOperation, reinsert } from './json-patch';

/** The API server compares these trees as bytes, and writes their keys sorted. */
function withChild(parent: FieldSet | undefined, name: string, child: FieldSet): FieldSet {
  const sorted: FieldSet = {};
  for (const key of [name, ...Object.keys(parent ?? {})].sort())
    sorted[key] = key === name ? child : parent?.[key];
  return sorted;
}

/** `current` plus those of the fields that the old entry managed; undefined if it managed none. */
function regained(
  oldEntry: ManagedFieldsEntry,
  current: FieldSet | undefined,
  fields: MetadataField[],
): FieldSet | undefined {
  let metadata = current?.['f:metadata'];
  let changed = false;
  for (const field of fields) {
    const oldSection = sectionOf(oldEntry, field.section);
    const token = fieldToken(field);
    const managed = oldSection?.[token];
    if (!managed) continue;
    let section = withChild(metadata?.[`f:${field.section}`], token, managed);
    if (oldSection['.']) section = withChild(section, '.', {});
    metadata = withChild(metadata, `f:${field.section}`, section);
    changed = true;
  }
  return changed && metadata ? withChild(current, 'f:metadata', metadata) : undefined;
}

export function managedFieldsPatch(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const oldEntries = before.managedFields ?? [];
  const shrunk = (after.managedFields ?? []).flatMap((entry, index): PatchOperation[] => {
    const oldEntry = oldEntries.find((other) => isSameEntry(entry, other));
    const value = oldEntry && regained(oldEntry, entry.fieldsV1, fields);
    return value ? [{ op: 'add', path: `/metadata/managedFields/${index}/fieldsV1`, value }] : [];
  });
  const vanished = reinsert(
    'managedFields',
    oldEntries,
    after.managedFields,
    isSameEntry,
    (entry) => {
      const fieldsV1 = regained(entry, undefined, fields);
      return fieldsV1 && { ...entry, fieldsV1 };
    },
  );
  return [...shrunk, ...vanished];
}
