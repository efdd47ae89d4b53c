import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { codeOf, messageOf, UserError } from '../util/errors';
import { parseJson } from '../util/json';
import { GUARD } from '../model/names';
import { isMapping, type KubeObject } from '../model/objects';
import { SECOND } from '../util/time';
import { type Api, ApiError, type CallOptions, type Query, type WatchEvent } from './api';
import { type ClusterOptions, loadKubeConfig } from './kubeconfig';
import { ListSplitter } from './list-splitter';

const DEFAULT_TIMEOUT = 30 * SECOND;
/** The API server's own limit on a request. */
const LIST_TIMEOUT = 60 * SECOND;
/** Service account tokens and exec credentials rotate, and asking for them can run a program. */
const CREDENTIALS_LIFETIME = 30 * SECOND;
/** The server ends each watch after this long, so a longer silence is a stall. */
const WATCH_SECONDS = 8;
const WATCH_SILENCE = (WATCH_SECONDS + 3) * SECOND;

const NEWLINE = 0x0a;

const ACCEPT_METADATA = {
  object: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1',
  list: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
};

function queryString(query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) {
    if (value !== undefined) parameters.append(key, String(value));
  }
  const text = parameters.toString();
  return text ? `?${text}` : '';
}

async function readBody(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) chunks.push(chunk);
  return parseJson(Buffer.concat(chunks).toString());
}

function apiError(status: number, body: unknown): ApiError {
  if (isMapping(body) && typeof body.message === 'string') {
    return new ApiError(status, body.message);
  }
  return new ApiError(status, `the API server answered ${status}`);
}

/** Hands the caller the text of each Warning header, without its code, agent and quoting. */
function passOnWarnings(response: IncomingMessage, options: CallOptions): void {
  for (const header of response.headersDistinct.warning ?? []) {
    // A header reads like this: 299 - "the \"text\""
    const escaped = header.replace(/^\d+ \S+ "|"$/g, '');
    options.onWarning?.(escaped.replace(/\\(.)/g, '$1'));
  }
}

/** Only whole lines are decoded, because a chunk may end in the middle of a character. */
async function* lines(response: IncomingMessage): AsyncGenerator<string> {
  let partial: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) {
    let start = 0;
    let end = chunk.indexOf(NEWLINE);
    while (end >= 0) {
      yield Buffer.concat([...partial, chunk.subarray(start, end)]).toString();
      partial = [];
      start = end + 1;
      end = chunk.indexOf(NEWLINE, start);
    }
    if (start < chunk.length) partial.push(chunk.subarray(start));
  }
}

function parseEvent<Item>(line: string): WatchEvent<Item> {
  const event = parseJson(line);
  if (!isMapping(event) || !isMapping(event.object)) {
    throw new Error('the watch sent something other than an event');
  }
  if (event.type === 'ERROR') throw apiError(Number(event.object.code), event.object);
  return event as unknown as WatchEvent<Item>;
}

/** Resolves when the response's headers have arrived. */
function send(
  url: string,
  options: RequestOptions,
  body: Buffer | undefined,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    const sent = request(url, options, (response) => {
      isAnswered = true;
      resolve(response);
    });
    sent.on('error', (error) => {
      // A kept-alive connection that the server has closed fails on its next use. Try another.
      const wasStale = !isAnswered && sent.reusedSocket && codeOf(error) === 'ECONNRESET';
      if (wasStale) resolve(send(url, options, body));
      else reject(error);
    });
    sent.end(body);
  });
}

/**
 * client-node finds the server and the credentials. The requests are made here, because its
 * generated clients open a connection per call, and its informer notices neither a stall nor a
 * restart of the API server.
 */
