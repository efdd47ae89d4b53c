import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from './objects';

/** One finalizer, owner reference (by UID), label or annotation. */
export interface MetadataField {
  section: 'finalizers' | 'ownerReferences' | 'labels' | 'annotations';
  key: string;
}

/** The field's name inside its section of a `fieldsV1` tree. */
export function fieldToken({ section, key }: MetadataField): string {
  if (section === 'finalizers') return `v:${JSON.stringify(key)}`;
  return section === 'ownerReferences' ? `k:${JSON.stringify({ uid: key })}` : `f:${key}`;
}

export function sectionOf(
  entry: ManagedFieldsEntry,
  section: MetadataField['section'],
): FieldSet | undefined {
  return entry.fieldsV1?.['f:metadata']?.[`f:${section}`];
}

export function managersOf(metadata: ObjectMeta, field: MetadataField): string[] {
  const token = fieldToken(field);
  return (metadata.managedFields ?? [])
    .filter((entry) => sectionOf(entry, field.section)?.[token])
    .map((entry) => entry.manager ?? '');
}

/** The API server keeps one entry per manager, operation and subresource; updates also one per API version. */
export function isSameEntry(left: ManagedFieldsEntry, right: ManagedFieldsEntry): boolean {
  return (
    left.manager === right.manager &&
    left.operation === right.operation &&
    left.subresource === right.subresource &&
    (left.operation === 'Apply' || left.apiVersion === right.apiVersion)
  );
}
