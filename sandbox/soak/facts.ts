/**
 * What a soak observes, as plain data. Times are milliseconds on this machine's clock. An object
 * goes by its name alone, because a soak never gives two objects the same one.
 */

export interface StoredObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  data?: Record<string, string>;
}

/** One write to etcd. Changes come in etcd's own order. */
export interface Change {
  isRemoval: boolean;
  object: StoredObject;
  /** When the soak heard of it. The write itself was earlier, never later. */
  seenAt: number;
}

/** A DELETE that a release sent, from the API server's audit log. */
export interface Attempt {
  name: string;
  /** As `driver/name`, since two drivers can each have a release of one name. */
  release: string;
  receivedAt: number;
  /**
   * `skipped` is the guard's 404, and `blocked` any other refusal or error of a webhook. A delete
   * is `unanswered` when a cancelled Helm exits while it is under way, and it may still land.
   */
  outcome: 'deleted' | 'missed' | 'skipped' | 'blocked' | 'unanswered';
  /** The UID of what it deleted. */
  uid?: string;
}

/** Something that a worker did to one of its releases. */
export interface Command {
  release: string;
  operation: string;
  text: string;
  startedAt: number;
  endedAt: number;
  /** Helm's error, without the warnings before it. */
  error?: string;
  /** The status of the release's latest revision afterwards. */
  status?: string;
  deletesLatestRecord?: boolean;
}

export function nameOf(release: string): string {
  return release.slice(release.indexOf('/') + 1);
}

export function isInFlight(status = ''): boolean {
  return status.startsWith('pending') || status === 'uninstalling';
}

export function wasRefused({ outcome }: Attempt): boolean {
  return outcome === 'skipped' || outcome === 'blocked';
}

/** The hooks that can never succeed have names that start like this. */
export const STOPPING_HOOK = 'stop-';
