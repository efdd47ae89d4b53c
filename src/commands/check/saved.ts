/** Fills the sources from the JSON and YAML files that a user saved from a cluster. */
import yaml from 'js-yaml';
import { definedKind, groupOf, isMapping, type KubeObject } from '../../model/objects';
import type { Scopes } from '../../model/scopes';
import { metadataFlaw } from '../../model/shape';
import type { GitOpsTool } from '../../sources/gitops/tool';
import { readContent } from '../../sources/helm/format/content';
import { readHeader, type RecordHeader } from '../../sources/helm/format/record';
import { pageNumberOf, readPage } from '../../sources/notes';
import type { Sources } from '../../sources/sources';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { parseJson } from '../../util/json';

export async function readDocuments(path: string, maxMiB: number): Promise<unknown[]> {
  const text = await readTextFile(path, maxMiB);
  const json = parseJson(text);
  if (json !== undefined) return [json];
  try {
    const documents = yaml.loadAll(text, null, { schema: yaml.CORE_SCHEMA });
    return documents.filter((document) => document !== null);
  } catch (error) {
    // The parser's own message quotes the file, which may hold a Secret.
    const line = ((error as yaml.YAMLException).mark?.line ?? 0) + 1;
    throw new UserError(`${path} is neither JSON nor YAML: see its line ${line}`);
  }
}

function itemsOf(document: unknown): unknown[] {
  return isMapping(document) && Array.isArray(document.items) ? document.items : [document];
}

/** The file may hold objects, arrays of them, or lists as kubectl prints them. */
export async function readObjects(path: string, maxMiB: number): Promise<KubeObject[]> {
  const documents = await readDocuments(path, maxMiB);
  const items = documents.flat().flatMap(itemsOf);
  for (const item of items) {
    const flaw = metadataFlaw(isMapping(item) ? item.metadata : undefined);
    if (!flaw) continue;
    throw new UserError(
      `${path} must hold Secrets or ConfigMaps as kubectl get prints them: ` +
        `${flaw.field} must be ${flaw.expected}`,
    );
  }
  return items as KubeObject[];
}

interface SavedRecord {
  header: RecordHeader;
  record: KubeObject;
}

function recordsAmong(objects: KubeObject[], recordOwners: string[]): SavedRecord[] {
  return objects.flatMap((record) => {
    if (!recordOwners.includes(record.metadata.labels?.owner ?? '')) return [];
    const driver = record.kind === 'ConfigMap' ? 'configmaps' : 'secrets';
    const header = readHeader(driver, record.metadata);
    return header ? [{ header, record }] : [];
  });
}

function learnScope(scopes: Scopes, object: KubeObject): void {
  const ref = { group: 'apiextensions.k8s.io', kind: object.kind ?? '', namespace: '', name: '' };
  const kind = definedKind(ref, object);
  const { spec } = object as { spec?: unknown };
  if (kind !== undefined && isMapping(spec)) scopes.learn(kind, spec.scope !== 'Cluster');
}

function isPartyOf({ apiVersion = '', kind }: KubeObject, tool: GitOpsTool): boolean {
  return kind === tool.kind && groupOf(apiVersion) === tool.group;
}

/**
 * The objects may be records, their chunks, Applications, Kustomizations, the guard's notes and
 * CRDs. Returns how many were records.
 */
export async function loadSaved(
  { ledger, releases, gitOps }: Sources,
  objects: KubeObject[],
  recordOwners: string[],
  now: number,
): Promise<number> {
  for (const object of objects) {
    const page = pageNumberOf(object);
    if (page !== undefined) ledger.notes.byNumber.set(page, readPage(object));
    learnScope(ledger.scopes, object);
    const parties = gitOps.find(({ tool }) => isPartyOf(object, tool));
    parties?.put(object);
    if (parties) ledger.toolsInSight.add(parties.tool);
  }
  const records = recordsAmong(objects, recordOwners);
  // Which contents matter is known only once every status is.
  for (const { header } of records) releases.put(header, undefined, now);
  // The newest come first, so that each past revision can be held against the current ones.
  records.sort((left, right) => right.header.version - left.header.version);
  for (const { header, record } of records) {
    const neighbours = (name: string): KubeObject | undefined =>
      objects.find(
        ({ metadata }) => metadata.name === name && metadata.namespace === header.storageNamespace,
      );
    const content = await readContent(header, record, (name) => Promise.resolve(neighbours(name)));
    releases.put(header, content, now);
  }
  for (const history of releases.all()) releases.publish(history);
  return records.length;
}
