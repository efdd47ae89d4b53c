/** Checks on JSON from outside, so that the code after them can trust its types. */
import { isMapping } from './objects';

export function isText(value: unknown): value is string {
  return typeof value === 'string';
}

export function isOptional(value: unknown, isValid: (value: unknown) => boolean): boolean {
  return value === undefined || value === null || isValid(value);
}

function isListOf(value: unknown, isItem: (item: unknown) => boolean): boolean {
  return Array.isArray(value) && value.every(isItem);
}

export function isTextList(value: unknown): boolean {
  return isListOf(value, isText);
}

function isTextMap(value: unknown): boolean {
  return isMapping(value) && Object.values(value).every(isText);
}

function isOwnerReference(value: unknown): boolean {
  return isMapping(value) && isText(value.uid);
}

function isManagedFieldsEntry(value: unknown): boolean {
  return (
    isMapping(value) &&
    isOptional(value.manager, isText) &&
    isOptional(value.time, isText) &&
    isOptional(value.fieldsV1, isMapping)
  );
}

interface FieldCheck {
  field: string;
  isValid: (value: unknown) => boolean;
  /** Completes the sentence "the field must be ...". */
  expected: string;
}

const METADATA_CHECKS: FieldCheck[] = [
  { field: 'name', isValid: isText, expected: 'a string' },
  { field: 'namespace', isValid: isText, expected: 'a string' },
  { field: 'uid', isValid: isText, expected: 'a string' },
  { field: 'creationTimestamp', isValid: isText, expected: 'a string' },
  { field: 'labels', isValid: isTextMap, expected: 'a map of strings' },
  { field: 'annotations', isValid: isTextMap, expected: 'a map of strings' },
  { field: 'finalizers', isValid: isTextList, expected: 'a list of strings' },
  {
    field: 'ownerReferences',
    isValid: (value) => isListOf(value, isOwnerReference),
    expected: 'a list of objects with a uid',
  },
  {
    field: 'managedFields',
    isValid: (value) => isListOf(value, isManagedFieldsEntry),
    expected: 'a list of managed fields entries',
  },
];

/** The first field of an object's metadata that has the wrong type. */
export function metadataFlaw(metadata: unknown): { field: string; expected: string } | undefined {
  if (!isMapping(metadata)) return { field: 'metadata', expected: 'an object' };
  for (const { field, isValid, expected } of METADATA_CHECKS) {
    if (!isOptional(metadata[field], isValid)) return { field: `metadata.${field}`, expected };
  }
  return undefined;
}
