/** One HTTP request to the API server, and the reading of its answer. */
import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from 'node:http';
import { Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from 'node:https';
import { GUARD } from '../model/names';
import { isMapping, type KubeObject } from '../model/objects';
import { codeOf } from '../util/errors';
import { parseJson } from '../util/json';
import { parseRetryAfter, SECOND } from '../util/time';
import { ApiError, type CallOptions, type Query, type WatchEvent } from './api';
import type { Login } from './login';

const NEWLINE = 0x0a;
/** An unused connection is closed after this long, before a load balancer drops it unannounced. */
const IDLE_TIMEOUT = 30 * SECOND;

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

export async function readBody(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) chunks.push(chunk);
  return parseJson(Buffer.concat(chunks).toString());
}

function apiError(status: number, body: unknown, retryAfter?: number): ApiError {
  if (isMapping(body) && typeof body.message === 'string') {
    return new ApiError(status, body.message, retryAfter);
  }
  return new ApiError(status, `the API server answered ${status}`, retryAfter);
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
export async function* lines(response: IncomingMessage): AsyncGenerator<string> {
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

export function parseEvent<Item>(line: string): WatchEvent<Item> {
  const event = parseJson(line);
  if (!isMapping(event) || !isMapping(event.object)) {
    throw new Error('the watch sent something other than an event');
  }
  if (event.type === 'ERROR') throw apiError(Number(event.object.code), event.object);
  return event as unknown as WatchEvent<Item>;
}

/** Connections that are kept for reuse. */
export interface Pool {
  http: HttpAgent;
  https: HttpsAgent;
}

/** Past `size` connections, a request waits for one. */
export function newPool(size: number): Pool {
  const options = { keepAlive: true, maxSockets: size, timeout: IDLE_TIMEOUT };
  return { http: new HttpAgent(options), https: new HttpsAgent(options) };
}

export interface ApiRequest {
  method: string;
  path: string;
  options: CallOptions;
  signal: AbortSignal;
}

/**
 * A connection may break after the API server has acted. A second create would then double an
 * Event or meet its own object, and a write that names a version would conflict with itself.
 */
function isSafeToRepeat({ method, options }: ApiRequest): boolean {
  if (method === 'GET') return true;
  const patch = options.body as Partial<KubeObject> | undefined;
  return method === 'PATCH' && patch?.metadata?.resourceVersion === undefined;
}

const ignore = (): void => undefined;

/** Resolves when the response's headers have arrived. */
function send(
  url: string,
  options: RequestOptions,
  body: Buffer | undefined,
  mayRepeat: boolean,
): Promise<IncomingMessage> {
  const request = options.agent instanceof HttpsAgent ? httpsRequest : httpRequest;
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    const sent = request(url, options, (response) => {
      isAnswered = true;
      resolve(response);
    });
    // Node stops listening for a socket's errors as the answer ends. Without a listener of our
    // own, an abort at that moment would end the process.
    sent.on('socket', (socket) => socket.off('error', ignore).on('error', ignore));
    sent.on('error', (error) => {
      // A kept-alive connection that the server has closed fails on its next use. Try another.
      const wasStale = !isAnswered && sent.reusedSocket && codeOf(error) === 'ECONNRESET';
      if (wasStale && mayRepeat) resolve(send(url, options, body, mayRepeat));
      else reject(error);
    });
    sent.end(body);
  });
}

/** Resolves when the headers of a success have arrived. Any other answer is an ApiError. */
export async function open(
  login: Login,
  pool: Pool,
  request: ApiRequest,
): Promise<IncomingMessage> {
  const { method, path, options, signal } = request;
  const { base, ...credentials } = await login.route();
  const body = options.body === undefined ? undefined : Buffer.from(JSON.stringify(options.body));
  const headers = {
    ...credentials.headers,
    accept: options.metadataOnly ? ACCEPT_METADATA[options.metadataOnly] : 'application/json',
    'user-agent': GUARD,
    ...(body && {
      'content-type': options.contentType ?? 'application/json',
      'content-length': body.length,
    }),
  };
  const agent = base.startsWith('https:') ? pool.https : pool.http;
  const url = base + path + queryString(options.query);
  const settings = { ...credentials, method, headers, agent, signal };
  const response = await send(url, settings, body, isSafeToRepeat(request));
  passOnWarnings(response, options);
  options.onServerTime?.(Date.parse(response.headers.date ?? ''));
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const retryAfter = parseRetryAfter(response.headers['retry-after']);
  throw apiError(status, await readBody(response), retryAfter);
}
