/** Finds the objects of a release that a user means. */
import { UserError } from '../../util/errors';
import { groupOf, objectKey, type ObjectRef } from '../../model/objects';
import { mapParallel } from '../../util/parallel';
import { ManifestReader, splitDocuments } from '../../sources/helm/formats/manifest';
import { splitReleaseId } from '../../sources/helm/marks';
import type { Api } from '../../kube/api';
import { type Discovery, locate, type LocatedRef } from '../../kube/discovery';
import { listAll, resourcePath } from '../../kube/requests';
import type { History } from '../../sources/helm/history';
import { readRevision } from '../../sources/helm/release-lookup';

export interface Selection {
  selector?: string;
  subchart?: string;
}

function subchartsOf(document: string): string[] {
  const source = /^# Source: [^/\n]+\/((?:charts\/[^/\n]+\/)*)/m.exec(document)?.[1] ?? '';
  return source.split('/').filter((_, index) => index % 2 === 1);
}

async function listedObjects(
  api: Api,
  history: History,
  subchart: string | undefined,
): Promise<ObjectRef[]> {
  const payloads = await Promise.all(history.held.map((revision) => readRevision(api, revision)));
  const documents = payloads.flatMap((payload) => [...splitDocuments(payload.manifest)]);
  const chosen = documents.filter(
    (document) => subchart === undefined || subchartsOf(document).includes(subchart),
  );
  if (subchart !== undefined && !chosen.length) {
    const known = [...new Set(documents.flatMap(subchartsOf))];
    throw new UserError(
      `release ${history.release} has no subchart "${subchart}" with objects${known.length ? `; it has ${known.join(', ')}` : ''}`,
    );
  }
  const reader = new ManifestReader();
  const entries = await reader.read(chosen.join('\n---\n'));
  if (reader.problem)
    throw new UserError(
      `the manifest of release ${history.release} cannot be read: ${reader.problem}`,
    );
  return entries.map(({ apiVersion, kind, namespace, name }) => ({
    group: groupOf(apiVersion),
    kind,
    namespace: namespace || splitReleaseId(history.release).namespace,
    name,
  }));
}

/** Those of the release's objects that exist and match. With an empty selection, all of them. */
export async function selectObjects(
  api: Api,
  discovery: Discovery,
  history: History,
  { selector, subchart }: Selection,
): Promise<LocatedRef[]> {
  const located = (await listedObjects(api, history, subchart)).flatMap((ref) => {
    const type = discovery.typeOf(ref);
    return type ? [locate(type, ref.namespace, ref.name)] : [];
  });
  const collections = new Map(
    located.map(({ type, ref }) => [
      resourcePath(type.apiVersion, type.plural, ref.namespace),
      ref,
    ]),
  );
  const matching = await mapParallel([...collections], 4, async ([path, ref]) =>
    (await listAll(api, path, { query: { labelSelector: selector }, metadataOnly: 'list' })).map(
      ({ metadata }) => objectKey({ ...ref, name: metadata.name ?? '' }),
    ),
  );
  const keys = new Set(matching.flat());
  return located.filter(({ ref }) => keys.has(objectKey(ref)));
}
