/** Reads the JSON and YAML files that a user saved from a cluster. */
import yaml from 'js-yaml';
import { isMapping, type KubeObject } from '../../model/objects';
import { metadataFlaw } from '../../model/shape';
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
