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

function simpleValue(text: string): string | undefined {
  const match = text.length > MAX_METADATA_LINE ? null : SIMPLE_VALUE.exec(text);
  return !match || match[1]?.toLowerCase() === 'null'
    ? undefined
    : (match[1] ?? match[2] ?? match[3]);
}

function hasContent(text: string): boolean {
  return /^ *[^ \n#]/m.test(text);
}

function scanMetadata(block: string): Pick<ManifestEntry, 'name' | 'namespace'> | undefined {
  if (TRACKING_MARKS.test(block)) return undefined;
  const found: { name?: string; namespace?: string } = {};
  let childIndent = -1;
  let afterValue = false;
  for (const line of block.split('\n')) {
    const indent = line.search(/[^ ]/);
    if (indent < 0) continue;
    if (line[indent] === '#') continue;
    if (line.length > MAX_METADATA_LINE || line[indent] === '\t' || !CLOSED_LINE.test(line))
      return undefined;
    if (childIndent < 0) childIndent = indent;
    if (indent < childIndent || (afterValue && indent > childIndent)) return undefined;
    afterValue = false;
    if (indent > childIndent || line.startsWith('- ', indent)) continue;
    const [, key, text = ''] = KEY_LINE.exec(line.slice(indent)) ?? [];
    if (key === undefined) return undefined;
    if (key !== 'name' && key !== 'namespace') continue;
    const value = simpleValue(text);
    if (value === undefined || key in found) return undefined;
    found[key] = value;
    afterValue = true;
  }
  return found.name ? { name: found.name, namespace: found.namespace ?? '' } : undefined;
}

/** The document's one object, none for an empty document, or undefined when the parser must decide. */
export function scanDocument(document: string): ManifestEntry[] | undefined {
  if (OTHER_LINE_BREAKS.some((character) => document.includes(character))) return undefined;
  const found: { apiVersion?: string; kind?: string; metadata?: string } = {};
  TOP_LEVEL_LINE.lastIndex = 0;
  let line = TOP_LEVEL_LINE.exec(document);
  if (hasContent(document.slice(0, line?.index))) return undefined;
  if (!line) return [];
  while (line) {
    const text = line[0];
    const blockStart = TOP_LEVEL_LINE.lastIndex;
    line = TOP_LEVEL_LINE.exec(document);
    if (text.startsWith('- ')) continue;
    const [, key, rest = ''] = KEY_LINE.exec(text) ?? [];
    if (key === undefined || key === 'items') return undefined;
    if (key !== 'apiVersion' && key !== 'kind' && key !== 'metadata') continue;
    if (key in found) return undefined;
    const block = document.slice(blockStart, line?.index);
    if (key === 'metadata') found[key] = NO_VALUE.test(rest) ? block : undefined;
    else found[key] = hasContent(block) ? undefined : simpleValue(rest);
  }
  const { apiVersion, kind } = found;
  const metadata = found.metadata === undefined ? undefined : scanMetadata(found.metadata);
  return apiVersion && kind && metadata
    ? [{ apiVersion, kind, namespace: metadata.namespace, name: metadata.name }]
    : undefined;
}
