import type { IncomingMessage } from 'node:http';
import { hasTooManyValues, MAX_JSON_VALUES, parseJson } from '../common/json';

/** A review holds two objects of up to 3 MiB each. */
export const MAX_BODY_MIB = 7;
/** Bounds the memory of all bodies that are still arriving. */
export const MAX_BUFFERED_MIB = 64;
/** Ordinary reviews are served even while large ones have used up the budget. */
const ALWAYS_ADMITTED = 64 * 1024;

export class HttpError extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

/** Reads JSON bodies within a shared budget. express.json() has no such budget, and is several times slower. */
export class BodyReader {
  private buffered = 0;

  read(request: IncomingMessage, done: (error: HttpError | undefined, body?: unknown) => void): void {
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    const release = (): Buffer[] | undefined => {
      const held = chunks;
      if (held) this.buffered -= size;
      chunks = undefined;
      return held;
    };
    // The rest of the body is read and dropped: closing now could cost the client the answer.
    const refuse = (status: number, message: string): void => {
      release();
      done(new HttpError(status, message));
    };
    const tooLarge = (): void => refuse(413, `the review is larger than ${MAX_BODY_MIB} MiB`);
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      chunks.push(chunk);
      size += chunk.length;
      this.buffered += chunk.length;
      if (size > MAX_BODY_MIB * 2 ** 20) tooLarge();
      else if (size > ALWAYS_ADMITTED && this.buffered > MAX_BUFFERED_MIB * 2 ** 20) refuse(429, 'too many large reviews are arriving at once');
    });
    request.on('error', release);
    request.on('end', () => {
      const whole = release();
      if (!whole) return;
      const bytes = whole.length === 1 && whole[0] ? whole[0] : Buffer.concat(whole);
      if (hasTooManyValues(bytes)) return refuse(413, `the review has more than ${MAX_JSON_VALUES} JSON values`);
      const body = parseJson(bytes.toString());
      if (body === undefined) refuse(400, 'the body is not JSON');
      else done(undefined, body);
    });
    if (Number(request.headers['content-length']) > MAX_BODY_MIB * 2 ** 20) tooLarge();
  }
}
