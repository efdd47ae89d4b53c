/**
 * Finds the workloads whose selector a manifest would change, which the API server refuses. It
 * reads the manifest itself, because the reader of records keeps identities only.
 */
import { isDeepStrictEqual } from 'node:util';
import yaml from 'js-yaml';
import { getIfExists } from '../../kube/requests';
import { describeObject, groupOf, isMapping, objectKey, type ObjectRef } from '../../model/objects';
import { MAX_NESTING } from '../../sources/helm/format/limits';
import { splitDocuments } from '../../sources/helm/format/manifest';
import { splitReleaseName } from '../../sources/helm/marks';
import { mapParallel } from '../../util/parallel';
import { PARALLEL_READS, type Planning } from './planning';

function describeSelector({ labels, expressions }: Selector): string {
  return [...labels, ...expressions].join(',');
}

function describeChange(live: Selector, wanted: Selector): string | undefined {
  if (isDeepStrictEqual(live, wanted)) return undefined;
  const change =
    'its selector is immutable, and Helm would fail to change it ' +
    `from ${describeSelector(live)} to ${describeSelector(wanted)}`;
  // A server-side apply replaces a selector whole, where a patch merges it.
  const onlyLeavesOut =
    wanted.labels.every((label) => live.labels.includes(label)) &&
    (wanted.expressions.length === 0 || isDeepStrictEqual(wanted.expressions, live.expressions));
  if (!onlyLeavesOut) return change;
  return `${change} (Helm 3 passes, unless this release's last revision set what is left out)`;
}

/** By the object's key, why Helm would fail on it. */
export async function selectorChanges(
  planning: Planning,
  existing: ObjectRef[],
): Promise<Map<string, string>> {
  const { view, rehearsal } = planning;
  const changes = new Map<string, string>();
  const workloads = existing.filter(isWorkload).flatMap((ref) => view.discovery.locate(ref) ?? []);
  if (workloads.length === 0) return changes;

  const { namespace } = splitReleaseName(rehearsal.inventory.party.name);
  const selectors = selectorsIn(rehearsal.manifest, namespace);
  await mapParallel(workloads, PARALLEL_READS, async ({ ref, path }) => {
    const wanted = selectors.get(objectKey(ref));
    if (!wanted) {
      planning.onNote(`no selector was found for ${describeObject(ref)}, so it is not compared`);
      return;
    }
    const live = selectorOf(await getIfExists(view.api, path));
    const change = live && describeChange(live, wanted);
    if (change) changes.set(objectKey(ref), change);
  });
  return changes;
}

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

function isWorkload({ group, kind }: ObjectRef): boolean {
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

function selectorOf(workload: unknown): Selector | undefined {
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
function selectorsIn(manifest: string, releaseNamespace: string): Map<string, Selector> {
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
