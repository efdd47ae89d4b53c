import type { MetadataField } from '../../model/managed-fields';
import type { ObjectMeta } from '../../model/objects';
import { type PatchOperation, reinsert, setKeys } from './json-patch';
import { managedFieldsPatch } from './managed-fields-patch';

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
