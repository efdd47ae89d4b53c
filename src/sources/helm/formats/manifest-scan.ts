/**
 * The fast way to read a document: look at its top-level lines and its metadata block, and skip the rest.
 * It answers only when the answer is certain for any document that Helm accepts; the parser gets the others.
 *
 * A line inside a multi-line string can pose as a key. Each required key must then appear twice, which ends
 * the scan. `namespace` is optional, so no string may stay open at the end of a line in the metadata block.
 */
import type { ManifestEntry } from './manifest-entry';

const TOP_LEVEL_LINE = /^[^ \n#].*/gm;
const KEY_LINE = /^([A-Za-z][\w-]*):(?: +(.*))?$/;
const SIMPLE_VALUE =
  /^(?:([A-Za-z0-9][\w./@-]*(?::+[\w./@-]+)*)|"([\w./@:-]*)"|'([\w./@:-]*)')(?: +#.*| *)$/;
const NO_VALUE = /^(?:#.*)?$/;
const CLOSED_LINE = /^[^"'[\]{}]*(?:(?:"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|\{\}|\[\])(?: +#.*| *))?$/;
const OTHER_LINE_BREAKS = ['\r', '\x85', '\u2028', '\u2029', '\ufeff'];
const TRACKING_MARKS =
  /argocd\.argoproj\.io\/tracking-id|kustomize\.toolkit\.fluxcd\.io\/|\\[xuU/]|: +\*/;
/** Longer lines could overflow the stack of the regular expressions above. */
const MAX_METADATA_LINE = 10_000;

type Names = Partial<Record<'name' | 'namespace', string>>;
/** `metadata` holds the text of its block. A key whose value is uncertain holds undefined. */
type RequiredFields = Partial<Record<'apiVersion' | 'kind' | 'metadata', string>>;

function simpleValue(text: string): string | undefined {
  const match = text.length > MAX_METADATA_LINE ? null : SIMPLE_VALUE.exec(text);
  return !match || match[1]?.toLowerCase() === 'null'
    ? undefined
    : (match[1] ?? match[2] ?? match[3]);
}

function hasContent(text: string): boolean {
  return /^ *[^ \n#]/m.test(text);
}

function indentOf(line: string): number {
  return line.search(/[^ ]/);
}

/** The key, and the rest of the line after its colon. */
function splitKeyLine(line: string): { key: string; rest: string } | undefined {
  const [, key, rest = ''] = KEY_LINE.exec(line) ?? [];
  return key === undefined ? undefined : { key, rest };
}

function isNameKey(key: string): key is keyof Names {
  return key === 'name' || key === 'namespace';
}

function isRequiredKey(key: string): key is keyof RequiredFields {
  return key === 'apiVersion' || key === 'kind' || key === 'metadata';
}

/** Whether a metadata line is short, is properly indented, and closes all that it opens. */
function isScannable(line: string, childIndent: number): boolean {
  const indent = indentOf(line);
  if (indent < childIndent || line[indent] === '\t') return false;
  return line.length <= MAX_METADATA_LINE && CLOSED_LINE.test(line);
}

/** Finds `name` and `namespace` among the direct children of `metadata`. */
function scanNames(lines: string[], childIndent: number): Names | undefined {
  const found: Names = {};
  let afterValue = false;
  for (const line of lines) {
    const isNested = line[childIndent] === ' ';
    // A nested line would continue the value that was just read.
    if (isNested && afterValue) return undefined;
    afterValue = false;
    if (isNested || line.startsWith('- ', childIndent)) continue;
    const field = splitKeyLine(line.slice(childIndent));
    if (!field) return undefined;
    if (!isNameKey(field.key)) continue;
    const value = simpleValue(field.rest);
    if (value === undefined || field.key in found) return undefined;
    found[field.key] = value;
    afterValue = true;
  }
  return found;
}

function scanMetadata(block: string): Pick<ManifestEntry, 'name' | 'namespace'> | undefined {
  if (TRACKING_MARKS.test(block)) return undefined;
  const lines = block.split('\n').filter(hasContent);
  const childIndent = indentOf(lines[0] ?? '');
  if (!lines.every((line) => isScannable(line, childIndent))) return undefined;
  const found = scanNames(lines, childIndent);
  return found?.name ? { name: found.name, namespace: found.namespace ?? '' } : undefined;
}

/** `metadata` must be wholly in the block below its key, and the others wholly on their line. */
function requiredValue(key: keyof RequiredFields, rest: string, block: string): string | undefined {
  if (key === 'metadata') return NO_VALUE.test(rest) ? block : undefined;
  return hasContent(block) ? undefined : simpleValue(rest);
}

function scanTopLevel(document: string): RequiredFields | undefined {
  const found: RequiredFields = {};
  TOP_LEVEL_LINE.lastIndex = 0;
  let line = TOP_LEVEL_LINE.exec(document);
  if (hasContent(document.slice(0, line?.index))) return undefined;
  while (line) {
    const text = line[0];
    const blockStart = TOP_LEVEL_LINE.lastIndex;
    line = TOP_LEVEL_LINE.exec(document);
    if (text.startsWith('- ')) continue;
    const field = splitKeyLine(text);
    if (!field || field.key === 'items') return undefined;
    if (!isRequiredKey(field.key)) continue;
    if (field.key in found) return undefined;
    const block = document.slice(blockStart, line?.index);
    found[field.key] = requiredValue(field.key, field.rest, block);
  }
  return found;
}

/** The document's one object, none if it is empty, or undefined when the parser must decide. */
export function scanDocument(document: string): ManifestEntry[] | undefined {
  if (OTHER_LINE_BREAKS.some((character) => document.includes(character))) return undefined;
  if (!hasContent(document)) return [];
  const { apiVersion, kind, metadata } = scanTopLevel(document) ?? {};
  if (!apiVersion || !kind || metadata === undefined) return undefined;
  const names = scanMetadata(metadata);
  if (!names) return undefined;
  return [{ apiVersion, kind, namespace: names.namespace, name: names.name }];
}
