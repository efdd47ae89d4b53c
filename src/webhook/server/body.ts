import type { IncomingMessage } from 'node:http';
import { hasTooManyValues, MAX_JSON_VALUES, parseJson } from '../../util/json';

/** A review holds two objects of up to 3 MiB each. */
export const MAX_BODY_MIB = 7;
/** Bounds the memory of all bodies that are still arriving. */
export const MAX_BUFFERED_MIB = 64;
/** Ordinary reviews are served even while large ones have used up the budget. */
const ALWAYS_ADMITTED = 64 * 1024;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type Body = Buffer | HttpError;

export function parseBody(body: Body): unknown {
  if (body instanceof HttpError) throw body;
  if (hasTooManyValues(body))
    throw new HttpError(413, `the review has more than ${MAX_JSON_VALUES} JSON values`);
  const parsed = parseJson(body.toString());
  if (parsed === undefined) throw new HttpError(400, 'the body is not JSON');
  return parsed;
}

/** Reads bodies within a shared budget, which express's own reader does not have. */
export class BodyReader {
  private buffered = 0;

  read(request: IncomingMessage, done: (body: Body) => void): void {
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    const release = (): Buffer[] | undefined => {
      const held = chunks;
      if (held) this.buffered -= size;
      chunks = undefined;
      return held;
    };
    // The rest of the body is read and dropped: closing now could cost the client the answer.
    const refuse = (status: 413 | 429): void => {
      release();
      done(
        new HttpError(
          status,
          status === 413
            ? `the review is larger than ${MAX_BODY_MIB} MiB`
            : 'too many large reviews are arriving at once',
        ),
      );
    };
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      chunks.push(chunk);
      size += chunk.length;
      this.buffered += chunk.length;
      if (size > MAX_BODY_MIB * 2 ** 20) refuse(413);
      else if (size > ALWAYS_ADMITTED && this.buffered > MAX_BUFFERED_MIB * 2 ** 20) refuse(429);
    });
    request.on('error', release);
    request.on('end', () => {
      const whole = release();
      if (whole) done(whole.length === 1 && whole[0] ? whole[0] : Buffer.concat(whole));
    });
    if (Number(request.headers['content-length']) > MAX_BODY_MIB * 2 ** 20) refuse(413);
  }
}
