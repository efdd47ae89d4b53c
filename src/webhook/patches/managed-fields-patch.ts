/**
 * Before the API server asks the guard, it has already taken the lost fields from their managers in
 * `managedFields`. Restoring a field therefore includes giving it back to its manager.
 */
import { fieldToken, isSameEntry, type MetadataField, sectionOf } from '../../model/managed-fields';
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from '../../model/objects';
import { type PatchOperation, reinsert } from './json-patch';

/** Sorts the keys, as the API server does, because it compares these trees as bytes. */
function withChild(parent: FieldSet | undefined, name: string, child: FieldSet): FieldSet {
  const sorted: FieldSet = {};
  const keys = [name, ...Object.keys(parent ?? {})].sort();
  for (const key of keys) sorted[key] = key === name ? child : parent?.[key];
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
    // The key `.` says that the manager also owns the map or list itself.
    if (oldSection['.']) section = withChild(section, '.', {});
    metadata = withChild(metadata, `f:${field.section}`, section);
    changed = true;
  }
  return changed && metadata ? withChild(current, 'f:metadata', metadata) : undefined;
}

/** For managers that lost some of their fields, and still have an entry. */
function refillEntries(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const operations: PatchOperation[] = [];
  for (const [index, entry] of (after.managedFields ?? []).entries()) {
    const oldEntry = before.managedFields?.find((other) => isSameEntry(entry, other));
    if (!oldEntry) continue;
    const value = regained(oldEntry, entry.fieldsV1, fields);
    if (!value) continue;
    operations.push({ op: 'add', path: `/metadata/managedFields/${index}/fieldsV1`, value });
  }
  return operations;
}

/** For managers that lost all of their fields, and their entry with them. */
function reinsertEntries(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const restored = (entry: ManagedFieldsEntry): ManagedFieldsEntry | undefined => {
    const fieldsV1 = regained(entry, undefined, fields);
    return fieldsV1 && { ...entry, fieldsV1 };
  };
  const oldEntries = before.managedFields ?? [];
  return reinsert('managedFields', oldEntries, after.managedFields, isSameEntry, restored);
}

export function managedFieldsPatch(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  // Refilling goes by index, so it must come before the insertions that shift the entries.
  return [...refillEntries(before, after, fields), ...reinsertEntries(before, after, fields)];
}
