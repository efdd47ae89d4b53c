import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { backoff, sleep } from '../util/time';
import { type Api, hasStatus } from './api';
import type { RecordLoader } from '../sources/helm/record-loader';

interface Waiter {
  version: bigint;
  resolve: () => void;
}

/** Keeps one driver's records current: loads, follows the watch, and loads again when it has lost its place. */
export class RecordWatch {
  /** False from the moment that a fault is noticed until events flow again. */
  isLive = false;
  /** When the API server was last heard from. */
  heardAt = Date.now();
  /** Every write up to this resource version is in the ledger. Undefined when a load is due. */
  position: bigint | undefined;
  private waiters: Waiter[] = [];
  private attempt = new AbortController();
  private isWaitingForEvents = false;
  private mustReload = false;

  constructor(
    private readonly api: Api,
    readonly loader: RecordLoader,
    private readonly log: Log,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    stopping.addEventListener('abort', () => this.attempt.abort());
    let failures = 0;
    while (!stopping.aborted) {
      this.attempt = new AbortController();
      const { heardAt } = this;
      try {
        await this.follow(this.attempt.signal);
        failures = 0;
      } catch (error) {
        this.isLive = false;
        if (hasStatus(error, 410)) this.mustReload = true;
        if (this.attempt.signal.aborted) continue;
        if (this.heardAt > heardAt) failures = 0;
        this.log.warn(
          { driver: this.loader.driver, cause: messageOf(error) },
          'lost the watch on release records',
        );
        await sleep(backoff(failures++), this.attempt.signal);
      } finally {
        this.isWaitingForEvents = false;
      }
    }
  }

  /** Resolves once the ledger has every write up to that version, or when the signal is aborted. */
  reach(version: bigint, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (this.hasReached(version) || signal.aborted) return resolve();
      const waiter = { version, resolve };
      this.waiters.push(waiter);
      signal.addEventListener('abort', () => {
        this.waiters = this.waiters.filter((other) => other !== waiter);
        resolve();
      });
    });
  }

  hasReached(version: bigint): boolean {
    return !this.mustReload && this.position !== undefined && this.position >= version;
  }

  /** Drops the connection, unless it is the guard that is behind and not the watch. */
  reconnect(): void {
    if (this.isWaitingForEvents)
      this.log.warn(
        { driver: this.loader.driver, cause: 'the watch stalled: a barrier did not come back' },
        'lost the watch on release records',
      );
    if (this.isWaitingForEvents || !this.isLive) this.attempt.abort();
  }

  reload(): void {
    this.mustReload = true;
    this.isLive = false;
    this.attempt.abort();
  }

  private async follow(signal: AbortSignal): Promise<void> {
    if (this.mustReload || this.position === undefined) {
      this.position = undefined;
      this.mustReload = false;
      const startedAt = Date.now();
      this.advance(await this.loader.load());
      this.log.info(
        { driver: this.loader.driver, milliseconds: Date.now() - startedAt },
        'loaded the release records',
      );
    }
    const query = { labelSelector: this.loader.selector, resourceVersion: String(this.position) };
    this.isWaitingForEvents = true;
    for await (const event of this.api.watch(this.loader.path, query, signal)) {
      this.isWaitingForEvents = false;
      if (event.type !== 'BOOKMARK') await this.loader.accept(event);
      this.advance(BigInt(event.object.metadata.resourceVersion ?? 0));
      this.isLive = this.isWaitingForEvents = true;
    }
    this.heardAt = Date.now();
  }

  private advance(version: bigint): void {
    this.position = version;
    this.heardAt = Date.now();
    const reached = this.waiters.filter((waiter) => this.hasReached(waiter.version));
    this.waiters = this.waiters.filter((waiter) => !reached.includes(waiter));
    for (const waiter of reached) waiter.resolve();
  }
}
