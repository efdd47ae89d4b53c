/** The thorough way to read a document: js-yaml, bent to accept what Helm's Go reader accepts. */
import yaml from 'js-yaml';
import type { KeyField } from '../../../model/managed-fields';
import { isMapping, type ObjectMeta } from '../../../model/objects';
import { namesOf, type PartyName } from '../../../model/party';
import { trackersOf, TRACKING_FIELDS } from '../../marks';
import {
  MAX_ALIAS_STEPS,
  MAX_FINALIZERS_PER_OBJECT,
  MAX_NESTING,
  overLimit,
  UnreadableError,
} from './limits';

/** An object as one manifest document names it. */
export interface ManifestEntry {
  apiVersion: string;
  kind: string;
  /** Empty when the document gives none. */
  namespace: string;
  name: string;
  /** GitOps tracking marks that the chart itself wrote. */
  trackers?: PartyName[];
  finalizers?: string[];
}

const NULL = new yaml.Type('tag:yaml.org,2002:null', {
  kind: 'scalar',
  resolve: (text: string | null) => text === null || ['~', 'null', 'Null', 'NULL'].includes(text),
  construct: () => null,
});
/** Go's reader accepts tags that it does not know, where js-yaml would fail. */
const ANY_TAG = (['scalar', 'sequence', 'mapping'] as const).map(
  (kind) => new yaml.Type('', { kind, multi: true }),
);

// Scalars stay text, so that `2024-01-01` is a name and not a date. `<<` stays a plain key, because
// Helm lets a merge override the keys before it and js-yaml does not. `json` allows repeated keys.
export const IDENTITY_OPTIONS = {
  schema: yaml.FAILSAFE_SCHEMA.extend({ implicit: [NULL], explicit: ANY_TAG }),
  json: true,
  maxDepth: MAX_NESTING,
};

const MERGE_KEY = '<<';
const GO_LINE_BREAKS = /\r\n?|[\x85\u2028\u2029]/g;
const BYTE_ORDER_MARK = '\ufeff';
const DOCUMENT_END = /^\.\.\.(\s|$)/m;

export function firstDocumentIn(text: string): string {
  return text.slice(0, DOCUMENT_END.exec(text)?.index);
}

function load(document: string): unknown {
  const text = document.replace(GO_LINE_BREAKS, '\n').replaceAll(BYTE_ORDER_MARK, '');
  const firstDocument = firstDocumentIn(text);
  try {
    return yaml.load(firstDocument, IDENTITY_OPTIONS);
  } catch (error) {
    if (!firstDocument.includes("\\'")) throw error;
    // Go knows the escape \' and YAML does not. Putting in a slash makes it \/, which is valid in
    // every style of string and ends none.
    return yaml.load(firstDocument.replaceAll("\\'", "\\/'"), IDENTITY_OPTIONS);
  }
}

/** Walks a parsed document, and counts its steps so that aliases cannot make the walk endless. */
class DocumentReader {
  readonly entries: ManifestEntry[] = [];
  private steps = 0;

  private step(depth: number, steps = 1): void {
    this.steps += steps;
    if (this.steps > MAX_ALIAS_STEPS || depth > MAX_NESTING) {
      throw overLimit('has aliases that expand too far');
    }
  }

  /** A mapping's value for a key. Of the key itself and a merge, the later one wins. */
  field(node: unknown, key: string, depth = 0): unknown {
    this.step(depth);
    if (!isMapping(node)) return undefined;
    const own = Object.hasOwn(node, key) ? node[key] : undefined;
    if (!Object.hasOwn(node, MERGE_KEY)) return own;
    const keys = Object.keys(node);
    this.step(depth, keys.length);
    const followsMerge = keys.indexOf(key) > keys.indexOf(MERGE_KEY);
    if (own !== undefined && followsMerge) return own;
    // A merge names one mapping, or a list of them.
    const sources = [node[MERGE_KEY]].flat();
    for (const source of sources) {
      const merged = this.field(source, key, depth + 1);
      if (merged !== undefined) return merged;
    }
    return own;
  }

  text(node: unknown, key: string): string {
    const value = this.field(node, key);
    return typeof value === 'string' ? value : '';
  }

  /** Collects an object, or the items of a list. An item without a type takes it from `list`. */
  read(node: unknown, list: { apiVersion: string; kind: string }, depth: number): void {
    this.step(depth);
    const apiVersion = this.text(node, 'apiVersion') || list.apiVersion;
    const kind = this.text(node, 'kind') || list.kind.replace(/List$/, '');
    const items = this.field(node, 'items');
    if (Array.isArray(items)) {
      for (const item of items) this.read(item, { apiVersion, kind }, depth + 1);
      return;
    }
    const metadata = this.field(node, 'metadata');
    const name = this.text(metadata, 'name');
    if (!kind || !name) return;
    const namespace = this.text(metadata, 'namespace');
    const entry: ManifestEntry = { apiVersion, kind, namespace, name };
    const trackers = this.trackersIn(metadata);
    if (trackers.length > 0) entry.trackers = trackers;
    const finalizers = this.finalizersIn(metadata);
    if (finalizers.length > 0) entry.finalizers = finalizers;
    this.entries.push(entry);
  }

  private finalizersIn(metadata: unknown): string[] {
    const listed = this.field(metadata, 'finalizers');
    if (!Array.isArray(listed)) return [];
    return listed.slice(0, MAX_FINALIZERS_PER_OBJECT).filter((name) => typeof name === 'string');
  }

  private trackersIn(metadata: unknown): PartyName[] {
    const marks: Required<Pick<ObjectMeta, KeyField['section']>> = { labels: {}, annotations: {} };
    for (const { section, key } of TRACKING_FIELDS) {
      marks[section][key] = this.text(this.field(metadata, section), key);
    }
    return namesOf(trackersOf(marks));
  }
}

/** js-yaml's own message quotes the document, which may be a Secret. */
export function whyUnparsed(error: unknown): UnreadableError {
  const { reason, mark } = error as Partial<yaml.YAMLException>;
  if (reason?.includes('maxDepth') || error instanceof RangeError) {
    return overLimit(`is nested more than ${MAX_NESTING} deep`);
  }
  const place = mark ? ` at its line ${mark.line + 1}` : '';
  return new UnreadableError('odd-yaml', `is not valid YAML${place}`);
}

function loadOrExplain(document: string): unknown {
  try {
    return load(document);
  } catch (error) {
    throw whyUnparsed(error);
  }
}

export function parseDocument(document: string): ManifestEntry[] {
  const reader = new DocumentReader();
  reader.read(loadOrExplain(document), { apiVersion: '', kind: '' }, 0);
  return reader.entries;
}

/** One annotation of the document's object, as the chart wrote it. */
export function parseAnnotation(document: string, key: string): string {
  const reader = new DocumentReader();
  const metadata = reader.field(loadOrExplain(document), 'metadata');
  const annotations = reader.field(metadata, 'annotations');
  return reader.text(annotations, key);
}
