import type { MetadataField } from '../../model/managed-fields';
import type { ObjectMeta } from '../../model/objects';
import { type PatchOperation, reinsert, setKeys } from './json-patch';
import { managedFieldsPatch } from './managed-fields-patch';

/** The JSON Patch that gives `after` these fields of `before`, and nothing else. */
export function restorePatch(
  before: ObjectMeta,
  after: ObjectMeta,
  fields: MetadataField[],
): PatchOperation[] {
  const keysIn = (section: MetadataField['section']): string[] =>
    fields.filter((field) => field.section === section).map((field) => field.key);
  const finalizers = new Set(keysIn('finalizers'));
  const owners = new Set(keysIn('ownerReferences'));
  return [
    ...reinsert(
      'finalizers',
      before.finalizers ?? [],
      after.finalizers,
      (left, right) => left === right,
      (name) => (finalizers.has(name) ? name : undefined),
    ),
    ...reinsert(
      'ownerReferences',
      before.ownerReferences ?? [],
      after.ownerReferences,
      (left, right) => left.uid === right.uid,
      (reference) => (owners.has(reference.uid) ? reference : undefined),
    ),
    ...(['labels', 'annotations'] as const).flatMap((section) =>
      setKeys(
        section,
        after[section],
        keysIn(section).map((key) => [key, before[section]?.[key]]),
      ),
    ),
    ...managedFieldsPatch(before, after, fields),
  ];
}
