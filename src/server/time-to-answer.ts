/** How long a verdict may wait for the cluster, so that it comes before the API server gives up. */
import { SECOND } from '../util/time';

/** That of most hooks, after which the API server goes on without a verdict. */
const USUAL_TIMEOUT = 3 * SECOND;
const USUAL_TIME_TO_ANSWER = 2.5 * SECOND;
/** That of the hook which fails closed, and of the one for graces. None has a longer one. */
export const LONGEST_TIMEOUT = 10 * SECOND;

/** The API server names its timeout in each call's URL, as in `/validate?timeout=10s`. */
export function timeoutIn(url: string): number {
  const seconds = /[?&]timeout=(\d+)s/.exec(url)?.[1];
  return seconds === undefined ? USUAL_TIMEOUT : Number(seconds) * SECOND;
}

/** In a burst, a call waits for a connection on the same clock, so half is left for that. */
export function timeToAnswer(timeout = USUAL_TIMEOUT): number {
  return Math.max(USUAL_TIME_TO_ANSWER, Math.min(timeout, LONGEST_TIMEOUT) / 2);
}
