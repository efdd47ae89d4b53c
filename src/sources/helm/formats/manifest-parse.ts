/** The thorough way to read a document: js-yaml, bent to accept what Helm's Go reader accepts. */
import yaml from 'js-yaml';
import { isMapping } from '../../../model/objects';
import { ARGO_TRACKING_ID } from '../../argocd/marks';
import { FLUX_NAME, FLUX_NAMESPACE } from '../../flux/marks';
import { trackersOf } from '../../trackers';
import { MAX_ALIAS_STEPS, MAX_NESTING, overLimit, UnreadableError } from './limits';
import type { ManifestEntry } from './manifest-entry';

const NULL = new yaml.Type('tag:yaml.org,2002:null', {
  kind: 'scalar',
  resolve: (text: string | null) => text === null || ['~', 'null', 'Null', 'NULL'].includes(text),
  construct: () => null,
});
const ANY_TAG = (['scalar', 'sequence', 'mapping'] as const).map(
  (kind) => new yaml.Type('', { kind, multi: true }),
);

// Scalars stay text, so that `2024-01-01` is a name. `<<` stays a key: Helm lets a merge override earlier keys.
const OPTIONS = {
  schema: yaml.FAILSAFE_SCHEMA.extend({ implicit: [NULL], explicit: ANY_TAG }),
  json: true,
  maxDepth: MAX_NESTING,
};

function load(document: string): unknown {
  const text = document.replace(/\r\n?|[\x85\u2028\u2029]/g, '\n').replaceAll('\ufeff', '');
  const firstDocument = text.slice(0, /^\.\.\.(\s|$)/m.exec(text)?.index);
  try {
    return yaml.load(firstDocument, OPTIONS);
  } catch (error) {
    if (!firstDocument.includes("\\'")) throw error;
    // Go knows the escape \' and YAML does not. \/ is valid in every style of string, and ends none.
    return yaml.load(firstDocument.replaceAll("\\'", "\\/'"), OPTIONS);
  }
}

class DocumentReader {
  readonly entries: ManifestEntry[] = [];
  private steps = 0;

  private step(depth: number, steps = 1): void {
    this.steps += steps;
    if (this.steps > MAX_ALIAS_STEPS || depth > MAX_NESTING)
      throw overLimit('has aliases that expand too far');
  }

  /** A mapping's value for a key, through merges. */
  field(node: unknown, key: string, depth = 0): unknown {
    this.step(depth);
    if (!isMapping(node)) return undefined;
    const own = Object.hasOwn(node, key) ? node[key] : undefined;
    if (!Object.hasOwn(node, '<<')) return own;
    const keys = Object.keys(node);
    this.step(depth, keys.length);
    if (own !== undefined && keys.indexOf(key) > keys.indexOf('<<')) return own;
    for (const source of [node['<<']].flat()) {
      const merged = this.field(source, key, depth + 1);
      if (merged !== undefined) return merged;
    }
    return own;
  }

  text(node: unknown, key: string): string {
    const value = this.field(node, key);
    return typeof value === 'string' ? value : '';
  }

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
    const labels = this.field(metadata, 'labels');
    const trackers = trackersOf({
      annotations: {
        [ARGO_TRACKING_ID]: this.text(this.field(metadata, 'annotations'), ARGO_TRACKING_ID),
      },
      labels: {
        [FLUX_NAME]: this.text(labels, FLUX_NAME),
        [FLUX_NAMESPACE]: this.text(labels, FLUX_NAMESPACE),
      },
    });
    this.entries.push({
      apiVersion,
      kind,
      namespace: this.text(metadata, 'namespace'),
      name,
      ...(trackers.length ? { trackers } : {}),
    });
  }
}

function loadOrExplain(document: string): unknown {
  try {
    return load(document);
  } catch (error) {
    // js-yaml's message quotes the document, which may be a Secret.
    const { reason, mark } = error as Partial<yaml.YAMLException>;
    if (reason?.includes('maxDepth') || error instanceof RangeError)
      throw overLimit(`is nested more than ${MAX_NESTING} deep`);
    const place = mark ? ` at its line ${mark.line + 1}` : '';
    throw new UnreadableError('odd-yaml', `is not valid YAML${place}`);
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
  return reader.text(
    reader.field(reader.field(loadOrExplain(document), 'metadata'), 'annotations'),
    key,
  );
}
