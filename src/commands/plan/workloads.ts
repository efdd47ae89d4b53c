/**
 * Finds the workloads whose selector a manifest would change, which the API server refuses. It
 * reads the manifest itself, because the reader of records keeps identities only.
 */
import { isDeepStrictEqual } from 'node:util';
import { getIfExists } from '../../kube/requests';
import { describeObject, groupOf, isMapping, objectKey, type ObjectRef } from '../../model/objects';
import { UnreadableError } from '../../sources/helm/format/limits';
import { splitDocuments } from '../../sources/helm/format/manifest';
import { splitReleaseName } from '../../sources/helm/marks';
import { mapParallel } from '../../util/parallel';
import { parseBodies, type Body } from '../shared/helm/manifest-bodies';
import { PARALLEL_READS, type Planning } from './planning';

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];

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

/** Empty for YAML that only Helm can read. */
function bodiesIn(document: string): Body[] {
  try {
    return parseBodies(document);
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    return [];
  }
}

/** By the workload's key. One whose selector cannot be read is left out. */
function selectorsIn(manifest: string, releaseNamespace: string): Map<string, Selector> {
  const selectors = new Map<string, Selector>();
  const documents = [...splitDocuments(manifest)].filter((document) =>
    WORKLOAD_KINDS.some((kind) => document.includes(kind)),
  );
  for (const body of documents.flatMap(bodiesIn)) {
    const ref = {
      group: groupOf(body.apiVersion),
      kind: body.kind,
      namespace: textOf(body.metadata.namespace) || releaseNamespace,
      name: textOf(body.metadata.name),
    };
    const selector = isWorkload(ref) && selectorOf(body);
    if (selector) selectors.set(objectKey(ref), selector);
  }
  return selectors;
}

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
