/**
 * Puts back what a write has stripped.
 *
 * Before the API server asks the guard, it has already taken the lost fields from their managers in
 * `managedFields`. Restoring a field therefore includes giving it back to its manager.
 */
import { isDeepStrictEqual } from 'node:util';
import { fieldToken, isSameEntry, type MetadataField, sectionOf } from '../../model/managed-fields';
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from '../../model/objects';
import { type PatchOperation, reinsert, setKeys } from './json-patch';

function restoreFinalizers(
  before: ObjectMeta,
  after: ObjectMeta,
  names: string[],
): PatchOperation[] {
  const lost = new Set(names);
  return reinsert(
    'finalizers',
    before.finalizers ?? [],
    after.finalizers,
    (left, right) => left === right,
    (name) => (lost.has(name) ? name : undefined),
  );
}

function restoreOwners(before: ObjectMeta, after: ObjectMeta, uids: string[]): PatchOperation[] {
  const lost = new Set(uids);
  return reinsert(
    'ownerReferences',
    before.ownerReferences ?? [],
    after.ownerReferences,
    (left, right) => left.uid === right.uid,
    (reference) => (lost.has(reference.uid) ? reference : undefined),
  );
}

function restoreKeys(
  section: 'labels' | 'annotations',
  before: ObjectMeta,
  after: ObjectMeta,
  keys: string[],
): PatchOperation[] {
  const entries = keys.map((key): [string, unknown] => [key, before[section]?.[key]]);
  return setKeys(section, after[section], entries);
}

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

function giveBack(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  // Refilling goes by index, so it must come before the insertions that shift the entries.
  return [...refillEntries(before, after, fields), ...reinsertEntries(before, after, fields)];
}

function withoutChild(parent: FieldSet, [name = '', ...deeper]: string[]): FieldSet {
  const { [name]: child, ...others } = parent;
  const rest = child && deeper.length > 0 ? withoutChild(child, deeper) : {};
  return Object.keys(rest).length > 0 ? withChild(others, name, rest) : others;
}

/** The entry without those of the fields that its manager has only just overwritten. */
function withoutGains(
  entry: ManagedFieldsEntry,
  oldEntry: ManagedFieldsEntry | undefined,
  fields: MetadataField[],
): ManagedFieldsEntry {
  const manages = (one: ManagedFieldsEntry, field: MetadataField): boolean =>
    sectionOf(one, field.section)?.[fieldToken(field)] !== undefined;
  const gains = fields.filter((field) => manages(entry, field) && !manages(oldEntry ?? {}, field));
  if (gains.length === 0) return entry;
  let fieldsV1 = entry.fieldsV1 ?? {};
  for (const field of gains) {
    fieldsV1 = withoutChild(fieldsV1, ['f:metadata', `f:${field.section}`, fieldToken(field)]);
  }
  const isAsBefore = oldEntry && isDeepStrictEqual(oldEntry.fieldsV1, fieldsV1);
  return isAsBefore ? oldEntry : { ...entry, fieldsV1 };
}

/**
 * A writer that overwrites a field becomes its manager. Left so, each attempt would count as a
 * change, wake the writer's controller, and bring the next attempt. Undefined if nobody gained.
 */
function takeBack(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): ManagedFieldsEntry[] | undefined {
  const oldEntries = before.managedFields ?? [];
  const written = after.managedFields ?? [];
  const oldPlace = (entry: ManagedFieldsEntry): number =>
    oldEntries.findIndex((other) => isSameEntry(entry, other));
  const entries = written.map((entry) => withoutGains(entry, oldEntries[oldPlace(entry)], fields));
  if (entries.every((entry, index) => entry === written[index])) return undefined;
  const inUse = entries.filter((entry) => Object.keys(entry.fieldsV1 ?? {}).length > 0);
  const known = inUse.filter((entry) => oldPlace(entry) >= 0);
  known.sort((left, right) => oldPlace(left) - oldPlace(right));
  return [...known, ...inUse.filter((entry) => oldPlace(entry) < 0)];
}

function managedFieldsPatch(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const managedFields = takeBack(before, after, fields);
  if (!managedFields) return giveBack(before, after, fields);
  return [
    { op: 'add', path: '/metadata/managedFields', value: managedFields },
    ...giveBack(before, { ...after, managedFields }, fields),
  ];
}

/** The JSON Patch that gives `after` these fields of `before`, and nothing else. */
export function restorePatch(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const keysIn = (section: MetadataField['section']): string[] =>
    fields.filter((field) => field.section === section).map((field) => field.key);
  return [
    ...restoreFinalizers(before, after, keysIn('finalizers')),
    ...restoreOwners(before, after, keysIn('ownerReferences')),
    ...restoreKeys('labels', before, after, keysIn('labels')),
    ...restoreKeys('annotations', before, after, keysIn('annotations')),
    ...managedFieldsPatch(before, after, fields),
  ];
}
