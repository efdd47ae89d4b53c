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
/** The server ends each watch after this long, so a longer silence is a stall rather than a quiet cluster. */
const WATCH_SECONDS = 8;
const WATCH_SILENCE = (WATCH_SECONDS + 3) * SECOND;

const ACCEPT = {
  object: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1',
  list: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
};

function queryString(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length
    ? `?${new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)])).toString()}`
    : '';
}

async function readBody(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) chunks.push(chunk);
  return parseJson(Buffer.concat(chunks).toString());
}

function apiError(status: number, body: unknown): ApiError {
  return new ApiError(
    status,
    isMapping(body) && typeof body.message === 'string'
      ? body.message
      : `the API server answered ${status}`,
  );
}

/** Hands the caller the text of each Warning header, without its code, agent and quoting. */
function passOnWarnings(response: IncomingMessage, options: CallOptions): void {
  for (const warning of response.headersDistinct.warning ?? [])
    options.onWarning?.(warning.replace(/^\d+ \S+ "|"$/g, '').replace(/\\(.)/g, '$1'));
}

async function* lines(response: IncomingMessage): AsyncGenerator<string> {
  let partial: Buffer[] = [];
  for await (let chunk of response as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a)) {
      yield Buffer.concat([...partial, chunk.subarray(0, end)]).toString();
      partial = [];
      chunk = chunk.subarray(end + 1);
    }
    if (chunk.length) partial.push(chunk);
  }
}

/**
 * client-node finds the server and the credentials. The requests are made here, because its generated
 * clients open a connection per call and its informer notices neither a stall nor an API server restart.
 */
class Client implements Api {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 32, timeout: DEFAULT_TIMEOUT });
  private credentials?: { options: RequestOptions; expiresAt: number };

  constructor(
    private readonly config: KubeConfig,
    private readonly server: string,
  ) {}

  call<Result>(method: string, path: string, options: CallOptions = {}): Promise<Result> {
    return this.exchange(method, path, options, readBody);
  }

  async listCached(
    path: string,
    options: CallOptions,
    take: (item: KubeObject) => Promise<void>,
  ): Promise<string> {
    const cached = {
      timeout: LIST_TIMEOUT,
      ...options,
      query: { ...options.query, resourceVersion: '0' },
    };
    const list = await this.exchange<KubeObject>('GET', path, cached, async (response) => {
      const splitter = new ListSplitter();
      for await (const chunk of response as AsyncIterable<Buffer>)
        for (const item of splitter.push(chunk))
          await take(parseJson(item.toString()) as KubeObject);
      return splitter.end();
    });
    return list.metadata.resourceVersion ?? '0';
  }

  async *watch<Item>(
    path: string,
    query: Query,
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<Item>> {
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let timer = setTimeout(end, WATCH_SILENCE);
    signal.addEventListener('abort', end);
    try {
      signal.throwIfAborted();
      const options = {
        query: { ...query, watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS },
      };
      for await (const line of lines(await this.open('GET', path, options, ending.signal))) {
        // The time that the caller spends on an event is not the server's silence.
        clearTimeout(timer);
        const event = parseJson(line);
        if (!isMapping(event) || !isMapping(event.object))
          throw new Error('the watch sent something other than an event');
        if (event.type === 'ERROR') throw apiError(Number(event.object.code), event.object);
        yield event as unknown as WatchEvent<Item>;
        timer = setTimeout(end, WATCH_SILENCE);
      }
    } catch (error) {
      if (ending.signal.aborted && !signal.aborted)
        throw new Error(`the watch stalled: silent for ${WATCH_SILENCE / SECOND} s`, {
          cause: error,
        });
      throw error;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
    }
  }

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
      const body = await read(await this.open(method, path, options, expiry.signal));
      if (body === undefined) throw new Error('its answer is not JSON');
      return body as Result;
    } catch (error) {
      if (error instanceof ApiError || error instanceof UserError) throw error;
      throw new UserError(
        `cannot reach the API server at ${this.server}: ${expiry.signal.aborted ? `no answer in ${timeout} ms` : messageOf(error)}`,
      );
    } finally {
      clearTimeout(timer);
    }
  }

  private async connection(): Promise<RequestOptions> {
    if (!this.credentials || this.credentials.expiresAt < Date.now()) {
      const options: RequestOptions = {};
      await this.config.applyToHTTPSOptions(options);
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
      accept: options.metadataOnly ? ACCEPT[options.metadataOnly] : 'application/json',
      'user-agent': GUARD,
      ...(body && {
        'content-type': options.contentType ?? 'application/json',
        'content-length': body.length,
      }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const send = (): void => {
        let answered = false;
        const sent = request(
          this.server + path + queryString(options.query),
          { ...connection, method, headers, signal },
          (answer) => {
            answered = true;
            resolve(answer);
          },
        );
        // A kept-alive connection that the server has closed fails on its next use.
        sent.on('error', (error) =>
          !answered && sent.reusedSocket && codeOf(error) === 'ECONNRESET' ? send() : reject(error),
        );
        sent.end(body);
      };
      send();
    });
    passOnWarnings(response, options);
    const status = response.statusCode ?? 0;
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
  if (!server.startsWith('https://'))
    throw new UserError(`the kubeconfig's server must be an https:// address, not "${server}"`);
  const context = config.getCurrentContext();
  return {
    api: new Client(config, server),
    context,
    defaultNamespace: config.getContextObject(context)?.namespace ?? 'default',
  };
}
