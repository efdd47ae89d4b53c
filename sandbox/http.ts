import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

export interface Answer<Body> {
  status: number;
  body: Body;
  warnings: string[];
}

/**
 * One HTTPS exchange. The sandbox has a client of its own, so that it does not check the guard with
 * the guard's code.
 */
export async function exchange<Body>(
  url: string,
  options: RequestOptions,
  body?: unknown,
): Promise<Answer<Body>> {
  const payload =
    body === undefined || typeof body === 'string' || Buffer.isBuffer(body)
      ? body
      : JSON.stringify(body);
  const headers = {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(payload ?? ''),
    ...options.headers,
  };
  const sent = request(url, { ...options, headers }).end(payload);
  // A server that refuses a large body may close while the rest of it is still being sent.
  sent.once('socket', (socket) => {
    if (!sent.reusedSocket) socket.on('error', () => undefined);
  });
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  sent.on('error', () => undefined);
  const received = await text(response);
  const isJson = response.headers['content-type']?.includes('json');
  return {
    status: response.statusCode ?? 0,
    body: (isJson ? JSON.parse(received) : received) as Body,
    warnings: response.headersDistinct.warning ?? [],
  };
}
