/** When a request that the API server has turned away is sent again. */
import { MINUTE, SECOND } from '../util/time';
import { hasStatus } from './api';

/** As many as kubectl makes. */
const MAX_RETRIES = 10;
/** For a caller without a deadline. An overloaded API server asks for up to 32 s at a time. */
export const RETRY_PATIENCE = 2 * MINUTE;
/** For a 429 that names no wait, as a gateway may send it. */
const DEFAULT_WAIT = SECOND;
/** A wait is lengthened by up to this share, so that refused requests do not come back at once. */
const JITTER = 0.25;

/** The milliseconds in a Retry-After header, which holds seconds or a date. */
export function parseRetryAfter(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  if (/^\d+$/.test(header)) return Number(header) * SECOND;
  const date = header.endsWith('GMT') ? Date.parse(header) : NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}

/** These two say that nothing was done, so even a write may be repeated. A 500 or 504 does not. */
function askedWait(error: unknown): number | undefined {
  if (hasStatus(error, 429)) return error.retryAfter ?? DEFAULT_WAIT;
  return hasStatus(error, 503) ? error.retryAfter : undefined;
}

/** Undefined when the error stands. A wait that would pass the deadline is not begun. */
export function waitBeforeRetry(
  error: unknown,
  earlierRetries: number,
  deadline: number,
): number | undefined {
  const asked = askedWait(error);
  if (asked === undefined || earlierRetries >= MAX_RETRIES) return undefined;
  const spare = deadline - Date.now() - asked;
  if (spare <= 0) return undefined;
  // The jitter leaves time for the request itself.
  return asked + Math.random() * Math.min(asked * JITTER, spare / 2);
}
