/** One HTTP request to the API server, and the reading of its answer. */
import { type Agent, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { GUARD } from '../model/names';
import { isMapping } from '../model/objects';
import { codeOf } from '../util/errors';
import { parseJson } from '../util/json';
import { ApiError, type CallOptions, type Query, type WatchEvent } from './api';
import type { Identity } from './identity';
import { parseRetryAfter } from './retry';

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

/** Resolves when the response's headers have arrived. */
function send(
  url: string,
  options: RequestOptions,
  body: Buffer | undefined,
): Promise<IncomingMessage> {
  const request = url.startsWith('https:') ? httpsRequest : httpRequest;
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

export interface ApiRequest {
  method: string;
  /** Without the query. */
  url: string;
  options: CallOptions;
  identity: Identity;
  agent: Agent;
  signal: AbortSignal;
}

/** Resolves when the headers of a success have arrived. Any other answer is an ApiError. */
export async function open(apiRequest: ApiRequest): Promise<IncomingMessage> {
  const { method, url, options, identity, agent, signal } = apiRequest;
  const body = options.body === undefined ? undefined : Buffer.from(JSON.stringify(options.body));
  const headers = {
    ...identity.headers,
    accept: options.metadataOnly ? ACCEPT_METADATA[options.metadataOnly] : 'application/json',
    'user-agent': GUARD,
    ...(body && {
      'content-type': options.contentType ?? 'application/json',
      'content-length': body.length,
    }),
  };
  const address = url + queryString(options.query);
  const response = await send(address, { method, headers, agent, signal }, body);
  passOnWarnings(response, options);
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const retryAfter = parseRetryAfter(response.headers['retry-after']);
  throw apiError(status, await readBody(response), retryAfter);
}
