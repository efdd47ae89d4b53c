import type { IncomingMessage } from 'node:http';
import { costOfParsing, MAX_JSON_VALUES, parseJson } from '../../util/json';
import { memory, MIB } from '../../util/memory';

/** A review holds two objects of up to 3 MiB each. */
const MAX_BODY_MIB = 7;
/** Bounds the memory of all bodies that are still arriving. */
const MAX_BUFFERED_MIB = 64;
const MAX_BODY_BYTES = MAX_BODY_MIB * MIB;
const MAX_BUFFERED_BYTES = MAX_BUFFERED_MIB * MIB;
/** Ordinary reviews are served even while large ones have used up the budget. */
const ALWAYS_ADMITTED_BYTES = 64 * 1024;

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
  const cost = costOfParsing(body);
  if (cost === undefined) {
    throw new HttpError(413, `the review has more than ${MAX_JSON_VALUES} JSON values`);
  }
  if (!memory.hasRoomFor(cost)) throw tooMany();
  const parsed = parseJson(body.toString());
  if (parsed === undefined) throw new HttpError(400, 'the body is not JSON');
  return parsed;
}

function tooLarge(): HttpError {
  return new HttpError(413, `the review is larger than ${MAX_BODY_MIB} MiB`);
}

function tooMany(): HttpError {
  return new HttpError(429, 'too many large reviews are arriving at once');
}

/** Reads bodies within a shared budget, which express's own reader does not have. */
export class BodyReader {
  private buffered = 0;

  /** Calls `done` once with the body or the reason to refuse it, or never if the client leaves. */
  read(request: IncomingMessage, done: (body: Body) => void): void {
    let chunks: Buffer[] = [];
    let size = 0;
    let isReading = true;

    const release = (): void => {
      if (isReading) this.buffered -= size;
      isReading = false;
      chunks = [];
    };
    const finish = (body: Body): void => {
      release();
      done(body);
    };

    request.on('data', (chunk: Buffer) => {
      // The rest of a refused body is read and dropped: closing could cost the client the answer.
      if (!isReading) return;
      chunks.push(chunk);
      size += chunk.length;
      this.buffered += chunk.length;
      const refusal = this.refusalAt(size);
      if (refusal) finish(refusal);
    });
    request.on('error', release);
    request.on('end', () => {
      if (isReading) finish(Buffer.concat(chunks));
    });
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) finish(tooLarge());
  }

  private refusalAt(size: number): HttpError | undefined {
    if (size > MAX_BODY_BYTES) return tooLarge();
    if (size <= ALWAYS_ADMITTED_BYTES) return undefined;
    // The chunks of each body are copied into one when it ends.
    const hasRoom = this.buffered <= MAX_BUFFERED_BYTES && memory.hasRoomFor(this.buffered);
    return hasRoom ? undefined : tooMany();
  }
}
