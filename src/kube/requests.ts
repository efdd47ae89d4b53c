import { GUARD } from '../model/names';
import { describeObject, type KubeObject, needsSpec } from '../model/objects';
import { UserError } from '../util/errors';
import { backoff, sleep } from '../util/time';
import { type Api, type CallOptions, hasStatus } from './api';
import type { LocatedRef, ResourceType } from './discovery';

const MAX_CONFLICTS = 20;

export interface Page<Item> {
  items: Item[];
  metadata: { resourceVersion: string; continue?: string };
}

interface ListOptions extends CallOptions {
  pageSize?: number;
}

export function resourcePath(
  apiVersion: string,
  plural: string,
  namespace?: string,
  name?: string,
): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const collection = `${root}/${apiVersion}${scope}/${plural}`;
  return name ? `${collection}/${encodeURIComponent(name)}` : collection;
}

export function pathOf(type: ResourceType, namespace?: string, name?: string): string {
  return resourcePath(type.apiVersion, type.plural, namespace, name);
}

/** Undefined when the API server answers with one of these statuses. */
export async function ignoring<Result>(
  statuses: number[],
  call: Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

/** For work that reads an object, and writes it only if nobody else has since. */
export async function retryingConflicts<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await work();
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts >= MAX_CONFLICTS) throw error;
      await sleep(backoff(0));
    }
  }
}

export function getIfExists<Result = KubeObject>(
  api: Api,
  path: string,
  options?: CallOptions,
): Promise<Result | undefined> {
  return ignoring([404], api.call<Result>('GET', path, options));
}

export function mergePatch<Result = KubeObject>(
  api: Api,
  path: string,
  body: unknown,
  options: CallOptions = {},
): Promise<Result> {
  return api.call('PATCH', path, {
    ...options,
    body,
    contentType: 'application/merge-patch+json',
    query: { fieldManager: GUARD, ...options.query },
  });
}

/**
 * Server-side apply. It creates an object by name, so RBAC can confine it to that name, which RBAC
 * cannot do for a POST.
 */
export function apply<Result = KubeObject>(
  api: Api,
  path: string,
  body: object,
  options: CallOptions = {},
): Promise<Result> {
  return api.call('PATCH', path, {
    ...options,
    body,
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager: GUARD, force: true },
  });
}

export async function* listPages<Item = KubeObject>(
  api: Api,
  path: string,
  { pageSize = 500, ...options }: ListOptions = {},
): AsyncGenerator<Page<Item>> {
  let token: string | undefined;
  do {
    const query = { ...options.query, limit: pageSize, continue: token };
    const page = await api.call<Page<Item>>('GET', path, { ...options, query });
    // The API server may send null for an empty page.
    yield { metadata: page.metadata, items: page.items ?? [] };
    token = page.metadata.continue;
  } while (token);
}

/** It holds one page at a time. */
export async function* listEach<Item = KubeObject>(
  api: Api,
  path: string,
  options?: ListOptions,
): AsyncGenerator<Item> {
  for await (const page of listPages<Item>(api, path, options)) yield* page.items;
}

export async function listAll<Item = KubeObject>(
  api: Api,
  path: string,
  options?: ListOptions,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of listEach<Item>(api, path, options)) items.push(item);
  return items;
}

/** Metadata alone, wherever that is enough. */
export function readLiveObject(
  api: Api,
  { ref, path }: LocatedRef,
): Promise<KubeObject | undefined> {
  return getIfExists(api, path, needsSpec(ref) ? {} : { metadataOnly: 'object' });
}

export async function requireLiveObject(api: Api, located: LocatedRef): Promise<KubeObject> {
  const object = await readLiveObject(api, located);
  if (!object) throw new UserError(`there is no ${describeObject(located.ref)}`);
  return object;
}

/** It is NaN if the API server does not tell. */
export async function serverTime(api: Api): Promise<number> {
  let now = NaN;
  await api.call('GET', '/version', { onServerTime: (time) => (now = time) });
  return now;
}

/**
 * Whoever changes a field becomes its manager, and Helm 4 fails on a field that someone else
 * manages. This gives up what `manager` has patched. If the object has changed again since,
 * it is read anew.
 */
export async function giveUpFields(
  api: Api,
  path: string,
  { metadata }: KubeObject,
  manager: string,
): Promise<void> {
  const { resourceVersion, managedFields: all = [] } = metadata;
  const managedFields = all.filter((one) => one.manager !== manager || one.operation === 'Apply');
  if (managedFields.length === all.length) return;
  const options = { query: { fieldManager: manager }, metadataOnly: 'object' } as const;
  const patch = { metadata: { resourceVersion, managedFields } };
  if (await ignoring([409], mergePatch(api, path, patch, options))) return;
  const current = await api.call('GET', path, { metadataOnly: 'object' });
  if (current.metadata.resourceVersion === resourceVersion) return;
  await giveUpFields(api, path, current, manager);
}
