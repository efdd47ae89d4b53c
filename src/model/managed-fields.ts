/** Reads `managedFields`, in which the API server notes which client set each field. */
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from './objects';

/** One label or annotation. */
export interface KeyField {
  section: 'labels' | 'annotations';
  key: string;
}

/** One label, annotation, finalizer or owner reference. The key of the last is its UID. */
export interface MetadataField {
  section: KeyField['section'] | 'finalizers' | 'ownerReferences';
  key: string;
}

const NOUNS = {
  finalizers: 'finalizer',
  ownerReferences: 'owner reference',
  labels: 'label',
  annotations: 'annotation',
};

export function describeField({ section, key }: MetadataField): string {
  return `${NOUNS[section]} ${key}`;
}

export function isSameField(left: MetadataField, right: MetadataField): boolean {
  return left.section === right.section && left.key === right.key;
}

export function valueOf(metadata: ObjectMeta, { section, key }: KeyField): string | undefined {
  const values = metadata[section] ?? {};
  // A key may be called `constructor`.
  return Object.hasOwn(values, key) ? values[key] : undefined;
}

/** The field's name inside its section of a `fieldsV1` tree. */
export function fieldToken({ section, key }: MetadataField): string {
  if (section === 'finalizers') return `v:${JSON.stringify(key)}`;
  if (section === 'ownerReferences') return `k:${JSON.stringify({ uid: key })}`;
  return `f:${key}`;
}

export function sectionOf(
  entry: ManagedFieldsEntry,
  section: MetadataField['section'],
): FieldSet | undefined {
  return entry.fieldsV1?.['f:metadata']?.[`f:${section}`];
}

export function entriesManaging(metadata: ObjectMeta, field: MetadataField): ManagedFieldsEntry[] {
  const token = fieldToken(field);
  const entries = metadata.managedFields ?? [];
  return entries.filter((entry) => sectionOf(entry, field.section)?.[token]);
}

export function managersOf(metadata: ObjectMeta, field: MetadataField): string[] {
  return entriesManaging(metadata, field).map((entry) => entry.manager ?? '');
}

/**
 * The API server keeps one entry for each manager, operation and subresource. For updates, it also
 * keeps one for each API version.
 */
export function isSameEntry(left: ManagedFieldsEntry, right: ManagedFieldsEntry): boolean {
  return (
    left.manager === right.manager &&
    left.operation === right.operation &&
    left.subresource === right.subresource &&
    (left.operation === 'Apply' || left.apiVersion === right.apiVersion)
  );
}
