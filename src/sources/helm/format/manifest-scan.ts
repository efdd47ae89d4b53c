/**
 * The fast way to read a document: look at its top-level lines and its metadata block, and skip the
 * rest. With the parser alone, the first load was measured to take 38% longer.
 *
 * It answers only when the answer is certain for any document that Helm accepts. Throughout this
 * file, undefined means "not certain", and sends the document to the parser.
 *
 * A line inside a multi-line string can pose as a key. If it poses as a required key, that key
 * appears twice, which ends the scan. `namespace` is optional and has no such protection, so no
 * string may stay open at the end of a line in the metadata block.
 */
import { TRACKING_FIELDS } from '../../marks';
import type { ManifestEntry } from './manifest-parse';

const TOP_LEVEL_LINE = /^[^ \n#].*/gm;
/** `key:` or `key: rest`. */
const KEY_LINE = /^([A-Za-z][\w-]*):(?: +(.*))?$/;
/** One word with no escapes: bare, in double quotes or in single quotes. A comment may follow. */
const SIMPLE_VALUE =
  /^(?:([A-Za-z0-9][\w./@-]*(?::+[\w./@-]+)*)|"([\w./@:-]*)"|'([\w./@:-]*)')(?: +#.*| *)$/;
const NO_VALUE = /^(?:#.*)?$/;
/** A line with no quotes or brackets, or one that ends in a whole string, `{}` or `[]`. */
const CLOSED_LINE = /^[^"'[\]{}]*(?:(?:"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|\{\}|\[\])(?: +#.*| *))?$/;
/** Characters that the parser turns into a line break, or drops. */
const OTHER_LINE_BREAKS = ['\r', '\x85', '\u2028', '\u2029', '\ufeff'];
/** Only the parser reads finalizers and GitOps marks. */
const PARSERS_WORDS = ['finalizers', ...TRACKING_FIELDS.map(({ key }) => key)];
/** An escape or an alias could hide one of those words. */
const MAY_HIDE_WORDS = /\\[xuU/]|: +\*/;
/** Longer lines could overflow the stack of the regular expressions above. */
const MAX_METADATA_LINE = 10_000;

type Names = Partial<Record<'name' | 'namespace', string>>;
/** `metadata` holds the text of its block. A key whose value is uncertain holds undefined. */
type RequiredFields = Partial<Record<'apiVersion' | 'kind' | 'metadata', string>>;

function simpleValue(text: string): string | undefined {
  if (text.length > MAX_METADATA_LINE) return undefined;
  const match = SIMPLE_VALUE.exec(text);
  if (!match) return undefined;
  const [, bare, doubleQuoted, singleQuoted] = match;
  if (bare?.toLowerCase() === 'null') return undefined;
  return bare ?? doubleQuoted ?? singleQuoted;
}

/** Whether any line is more than blanks or a comment. */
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
  if (PARSERS_WORDS.some((word) => block.includes(word))) return undefined;
  if (MAY_HIDE_WORDS.test(block)) return undefined;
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

/** Each top-level line with the text below it, up to the next one. */
function* topLevelBlocks(document: string): Generator<{ line: string; block: string }> {
  const lines = document.matchAll(TOP_LEVEL_LINE);
  let current = lines.next().value;
  while (current) {
    const next = lines.next().value;
    const line = current[0];
    const blockEnd = next?.index ?? document.length;
    yield { line, block: document.slice(current.index + line.length, blockEnd) };
    current = next;
  }
}

function startsIndented(document: string): boolean {
  const firstTopLevelLine = document.search(TOP_LEVEL_LINE);
  return firstTopLevelLine < 0 || hasContent(document.slice(0, firstTopLevelLine));
}

function scanTopLevel(document: string): RequiredFields | undefined {
  if (startsIndented(document)) return undefined;
  const found: RequiredFields = {};
  for (const { line, block } of topLevelBlocks(document)) {
    // YAML lets a list's items stand at the same indent as its key.
    if (line.startsWith('- ')) continue;
    const field = splitKeyLine(line);
    if (!field || field.key === 'items') return undefined;
    if (!isRequiredKey(field.key)) continue;
    if (field.key in found) return undefined;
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
