import type { KubeObject } from '../model/objects';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { backoff, SECOND, sleep } from '../util/time';
import { type Api, ApiError, type Query, type WatchEvent } from './api';

/** Keeps its own picture of a collection. */
export interface Follower<Item extends KubeObject = KubeObject> {
  path: string;
  /** The selectors of the watch. */
  query: Query;
  /** Lists the collection, and returns the resource version from which to follow it. */
  load(): Promise<bigint>;
  /** If this fails, the collection is listed again. */
  accept(event: WatchEvent<Item>): Promise<void> | void;
}

export interface WatchOptions {
  /** Hears of each fault, and of how many came just before it. Throwing ends the loop. */
  onLost(error: unknown, earlierFailures: number): void;
  maxBackoff?: number;
}

interface Waiter {
  version: bigint;
  resolve: () => void;
}

export function versionOf({ metadata }: { metadata: { resourceVersion?: string } }): bigint {
  return BigInt(metadata.resourceVersion ?? 0);
}

/**
 * Lists a collection, follows its watch, and lists again when it may have lost its place. It always
 * lists first, because a watch from no version needs a feature that an older etcd lacks.
 */
export class ListWatch<Item extends KubeObject = KubeObject> {
  /** False from the moment that a fault is noticed until events flow again. */
  isLive = false;
  /** When the watch last heard from the API server. A later list does not mend a broken watch. */
  heardAt = Date.now();
  /** The follower has every write up to this resource version. Undefined while it loads. */
  position: bigint | undefined;
  private waiters: Waiter[] = [];
  private attempt = new AbortController();
  private failures = 0;
  private isWaitingForEvents = false;
  private isExpired = false;
  private isFreshlyListed = false;
  private hasListed = false;

  constructor(
    private readonly api: Api,
    private readonly follower: Follower<Item>,
    private readonly options: WatchOptions,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    const abort = (): void => this.attempt.abort();
    stopping.addEventListener('abort', abort);
    try {
      while (!stopping.aborted) await this.connect();
    } finally {
      // The signal lasts as long as the process, and would keep a loop that has given up.
      stopping.removeEventListener('abort', abort);
    }
  }

  /** Resolves once the follower has every write up to that version, or the signal is aborted. */
  reach(version: bigint, signal: AbortSignal): Promise<void> {
    if (this.hasReached(version) || signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const waiter = { version, resolve };
      this.waiters.push(waiter);
      signal.addEventListener('abort', () => {
        this.waiters = this.waiters.filter((other) => other !== waiter);
        resolve();
      });
    });
  }

  hasReached(version: bigint): boolean {
    return !this.isExpired && this.position !== undefined && this.position >= version;
  }

  /** For when an awaited event does not come. If the follower is just slow, this does nothing. */
  reconnect(): void {
    if (this.isWaitingForEvents) {
      this.options.onLost(new Error('the watch stalled: a barrier did not come back'), 0);
    }
    if (this.isWaitingForEvents || !this.isLive) this.attempt.abort();
  }

  /** Drops the connection and lists again. */
  reload(): void {
    this.expire();
    this.attempt.abort();
  }

  /** Makes the next connection begin with a list. */
  private expire(): void {
    this.isExpired = true;
    this.isLive = false;
  }

  private async connect(): Promise<void> {
    this.attempt = new AbortController();
    try {
      if (this.isExpired || this.position === undefined) await this.load();
      await this.follow();
    } catch (error) {
      await this.recover(error);
    }
  }

  private async load(): Promise<void> {
    this.position = undefined;
    this.isExpired = false;
    this.advance(await this.follower.load());
    if (!this.hasListed) this.heardAt = Date.now();
    this.hasListed = true;
    this.isFreshlyListed = true;
  }

  /** Follows one connection, which the server ends after a few seconds. */
  private async follow(): Promise<void> {
    const query = { ...this.follower.query, resourceVersion: String(this.position) };
    const events = this.api.watch<Item>(this.follower.path, query, this.attempt.signal);
    this.isWaitingForEvents = true;
    for await (const event of events) {
      this.isWaitingForEvents = false;
      if (event.type !== 'BOOKMARK') await this.follower.accept(event);
      this.advance(versionOf(event.object));
      this.noteHeard();
      this.isLive = true;
      this.isWaitingForEvents = true;
    }
    this.isWaitingForEvents = false;
    this.noteHeard();
  }

  private noteHeard(): void {
    this.heardAt = Date.now();
    this.failures = 0;
    this.isFreshlyListed = false;
  }

  /**
   * etcd may have been restored while the API server was away. The watch would then resume at the
   * same number in another history, without a word, so nearly every fault calls for a list.
   */
  private mayHaveLostPlace(error: unknown): boolean {
    if (!(error instanceof ApiError) || error.status === 410) return true;
    // A server that is busy, or that answers lists and refuses watches, has not been away.
    return error.status !== 429 && !this.isFreshlyListed;
  }

  private async recover(error: unknown): Promise<void> {
    this.isLive = false;
    this.isWaitingForEvents = false;
    if (this.attempt.signal.aborted) return;
    if (this.mayHaveLostPlace(error)) this.expire();
    this.options.onLost(error, this.failures);
    await sleep(backoff(this.failures++, this.options.maxBackoff), this.attempt.signal);
  }

  private advance(version: bigint): void {
    this.position = version;
    const reached = this.waiters.filter((waiter) => this.hasReached(waiter.version));
    this.waiters = this.waiters.filter((waiter) => !reached.includes(waiter));
    for (const waiter of reached) waiter.resolve();
  }
}

/** Calls back whenever one named object may have changed. */
export function watchChanges(
  api: Api,
  collection: string,
  name: string,
  onChange: () => void,
  log: Log,
  stopping: AbortSignal,
): Promise<void> {
  const query = { fieldSelector: `metadata.name=${name}` };
  const follower: Follower = {
    path: collection,
    query,
    async load() {
      const { metadata } = await api.call('GET', collection, { query, metadataOnly: 'list' });
      onChange();
      return BigInt(metadata.resourceVersion ?? 0);
    },
    accept: onChange,
  };
  const watch = new ListWatch(api, follower, {
    maxBackoff: 10 * SECOND,
    onLost: (error) => log.warn({ collection, cause: messageOf(error) }, 'lost a watch'),
  });
  return watch.run(stopping);
}
