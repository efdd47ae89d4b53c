/** Finds objects in a release's stored manifests, for commands that need more than identities. */
import { type Api, hasStatus } from '../../../kube/api';
import { groupOf, isSameObject, type ObjectRef } from '../../../model/objects';
import type { Scopes } from '../../../model/scopes';
import { ManifestReader, splitDocuments } from '../../../sources/helm/format/manifest';
import { splitReleaseName } from '../../../sources/helm/marks';
import type { History } from '../../../sources/helm/model/history';
import type { Revision } from '../../../sources/helm/model/revisions';
import { UserError } from '../../../util/errors';
import { type Body, parseBodies } from './manifest-bodies';
import { readRevision } from './release-lookup';

/** An object as one revision lists it. */
export interface StoredObject {
  ref: ObjectRef;
  history: History;
  revision: Revision;
  /** It may be a Secret's, so it is never shown. */
  document: string;
}

/** It throws an UnreadableError if the document cannot be read whole. */
export function bodyOf({ ref, document }: StoredObject): Body | undefined {
  return parseBodies(document).find(({ apiVersion, kind, metadata }) => {
    const isSameKind = groupOf(apiVersion) === ref.group && kind === ref.kind;
    const mayBeThere = !ref.namespace || (metadata.namespace || ref.namespace) === ref.namespace;
    return isSameKind && mayBeThere && metadata.name === ref.name;
  });
}

/** Each record is read once. */
export class StoredManifests {
  private readonly known = new Map<Revision, StoredObject[]>();

  constructor(
    private readonly api: Api,
    private readonly scopes: Scopes,
  ) {}

  /** In the order in which Helm applies them. */
  async objectsOf(history: History, revision: Revision): Promise<StoredObject[]> {
    const objects = this.known.get(revision) ?? (await this.read(history, revision));
    this.known.set(revision, objects);
    return objects;
  }

  /** From the revision that is live, or else from the newest that lists it. */
  async find(history: History, ref: ObjectRef): Promise<StoredObject | undefined> {
    const newestFirst = [...history.revisions].reverse();
    for (const revision of history.base ? [history.base, ...newestFirst] : newestFirst) {
      const objects = await this.objectsOf(history, revision);
      const found = objects.find((object) => isSameObject(object.ref, ref));
      if (found) return found;
    }
    return undefined;
  }

  /** For advice, to which a record that is damaged, or has just been removed, adds nothing. */
  async findIfReadable(history: History, ref: ObjectRef): Promise<StoredObject | undefined> {
    try {
      return await this.find(history, ref);
    } catch (error) {
      if (error instanceof UserError || hasStatus(error, 403, 404)) return undefined;
      throw error;
    }
  }

  private async read(history: History, revision: Revision): Promise<StoredObject[]> {
    const payload = await readRevision(this.api, revision);
    const home = payload.namespace ?? splitReleaseName(history.party.name).namespace;
    const reader = new ManifestReader();
    const objects: StoredObject[] = [];
    for (const document of splitDocuments(payload.manifest)) {
      for (const { apiVersion, kind, namespace, name } of await reader.read(document)) {
        const listed = { group: groupOf(apiVersion), kind, namespace: namespace || home, name };
        objects.push({ ref: this.scopes.resolve(listed), history, revision, document });
      }
    }
    return objects;
  }
}
