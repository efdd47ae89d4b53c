import type { Problem } from '../../../model/inventory';
import { groupOf, type KubeObject, type ObjectRef } from '../../../model/objects';
import type { PartyName } from '../../../model/party';
import { detached } from '../../../util/text';
import { UnreadableError } from './limits';
import { ManifestReader } from './manifest';
import type { ManifestEntry } from './manifest-parse';
import { type ChunkSource, type Payload, readPayload } from './payload';
import type { RecordAddress } from './record';

/**
 * An object that a manifest lists. Its namespace defaults to the release's, and means nothing if
 * the kind is cluster-scoped.
 */
export interface ListedObject extends ObjectRef {
  apiVersion: string;
  trackers: PartyName[] | undefined;
  finalizers: string[] | undefined;
  /** The guard added it to a failed revision's manifest. */
  isAppended?: boolean;
}

export interface ListedHook extends ListedObject {
  events: string[];
}

/** All that the guard keeps of a record's payload: identities. */
export interface Content {
  /** The release's namespace; unknown if the payload could not be opened. */
  namespace: string | undefined;
  objects: ListedObject[];
  hooks: ListedHook[];
  isRollback: boolean;
  isInPreDeleteHook: boolean;
  firstDeployed?: number;
  /** Why the lists above are empty or incomplete. */
  problem: Problem | undefined;
}

/** It stands between a chart's own documents and those that the guard has added. */
export const APPENDED = '\n---\n# release-guard kept what follows, and lists it for a rollback.\n';

const HOOK_EVENT = /^((pre|post)-(install|upgrade|rollback|delete)|test)$/;

/** The entry's strings are slices of the manifest, which must not stay in memory with them. */
function listed(entry: ManifestEntry, releaseNamespace: string): ListedObject {
  const apiVersion = detached(entry.apiVersion);
  return {
    group: groupOf(apiVersion),
    kind: detached(entry.kind),
    namespace: entry.namespace ? detached(entry.namespace) : releaseNamespace,
    name: detached(entry.name),
    apiVersion,
    trackers: entry.trackers?.map(detached),
    finalizers: entry.finalizers?.map(detached),
  };
}

export function unreadable(problem: Problem, namespace?: string): Content {
  return {
    namespace,
    objects: [],
    hooks: [],
    isRollback: false,
    isInPreDeleteHook: false,
    problem,
  };
}

export async function contentOf(payload: Payload, storageNamespace: string): Promise<Content> {
  const namespace = payload.namespace ?? storageNamespace;
  const reader = new ManifestReader();
  const [rendered = '', ...appended] = payload.manifest.split(APPENDED);
  const objects = (await reader.read(rendered)).map((entry) => listed(entry, namespace));
  for (const entry of await reader.read(appended.join(APPENDED))) {
    objects.push({ ...listed(entry, namespace), isAppended: true });
  }
  const hooks: ListedHook[] = [];
  for (const hook of payload.hooks) {
    const events = [...new Set(hook.events)].filter((event) => HOOK_EVENT.test(event));
    for (const entry of await reader.read(hook.manifest)) {
      hooks.push({ ...listed(entry, namespace), events });
    }
  }
  const { isRollback, isInPreDeleteHook, firstDeployed } = payload;
  const { problem } = reader;
  return { namespace, objects, hooks, isRollback, isInPreDeleteHook, firstDeployed, problem };
}

async function decode(
  address: RecordAddress,
  record: KubeObject,
  chunkNamed: ChunkSource,
): Promise<Content> {
  let payload: Payload | undefined;
  try {
    payload = await readPayload(address.driver, record, chunkNamed);
    return await contentOf(payload, address.storageNamespace);
  } catch (error) {
    if (error instanceof UnreadableError) return unreadable(error.problem, payload?.namespace);
    throw error;
  }
}

let lastInLine: Promise<unknown> = Promise.resolve();

/**
 * Never fails on a bad record: the content then names the problem. Records are decoded one at a
 * time, so the limits on one record bound the memory of all.
 */
export function readContent(
  address: RecordAddress,
  record: KubeObject,
  chunkNamed: ChunkSource,
): Promise<Content> {
  const content = lastInLine.then(() => decode(address, record, chunkNamed));
  lastInLine = content.catch(() => undefined);
  return content;
}
