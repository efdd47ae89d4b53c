/**
 * The only code that sees the receiver's URL. The URL is a credential, and both Node's errors and a
 * receiver's answers can quote parts of it. So only an error's code or a status leaves this file.
 */
import { type IncomingMessage, request as plainRequest, type RequestOptions } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { finished } from 'node:stream/promises';
import { urlToHttpOptions } from 'node:url';
import { GUARD } from '../../model/names';
import { codeOf, UserError } from '../../util/errors';
import { parseRetryAfter, SECOND } from '../../util/time';
import type { Seal } from '../seals/register';
import type { StoredDecision } from '../stored-decision';

/** How decisions are put to one kind of receiver. */
export interface MessageFormat {
  contentType: string;
  decisionsPerMessage: number;
  /** The wait after each message, for a receiver that limits their rate. */
  pause: number;
  /** Each decision's `count` is the occurrences that this message stands for. */
  body(decisions: StoredDecision[]): object;
  sealBody(seal: Seal): object;
  timeBetweenSeals: number;
}

export const URL_VARIABLE = 'RELEASE_GUARD_NOTIFY_URL';
const POST_TIMEOUT = 10 * SECOND;

export interface Message {
  contentType: string;
  body: string;
}

export interface Failure {
  /** Safe to log. */
  cause: string;
  /** Set if the receiver answered. */
  status?: number;
  /** How long it asked to be left alone. */
  retryAfter?: number;
}

function addressOf(url: string): RequestOptions {
  try {
    // This also turns a user and password in the URL into basic authentication.
    const address = urlToHttpOptions(new URL(url));
    if (address.protocol === 'https:' || address.protocol === 'http:') return address;
  } catch {
    // Node's own error carries the URL.
  }
  throw new UserError(`${URL_VARIABLE} must be a valid https:// or http:// URL`);
}

/** A redirect is a failure too: following it would send decisions where nobody chose to. */
function failureIn({ statusCode: status = 0, headers }: IncomingMessage): Failure | undefined {
  if (status >= 200 && status < 300) return undefined;
  const retryAfter = parseRetryAfter(headers['retry-after']);
  return { cause: `the receiver answered ${status}`, status, retryAfter };
}

function unreachable(error: unknown): Failure {
  const code = codeOf(error);
  if (code === 'ABORT_ERR') return { cause: 'the receiver did not answer in time' };
  return { cause: `cannot reach the receiver: ${typeof code === 'string' ? code : 'no code'}` };
}

export class Receiver {
  /** Private at run time too, so that it stays out of any log of the settings. */
  readonly #address: RequestOptions;

  constructor(url: string) {
    this.#address = addressOf(url);
  }

  /** Returns nothing if the receiver took the message. It never throws. */
  async post(message: Message, givingUp: AbortSignal): Promise<Failure | undefined> {
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, POST_TIMEOUT);
    givingUp.addEventListener('abort', end);
    try {
      const response = await this.send(message, ending.signal);
      // The status is the answer. The body is read only to free the connection for the next post.
      await finished(response.resume()).catch(() => undefined);
      return failureIn(response);
    } catch (error) {
      return unreachable(error);
    } finally {
      clearTimeout(timer);
      givingUp.removeEventListener('abort', end);
    }
  }

  private send({ contentType, body }: Message, signal: AbortSignal): Promise<IncomingMessage> {
    const request = this.#address.protocol === 'https:' ? tlsRequest : plainRequest;
    const headers = { 'content-type': contentType, 'user-agent': GUARD };
    return new Promise((resolve, reject) => {
      const sent = request({ ...this.#address, method: 'POST', headers, signal }, resolve);
      sent.on('error', reject);
      sent.end(body);
    });
  }
}
