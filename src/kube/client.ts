import type { IncomingMessage } from 'node:http';
import pTimeout, { TimeoutError } from 'p-timeout';
import type { KubeObject } from '../model/objects';
import { messageOf, UserError } from '../util/errors';
import { parseJson } from '../util/json';
import { MINUTE, SECOND, sleep } from '../util/time';
import {
  ApiError,
  hasStatus,
  type Api,
  type CallOptions,
  type Query,
  type WatchEvent,
} from './api';
import type { ClusterOptions } from './kubeconfig';
import { ListSplitter } from './list-splitter';
import { findLogin, type Login } from './login';
import { lines, newPool, open, parseEvent, readBody } from './wire';

/** As many as kubectl makes. */
const MAX_RETRIES = 10;
/** For a caller without a deadline. An overloaded API server asks for up to 32 s at a time. */
const RETRY_PATIENCE = 2 * MINUTE;
/** For a 429 that names no wait, as a gateway may send it. */
const DEFAULT_WAIT = SECOND;
/** A wait is lengthened by up to this share, so that refused requests do not come back at once. */
const JITTER = 0.25;

/** These two say that nothing was done, so even a write may be repeated. A 500 or 504 does not. */
function askedWait(error: unknown): number | undefined {
  if (hasStatus(error, 429)) return error.retryAfter ?? DEFAULT_WAIT;
  return hasStatus(error, 503) ? error.retryAfter : undefined;
}

/** Undefined when the error stands. A wait that would pass the deadline is not begun. */
function waitBeforeRetry(
  error: unknown,
  earlierRetries: number,
  deadline: number,
): number | undefined {
  const asked = askedWait(error);
  if (asked === undefined || earlierRetries >= MAX_RETRIES) return undefined;
  const spare = deadline - Date.now() - asked;
  if (spare <= 0) return undefined;
  // The jitter leaves time for the request itself.
  return asked + Math.random() * Math.min(asked * JITTER, spare / 2);
}

const DEFAULT_TIMEOUT = 30 * SECOND;
/** The API server's own limit on a request. */
const LIST_TIMEOUT = 60 * SECOND;
/** The server ends each watch after this long, so a longer silence is a stall. */
const WATCH_SECONDS = 8;
const WATCH_SILENCE = (WATCH_SECONDS + 3) * SECOND;
const POOL_SIZE = 32;

type Reader = (response: IncomingMessage) => Promise<unknown>;

interface Call {
  method: string;
  path: string;
  options: CallOptions;
  /** For each attempt, if the caller names no timeout for them all. */
  attemptTimeout: number;
}

/**
 * The requests are made here, because client-node's generated clients open a connection per call,
 * and its informer notices neither a stall nor a restart of the API server.
 */
class Client implements Api {
  readonly server: string;
  /** A barrier is a pressed call and a watch, so no number of slow lists can hold it up. */
  private readonly pools = {
    pressed: newPool(POOL_SIZE),
    patient: newPool(POOL_SIZE),
    // A watch holds its connection, so one that had to queue would wait for seconds.
    watches: newPool(Infinity),
  };
  private backgroundClient?: Client;

  constructor(private readonly login: Login) {
    this.server = login.server;
  }

  get background(): Api {
    this.backgroundClient ??= new Client(this.login);
    return this.backgroundClient;
  }

  async logIn(): Promise<void> {
    await this.login.route().catch((error: unknown) => {
      throw this.explain(error);
    });
  }

  call<Result>(method: string, path: string, options: CallOptions = {}): Promise<Result> {
    return this.exchange({ method, path, options, attemptTimeout: DEFAULT_TIMEOUT }, readBody);
  }

  async listCached(
    path: string,
    options: CallOptions,
    take: (item: KubeObject) => Promise<void>,
  ): Promise<string> {
    // The resource version 0 means "any", which lets the API server answer from its cache.
    const cached = { ...options, query: { ...options.query, resourceVersion: '0' } };
    const call = { method: 'GET', path, options: cached, attemptTimeout: LIST_TIMEOUT };
    const list = await this.exchange<KubeObject>(call, async (response) => {
      const splitter = new ListSplitter();
      for await (const chunk of response as AsyncIterable<Buffer>) {
        for (const item of splitter.push(chunk)) {
          await take(parseJson(item.toString()) as KubeObject);
        }
      }
      return splitter.end();
    });
    return list.metadata.resourceVersion ?? '0';
  }

  async *watch<Item>(
    path: string,
    query: Query,
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<Item>> {
    const options = {
      query: { ...query, watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS },
    };
    const ending = new AbortController();
    const request = { method: 'GET', path, options, signal: ending.signal };
    // Only the waits are timed. What the caller spends on an event is not the server's silence.
    const message = `the watch stalled: silent for ${WATCH_SILENCE / SECOND} s`;
    const limit = { milliseconds: WATCH_SILENCE, message, signal };
    try {
      const events = lines(await pTimeout(open(this.login, this.pools.watches, request), limit));
      for (;;) {
        const line = await pTimeout(events.next(), limit);
        if (line.done) return;
        yield parseEvent<Item>(line.value);
      }
    } finally {
      ending.abort();
    }
  }

  /** Attempts the call for as long as the API server asks for another try, within bounds. */
  private async exchange<Result>(call: Call, read: Reader): Promise<Result> {
    const { timeout, signal } = call.options;
    const deadline = Date.now() + (timeout ?? RETRY_PATIENCE);
    for (let retries = 0; ; retries++) {
      const milliseconds = timeout === undefined ? call.attemptTimeout : deadline - Date.now();
      try {
        signal?.throwIfAborted();
        return (await this.attempt(call, read, Math.max(1, milliseconds))) as Result;
      } catch (error) {
        signal?.throwIfAborted();
        const wait = waitBeforeRetry(error, retries, deadline);
        if (wait === undefined) throw this.explain(error, timeout ?? call.attemptTimeout);
        await sleep(wait, signal);
      }
    }
  }

  private async attempt(call: Call, read: Reader, milliseconds: number): Promise<unknown> {
    const { timeout, signal } = call.options;
    const pool = timeout === undefined ? this.pools.patient : this.pools.pressed;
    const ending = new AbortController();
    let reading: Promise<unknown> | undefined;
    const work = open(this.login, pool, { ...call, signal: ending.signal }).then((response) => {
      reading = read(response);
      return reading;
    });
    try {
      const body = await pTimeout(work, { milliseconds, signal });
      if (body === undefined) throw new Error('its answer is not JSON');
      return body;
    } catch (error) {
      ending.abort();
      // A list hands over its items as it reads. None may arrive after the call has failed.
      await reading?.catch(() => undefined);
      throw error;
    }
  }

  private explain(error: unknown, timeout?: number): Error {
    if (error instanceof ApiError || error instanceof UserError) return error;
    const cause = error instanceof TimeoutError ? `no answer in ${timeout} ms` : messageOf(error);
    return new UserError(`cannot reach the API server at ${this.server}: ${cause}`);
  }
}

export interface Connection {
  api: Api;
  context: string;
  /** The namespace of the kubeconfig's context. */
  defaultNamespace: string;
}

export interface ConnectOptions extends ClusterOptions {
  warn?: (text: string) => void;
}

export function connect(options: ConnectOptions): Connection {
  const login = findLogin(options, options.warn ?? console.error);
  return { api: new Client(login), context: login.context, defaultNamespace: login.namespace };
}
