import type { KubeObject } from '../model/objects';

export type Query = Record<string, string | number | boolean | undefined>;

export interface CallOptions {
  query?: Query;
  body?: unknown;
  contentType?: string;
  /** Ask for metadata alone, so that no body or Secret data crosses the wire. */
  metadataOnly?: 'object' | 'list';
  /**
   * For the whole call, retries included. A call that names one is pressed for time, and never
   * waits for a connection behind calls that do not.
   */
  timeout?: number;
  /** Ends the call, and any wait for a retry. */
  signal?: AbortSignal;
  onWarning?: (warning: string) => void;
  /** Hears the time by the API server's clock, rounded down to the second. */
  onServerTime?: (time: number) => void;
}

export interface WatchEvent<Item = KubeObject> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: Item;
}

/** All that the rest of the guard knows of the Kubernetes API. */
export interface Api {
  /** The API server's address. */
  readonly server?: string;
  /** The same API over connections of its own, for work that no verdict waits for. */
  readonly background?: Api;
  /** Gets the credentials now, which may prompt the user. Any call would do that by itself. */
  logIn?(): Promise<void>;
  /** Tries again while the API server asks for that. */
  call<Result = KubeObject>(
    method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    path: string,
    options?: CallOptions,
  ): Promise<Result>;
  /**
   * Lists from the API server's cache, which may be a little behind and cannot be paged. The items
   * are handed over as they arrive. Returns the resource version that they are from.
   *
   * With paged lists instead, the first load was measured to take 61% longer, and five times as
   * much of the API server's CPU.
   */
  listCached(
    path: string,
    options: CallOptions,
    take: (item: KubeObject) => Promise<void>,
  ): Promise<string>;
  /**
   * Ends when the server ends it. Fails on an error event, on a long silence, or when aborted. It
   * also fails on a 429, because its caller must know that it is not hearing of changes.
   */
  watch<Item = KubeObject>(
    path: string,
    query: Query,
    signal: AbortSignal,
  ): AsyncIterable<WatchEvent<Item>>;
}

const SECRET_PATH = /(\/(?:validate|mutate|stamp|grace|probe)\/)[0-9a-f]{32}/g;

/** The API server puts a hook's URL into its error when it cannot call that hook. */
function withoutSecrets(text: string): string {
  return text.replace(SECRET_PATH, '$1(secret)');
}

/** The API server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** How many milliseconds it asked the client to wait before another try. */
    readonly retryAfter?: number,
  ) {
    super(withoutSecrets(message));
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A client gives up after ten retries, so it is asked for one only if the fault may pass. */
export function mayPass(error: unknown): boolean {
  return !(error instanceof ApiError) || error.status >= 500 || hasStatus(error, 401, 409, 429);
}
