/** Finds the objects that a user means. */
import type { Api } from '../../kube/api';
import { locateMatching, type Discovery, type LocatedRef } from '../../kube/discovery';
import { pathOf } from '../../kube/requests';
import { groupOf, objectKey, type ObjectRef, qualifiedKind } from '../../model/objects';
import { ManifestReader, splitDocuments } from '../../sources/helm/format/manifest';
import { splitReleaseName } from '../../sources/helm/marks';
import type { History } from '../../sources/helm/model/history';
import { UserError } from '../../util/errors';
import { distinctBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';
import { readRevision } from '../shared/helm/release-lookup';

const PARALLEL_LISTS = 4;

export interface Selection {
  selector?: string;
  subchart?: string;
  /** As kubectl takes them, such as `pvc` or `deployments.apps`. */
  kinds?: string[];
}

/** Helm heads each document with its template's path, such as `app/charts/db/templates/x.yaml`. */
function subchartsOf(document: string): string[] {
  const nesting = /^# Source: [^/\n]+\/((?:charts\/[^/\n]+\/)*)/m.exec(document)?.[1] ?? '';
  return [...nesting.matchAll(/charts\/([^/]+)\//g)].map(([, name = '']) => name);
}

function documentsOfSubchart(release: string, documents: string[], subchart: string): string[] {
  const chosen = documents.filter((document) => subchartsOf(document).includes(subchart));
  if (chosen.length > 0) return chosen;
  const known = [...new Set(documents.flatMap(subchartsOf))];
  const hint = known.length > 0 ? `; it has ${known.join(', ')}` : '';
  throw new UserError(`release ${release} has no subchart "${subchart}" with objects${hint}`);
}

async function listedObjects(
  api: Api,
  history: History,
  subchart: string | undefined,
): Promise<ObjectRef[]> {
  const release = history.party.name;
  const payloads = await Promise.all(history.held.map((revision) => readRevision(api, revision)));
  const all = payloads.flatMap((payload) => [...splitDocuments(payload.manifest)]);
  const documents = subchart === undefined ? all : documentsOfSubchart(release, all, subchart);
  const reader = new ManifestReader();
  const entries = await reader.read(documents.join('\n---\n'));
  if (reader.problem) {
    const cause = reader.problem.message;
    throw new UserError(`the manifest of release ${release} cannot be read: ${cause}`);
  }
  return entries.map(({ apiVersion, kind, namespace, name }) => ({
    group: groupOf(apiVersion),
    kind,
    namespace: namespace || splitReleaseName(release).namespace,
    name,
  }));
}

/** Those of the release's objects that exist and match. With an empty selection, all of them. */
export async function selectObjects(
  { api, discovery }: { api: Api; discovery: Discovery },
  history: History,
  { selector, subchart, kinds }: Selection,
): Promise<LocatedRef[]> {
  const listed = await listedObjects(api, history, subchart);
  const wantedKinds = kinds?.map((kind) => qualifiedKind(discovery.require(kind)));
  const located = listed
    .filter((ref) => wantedKinds?.includes(qualifiedKind(ref)) ?? true)
    .flatMap((ref) => discovery.locate(ref) ?? []);

  const collections = distinctBy(located, ({ type, ref }) => pathOf(type, ref.namespace));
  const found = await mapParallel(collections, PARALLEL_LISTS, ({ type, ref }) =>
    locateMatching(api, type, ref.namespace, selector),
  );
  const matching = new Set(found.flat().map(({ ref }) => objectKey(ref)));
  return located.filter(({ ref }) => matching.has(objectKey(ref)));
}

/** The objects of these kinds that match, whoever owns them. */
export async function selectInCluster(
  { api, discovery }: { api: Api; discovery: Discovery },
  namespace: string,
  { selector, kinds = [] }: Selection,
): Promise<LocatedRef[]> {
  const types = kinds.map((kind) => discovery.require(kind));
  const found = await mapParallel(types, PARALLEL_LISTS, (type) =>
    locateMatching(api, type, namespace, selector),
  );
  return found.flat();
}
