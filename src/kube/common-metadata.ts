/** Puts the labels and annotations that a cluster's own policies demand on the guard's objects. */
import type { KubeObject } from '../model/objects';
import { type Api, type ApiError, type CallOptions, hasStatus } from './api';

export interface CommonMetadata {
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

type Method = Parameters<Api['call']>[0];

/** The statuses with which admission policies and webhooks refuse a write. */
export function isRefusal(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422);
}

/** What the guard sets itself wins, since it finds its objects by that. */
function addTo(options: CallOptions, common: CommonMetadata): CallOptions {
  const body = options.body as Partial<KubeObject>;
  const metadata = {
    ...body.metadata,
    labels: { ...common.labels, ...body.metadata?.labels },
    annotations: { ...common.annotations, ...body.metadata?.annotations },
  };
  return { ...options, body: { ...body, metadata } };
}

/**
 * A whole object always gets them, and a patch only if it is refused without. The chart sets them
 * too, and if an old replica patched a changed value back, Helm's next apply would meet a conflict.
 */
async function send<Result>(
  api: Api,
  common: CommonMetadata,
  [method, path, options]: [Method, string, CallOptions | undefined],
): Promise<Result> {
  if (!options?.body || method === 'DELETE') return api.call(method, path, options);
  const isWhole = method !== 'PATCH' || options.contentType === 'application/apply-patch+yaml';
  if (isWhole) return api.call(method, path, addTo(options, common));
  try {
    return await api.call<Result>(method, path, options);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return api.call(method, path, addTo(options, common));
  }
}

/** Only for the server, which writes no object but its own. */
export function withCommonMetadata(api: Api, common: CommonMetadata): Api {
  if (Object.keys({ ...common.labels, ...common.annotations }).length === 0) return api;
  const wrap = (inner: Api): Api => ({
    server: inner.server,
    call: (method, path, options) => send(inner, common, [method, path, options]),
    listCached: (...args) => inner.listCached(...args),
    watch: (...args) => inner.watch(...args),
  });
  return { ...wrap(api), background: api.background && wrap(api.background) };
}
