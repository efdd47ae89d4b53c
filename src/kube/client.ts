import type { IncomingMessage } from 'node:http';
import { messageOf, UserError } from '../util/errors';
import { parseJson } from '../util/json';
import type { KubeObject } from '../model/objects';
import { SECOND, sleep } from '../util/time';
import {
  type Api,
  ApiError,
  type CallOptions,
  hasStatus,
  type Query,
  type WatchEvent,
} from './api';
import { type Identity, isPlainHttp } from './identity';
import { type ClusterOptions, findTarget, type Target } from './kubeconfig';
import { ListSplitter } from './list-splitter';
import { isSameIdentity, Login } from './login';
import { Pool } from './pool';
import { RETRY_PATIENCE, waitBeforeRetry } from './retry';
import { TimeLimit } from './time-limit';
import { lines, open, parseEvent, readBody } from './wire';

const DEFAULT_TIMEOUT = 30 * SECOND;
/** The API server's own limit on a request. */
const LIST_TIMEOUT = 60 * SECOND;
/** The server ends each watch after this long, so a longer silence is a stall. */
const WATCH_SECONDS = 8;
const WATCH_SILENCE = (WATCH_SECONDS + 3) * SECOND;
const POOL_SIZE = 32;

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
  private readonly pools: Record<'pressed' | 'patient' | 'watches', Pool>;
  private backgroundClient?: Client;

  constructor(
    private readonly target: Target,
    private readonly login: Login,
  ) {
    // The address is shown to users, so it loses any password.
    this.server = target.server.replace(/\/\/[^/]*@/, '//');
    this.pools = {
      pressed: new Pool(target, POOL_SIZE),
      patient: new Pool(target, POOL_SIZE),
      // A watch holds its connection, so one that had to queue would wait for seconds.
      watches: new Pool(target, Infinity),
    };
  }

  get background(): Api {
    this.backgroundClient ??= new Client(this.target, this.login);
    return this.backgroundClient;
  }

  async logIn(): Promise<void> {
    await this.login.current();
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
    const call = { method: 'GET', path, options, attemptTimeout: WATCH_SILENCE };
    const silence = new TimeLimit(signal);
    try {
      const identity = await silence.race(this.login.current());
      silence.start(WATCH_SILENCE);
      const response = await this.attempt(call, identity, this.pools.watches, silence);
      for await (const line of lines(response)) {
        // The time that the caller spends on an event is not the server's silence.
        silence.stop();
        yield parseEvent<Item>(line);
        silence.start(WATCH_SILENCE);
      }
    } catch (error) {
      if (!silence.hasRunOut) throw error;
      const message = `the watch stalled: silent for ${WATCH_SILENCE / SECOND} s`;
      throw new Error(message, { cause: error });
    } finally {
      silence.release();
    }
  }

  /** A call and the reading of its answer. */
  private async exchange<Result>(
    call: Call,
    read: (response: IncomingMessage) => Promise<unknown>,
  ): Promise<Result> {
    const { timeout, signal } = call.options;
    const limit = new TimeLimit(signal);
    if (timeout !== undefined) limit.start(timeout);
    try {
      const body = await read(await this.persist(call, limit));
      if (body === undefined) throw new Error('its answer is not JSON');
      return body as Result;
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ApiError || error instanceof UserError) throw error;
      const milliseconds = timeout ?? call.attemptTimeout;
      throw this.unreachable(
        limit.hasRunOut ? `no answer in ${milliseconds} ms` : messageOf(error),
      );
    } finally {
      limit.release();
    }
  }

  /** Attempts the call for as long as the API server asks for another try, within bounds. */
  private async persist(call: Call, limit: TimeLimit): Promise<IncomingMessage> {
    const deadline = Date.now() + (call.options.timeout ?? RETRY_PATIENCE);
    for (let retries = 0; ; retries++) {
      try {
        return await this.attemptWithRenewal(call, limit);
      } catch (error) {
        const wait = waitBeforeRetry(error, retries, deadline);
        if (wait === undefined) throw error;
        await sleep(wait, limit.signal);
      }
    }
  }

  /** A token can be replaced or revoked early, so a 401 gets one more attempt with a new one. */
  private async attemptWithRenewal(call: Call, limit: TimeLimit): Promise<IncomingMessage> {
    const identity = await limit.race(this.login.current());
    try {
      return await this.timedAttempt(call, identity, limit);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      const renewed = await limit.race(this.login.current());
      if (isSameIdentity(renewed, identity)) throw error;
      return this.timedAttempt(call, renewed, limit);
    }
  }

  /** A patient call's clock runs only during an attempt, since a person may be slow to log in. */
  private async timedAttempt(
    call: Call,
    identity: Identity,
    limit: TimeLimit,
  ): Promise<IncomingMessage> {
    const isPressed = call.options.timeout !== undefined;
    if (isPressed) return this.attempt(call, identity, this.pools.pressed, limit);
    limit.start(call.attemptTimeout);
    try {
      return await this.attempt(call, identity, this.pools.patient, limit);
    } catch (error) {
      limit.stop();
      throw error;
    }
  }

  private async attempt(
    { method, path, options }: Call,
    identity: Identity,
    pool: Pool,
    limit: TimeLimit,
  ): Promise<IncomingMessage> {
    const url = this.target.server + path;
    const agent = await pool.agentFor(identity.certificates);
    try {
      // Node tells an aborted request nothing until it has a connection, hence the race.
      return await limit.race(
        open({ method, url, options, identity, agent, signal: limit.signal }),
      );
    } catch (error) {
      if (hasStatus(error, 401)) this.login.noteRefusal(identity);
      throw error;
    }
  }

  private unreachable(cause: string): UserError {
    const { proxy } = this.target;
    const route = proxy ? ` through the proxy ${proxy.host}` : '';
    return new UserError(`cannot reach the API server at ${this.server}${route}: ${cause}`);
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
  const { warn = console.error } = options;
  const target = findTarget(options);
  const api = new Client(target, new Login(target));
  if (isPlainHttp(target)) warn(`${api.server} is plain HTTP, so it is sent no credentials`);
  return { api, context: target.context, defaultNamespace: target.namespace };
}
