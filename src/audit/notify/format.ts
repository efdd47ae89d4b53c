import type { StoredDecision } from '../stored-decision';

/** How decisions are put to one kind of receiver. */
export interface MessageFormat {
  contentType: string;
  decisionsPerMessage: number;
  /** The wait after each message, for a receiver that limits their rate. */
  pause: number;
  /** Each decision's `count` is the occurrences that this message stands for. */
  body(decisions: StoredDecision[]): object;
}
