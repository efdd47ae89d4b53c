/** Reads the selectors of a manifest's workloads. The reader of records keeps identities only. */
import yaml from 'js-yaml';
import { groupOf, isMapping, objectKey, type ObjectRef } from '../../model/objects';
import { MAX_NESTING } from '../../sources/helm/format/limits';
import { splitDocuments } from '../../sources/helm/format/manifest';

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];

// js-yaml's default schema has merges too, but would turn the label `2024-01-01` into a date.
const MERGE = new yaml.Type('tag:yaml.org,2002:merge', {
  kind: 'scalar',
  resolve: (text: string | null) => text === '<<',
});
const OPTIONS = {
  schema: yaml.CORE_SCHEMA.extend({ implicit: [MERGE] }),
  json: true,
  maxDepth: MAX_NESTING,
};

/** Two are deeply equal if the API server takes them for the same. */
export interface Selector {
  /** Each as `key=value`, sorted. */
  labels: string[];
  /** Each as `key Operator (values)`. Their order counts. */
  expressions: string[];
}

export function isWorkload({ group, kind }: ObjectRef): boolean {
  return group === 'apps' && WORKLOAD_KINDS.includes(kind);
}

const fieldsOf = (node: unknown): Record<string, unknown> => (isMapping(node) ? node : {});
const itemsOf = (node: unknown): unknown[] => (Array.isArray(node) ? node : []);

function textOf(node: unknown): string {
  const isScalar =
    typeof node === 'string' || typeof node === 'number' || typeof node === 'boolean';
  return isScalar ? String(node) : '';
}

function describeExpression(expression: unknown): string {
  const { key, operator, values } = fieldsOf(expression);
  return `${textOf(key)} ${textOf(operator)} (${itemsOf(values).map(textOf).join(',')})`;
}

export function selectorOf(workload: unknown): Selector | undefined {
  const { selector } = fieldsOf(fieldsOf(workload).spec);
  if (!isMapping(selector)) return undefined;
  const labels = Object.entries(fieldsOf(selector.matchLabels));
  return {
    labels: labels.map(([key, value]) => `${key}=${textOf(value)}`).sort(),
    expressions: itemsOf(selector.matchExpressions).map(describeExpression),
  };
}

/** The document's object, or the items of its list. Empty for YAML that only Helm can read. */
function objectsIn(document: string): unknown[] {
  try {
    const parsed = yaml.load(document, OPTIONS);
    const { items } = fieldsOf(parsed);
    return Array.isArray(items) ? items : [parsed];
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    return [];
  }
}

function refOf(object: unknown, releaseNamespace: string): ObjectRef {
  const { apiVersion, kind, metadata } = fieldsOf(object);
  const { namespace, name } = fieldsOf(metadata);
  return {
    group: groupOf(textOf(apiVersion)),
    kind: textOf(kind),
    namespace: textOf(namespace) || releaseNamespace,
    name: textOf(name),
  };
}

/** By the workload's key. One whose selector cannot be read is left out. */
export function selectorsIn(manifest: string, releaseNamespace: string): Map<string, Selector> {
  const selectors = new Map<string, Selector>();
  const documents = [...splitDocuments(manifest)].filter((document) =>
    WORKLOAD_KINDS.some((kind) => document.includes(kind)),
  );
  for (const object of documents.flatMap(objectsIn)) {
    const ref = refOf(object, releaseNamespace);
    const selector = isWorkload(ref) && selectorOf(object);
    if (selector) selectors.set(objectKey(ref), selector);
  }
  return selectors;
}
