/**
 * Creates an object as Helm 4 would: by a server-side apply under Helm's field manager. With any
 * other manager, or with a POST, Helm 4's next change of a field would be a conflict.
 */
import { type Api, ApiError, hasStatus } from '../../kube/api';
import { GUARD } from '../../model/names';
import { isCrd, isNamespace, isVolume, type KubeObject, type ObjectRef } from '../../model/objects';
import { describeParty, type PartyName } from '../../model/party';
import {
  MANAGED_BY,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  splitReleaseName,
} from '../../sources/helm/marks';
import type { Body } from '../shared/helm/manifest-bodies';
import type { StoredObject } from '../shared/helm/stored-manifests';

/** Why one object cannot be brought back. The others still are. */
export class Obstacle extends Error {}

const HELM_MANAGER = 'helm';
/**
 * No object has this version, as the store's first write gets 2. An apply that bears it creates
 * an absent object, and is a conflict for one that exists, so it cannot overwrite.
 */
const NO_OBJECTS_VERSION = '1';
/** An apply refuses unknown fields and repeated list keys, which Helm 3 lets pass. */
const TOO_LOOSE_TO_APPLY = 'failed to create typed patch object';

export interface Creation {
  path: string;
  body: Body;
  /** What a claim's spec needs and its chart may lack, such as the name of its volume. */
  addedSpec: object | undefined;
  dryRun: string | undefined;
}

/** The manifest's object with the marks that Helm adds, and without what the server sets. */
export function markedBody(stored: Body, ref: ObjectRef, release: PartyName): Body {
  const { name, namespace } = splitReleaseName(release);
  const { status: _status, ...body } = stored;
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...given } = body.metadata;
  const metadata = {
    ...given,
    namespace: ref.namespace || undefined,
    labels: { ...given.labels, [MANAGED_BY]: 'Helm' },
    annotations: { ...given.annotations, [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace },
  };
  return { ...body, metadata };
}

function applyAs(api: Api, manager: string, creation: Creation, body: object): Promise<KubeObject> {
  return api.call('PATCH', creation.path, {
    body,
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager: manager, dryRun: creation.dryRun },
  });
}

/**
 * Helm 4 would try to remove a field that its manager owns and its chart lacks, and a claim's
 * spec cannot be changed. So the added fields are handed to the guard's own manager.
 */
async function handOverAddedSpec(api: Api, creation: Creation, made: KubeObject): Promise<void> {
  const { body, addedSpec } = creation;
  const { name, namespace, uid } = made.metadata;
  const { apiVersion, kind } = body;
  const share = { apiVersion, kind, metadata: { name, namespace, uid }, spec: addedSpec };
  await applyAs(api, GUARD, creation, share);
  await applyAs(api, HELM_MANAGER, creation, { ...body, metadata: { ...body.metadata, uid } });
}

async function applyOrPost(api: Api, creation: Creation): Promise<void> {
  const { path, body, addedSpec, dryRun } = creation;
  const whole = addedSpec ? { ...body, spec: { ...(body.spec as object), ...addedSpec } } : body;
  const metadata = { ...body.metadata, resourceVersion: NO_OBJECTS_VERSION };
  try {
    const made = await applyAs(api, HELM_MANAGER, creation, { ...whole, metadata });
    if (addedSpec && !dryRun) await handOverAddedSpec(api, creation, made);
  } catch (error) {
    if (!(error instanceof ApiError) || !error.message.includes(TOO_LOOSE_TO_APPLY)) throw error;
    const collection = path.slice(0, path.lastIndexOf('/'));
    const query = { fieldManager: HELM_MANAGER, dryRun };
    await api.call('POST', collection, { body: whole, query });
  }
}

/** Returns false if the object exists, and has been left as it is. */
export async function createObject(api: Api, creation: Creation): Promise<boolean> {
  try {
    await applyOrPost(api, creation);
    return true;
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    throw error;
  }
}

/** The API server and its webhooks quote what they reject, which for a Secret may be its data. */
export function describeRefusal({ group, kind }: ObjectRef, error: ApiError): string {
  if (group !== '' || kind !== 'Secret') return error.message;
  const hint = error.status === 403 ? '; check that you may get, create and patch Secrets' : '';
  return `the API server answered ${error.status}, in words that may quote the Secret${hint}`;
}

function aboutContents({ ref }: StoredObject): string[] {
  if (isNamespace(ref)) return ["What was in it and is in no release's manifest stays lost."];
  if (isCrd(ref)) return ["Its instances that are in no release's manifest stay lost."];
  return isVolume(ref) ? ['It has data only if the storage that it names is still there.'] : [];
}

function aboutRevision({ history, revision }: StoredObject): string[] {
  if (revision === history.base) return [];
  const release = describeParty(history.party);
  const cause = history.held.includes(revision)
    ? `Only a failed revision of ${release} lists it`
    : `It was dropped by ${release}`;
  return [`${cause}. The chart must list it again, or no release will manage it.`];
}

export function remarksOn(stored: StoredObject): string[] {
  return [...aboutContents(stored), ...aboutRevision(stored)];
}