class Client implements Api {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 32, timeout: DEFAULT_TIMEOUT });
  private credentials?: { options: RequestOptions; expiresAt: number };

  constructor(
    private readonly config: KubeConfig,
    readonly server: string,
  ) {}

  call<Result>(method: string, path: string, options: CallOptions = {}): Promise<Result> {
    return this.exchange(method, path, options, readBody);
  }

  async listCached(
    path: string,
    options: CallOptions,
    take: (item: KubeObject) => Promise<void>,
  ): Promise<string> {
    // The resource version 0 means "any", which lets the API server answer from its cache.
    const cached = {
      timeout: LIST_TIMEOUT,
      ...options,
      query: { ...options.query, resourceVersion: '0' },
    };
    const list = await this.exchange<KubeObject>('GET', path, cached, async (response) => {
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
    // The caller's signal and a long silence both end the request.
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let timer = setTimeout(end, WATCH_SILENCE);
    signal.addEventListener('abort', end);
    try {
      signal.throwIfAborted();
      const options = {
        query: { ...query, watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS },
      };
      const response = await this.open('GET', path, options, ending.signal);
      for await (const line of lines(response)) {
        // The time that the caller spends on an event is not the server's silence.
        clearTimeout(timer);
        yield parseEvent<Item>(line);
        timer = setTimeout(end, WATCH_SILENCE);
      }
    } catch (error) {
      const hasStalled = ending.signal.aborted && !signal.aborted;
      if (!hasStalled) throw error;
      const message = `the watch stalled: silent for ${WATCH_SILENCE / SECOND} s`;
      throw new Error(message, { cause: error });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
    }
  }

  /** One request and the reading of its answer, within one timeout. */
  private async exchange<Result>(
    method: string,
    path: string,
    options: CallOptions,
    read: (response: IncomingMessage) => Promise<unknown>,
  ): Promise<Result> {
    const timeout = options.timeout ?? DEFAULT_TIMEOUT;
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(), timeout);
    try {
      const response = await this.open(method, path, options, expiry.signal);
      const body = await read(response);
      if (body === undefined) throw new Error('its answer is not JSON');
      return body as Result;
    } catch (error) {
      if (error instanceof ApiError || error instanceof UserError) throw error;
      const cause = expiry.signal.aborted ? `no answer in ${timeout} ms` : messageOf(error);
      throw new UserError(`cannot reach the API server at ${this.server}: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
  }

  private async connection(): Promise<RequestOptions> {
    if (!this.credentials || this.credentials.expiresAt < Date.now()) {
      const options: RequestOptions = {};
      await this.config.applyToHTTPSOptions(options);
      // A proxy needs the agent that client-node made for it.
      if (!this.config.getCurrentCluster()?.proxyUrl) options.agent = this.agent;
      this.credentials = { options, expiresAt: Date.now() + CREDENTIALS_LIFETIME };
    }
    return this.credentials.options;
  }

  private async open(
    method: string,
    path: string,
    options: CallOptions,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    const connection = await this.connection();
    const body = options.body === undefined ? undefined : Buffer.from(JSON.stringify(options.body));
    const headers = {
      ...connection.headers,
      accept: options.metadataOnly ? ACCEPT_METADATA[options.metadataOnly] : 'application/json',
      'user-agent': GUARD,
      ...(body && {
        'content-type': options.contentType ?? 'application/json',
        'content-length': body.length,
      }),
    };
    const url = this.server + path + queryString(options.query);
    const response = await send(url, { ...connection, method, headers, signal }, body);
    passOnWarnings(response, options);
    const status = response.statusCode ?? 0;
    // The token may have been replaced early, so the next request asks for it again.
    if (status === 401) this.credentials = undefined;
    if (status >= 300) throw apiError(status, await readBody(response));
    return response;
  }
}

export interface Connection {
  api: Api;
  context: string;
  /** The namespace of the kubeconfig's context. */
  defaultNamespace: string;
}

export function connect(options: ClusterOptions): Connection {
  const config = loadKubeConfig(options);
  const server = (config.getCurrentCluster()?.server ?? '').replace(/\/+$/, '');
  if (!server.startsWith('https://')) {
    throw new UserError(`the kubeconfig's server must be an https:// address, not "${server}"`);
  }
  const context = config.getCurrentContext();
  return {
    api: new Client(config, server),
    context,
    defaultNamespace: config.getContextObject(context)?.namespace ?? 'default',
  };
}
