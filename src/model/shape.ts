/** Checks on JSON from outside, so that the code after them can trust its types. */
import { isMapping } from './objects';

export function isText(value: unknown): value is string {
  return typeof value === 'string';
}

export function isOptional(value: unknown, isValid: (value: unknown) => boolean): boolean {
  return value === undefined || value === null || isValid(value);
}

function isListOf(isItem: (item: unknown) => boolean): (value: unknown) => boolean {
  return (value) => Array.isArray(value) && value.every(isItem);
}

export const isTextList = isListOf(isText);
const isTextMap = (value: unknown): boolean =>
  isMapping(value) && Object.values(value).every(isText);
const isManagedFields = (entry: unknown): boolean =>
  isMapping(entry) &&
  isOptional(entry.manager, isText) &&
  isOptional(entry.time, isText) &&
  isOptional(entry.fieldsV1, isMapping);

const METADATA: [field: string, isValid: (value: unknown) => boolean, expected: string][] = [
  ['name', isText, 'a string'],
  ['namespace', isText, 'a string'],
  ['uid', isText, 'a string'],
  ['creationTimestamp', isText, 'a string'],
  ['labels', isTextMap, 'a map of strings'],
  ['annotations', isTextMap, 'a map of strings'],
  ['finalizers', isTextList, 'a list of strings'],
  [
    'ownerReferences',
    isListOf((item) => isMapping(item) && isText(item.uid)),
    'a list of objects with a uid',
  ],
  ['managedFields', isListOf(isManagedFields), 'a list of managed fields entries'],
];

/** The first field of an object's metadata that has the wrong type. */
export function metadataFlaw(metadata: unknown): { field: string; expected: string } | undefined {
  if (!isMapping(metadata)) return { field: 'metadata', expected: 'an object' };
  const flawed = METADATA.find(([name, isValid]) => !isOptional(metadata[name], isValid));
  return flawed && { field: `metadata.${flawed[0]}`, expected: flawed[2] };
}
