import { GUARD } from '../model/names';
import type { KubeObject } from '../model/objects';
import { type Api, type CallOptions, hasStatus } from './api';

export interface Page<Item> {
  items: Item[];
  metadata: { resourceVersion: string; continue?: string };
}

export function resourcePath(
  apiVersion: string,
  plural: string,
  namespace?: string,
  name?: string,
): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${root}/${apiVersion}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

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

/** Server-side apply. It creates by name, so RBAC can confine it to that name, which it cannot for a POST. */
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

/** Lists a page at a time, and asks for the next while the caller works on this one. */
export async function* listPages<Item = KubeObject>(
  api: Api,
  path: string,
  pageSize: number,
  options: CallOptions = {},
): AsyncGenerator<Page<Item>> {
  const fetchPage = (token?: string): Promise<Page<Item>> =>
    api.call('GET', path, {
      ...options,
      query: { ...options.query, limit: pageSize, continue: token },
    });
  let next: Promise<Page<Item>> | undefined = fetchPage();
  while (next) {
    const page: Page<Item> = await next;
    next = page.metadata.continue ? fetchPage(page.metadata.continue) : undefined;
    // Its failure is thrown when its turn comes, and must not count as unhandled before.
    next?.catch(() => undefined);
    yield { metadata: page.metadata, items: page.items ?? [] };
  }
}

export async function listAll<Item = KubeObject>(
  api: Api,
  path: string,
  options: CallOptions = {},
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of listPages<Item>(api, path, 500, options)) items.push(...page.items);
  return items;
}
