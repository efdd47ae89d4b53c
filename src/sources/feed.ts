import type { Api } from '../kube/api';
import type { Party } from '../model/party';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { backoff, MINUTE, SECOND, sleep } from '../util/time';
import { GitOpsFeed } from './gitops/feed';
import { DRIVERS, STORAGE_KINDS } from './helm/format/record';
import { RecordWatch } from './helm/watch/record-watch';
import type { SlowRelease } from './helm/watch/slow-releases';
import type { Sources } from './sources';

/** Each round costs one small read for each driver. */
const CHECK_INTERVAL = 5 * SECOND;

export interface FeedOptions {
  guardNamespace: string;
  recordOwners: string[];
  /** Hears that the records were listed anew, as they are after any restore of etcd. */
  onLoaded?: () => void;
  onRestore?: () => void;
}

/** Keeps the sources fresh for the server, and can prove that they are. */
export class LedgerFeed {
  private readonly drivers: RecordWatch[];
  private readonly gitOpsFeeds: GitOpsFeed[];
  /** Why the last attempt to catch up failed; undefined if it did not. */
  private behindBecause: string | undefined;
  /** An API server that ran through a restore keeps the undone writes in its cache for good. */
  private trustsCache = true;

  constructor(
    api: Api,
    private readonly sources: Sources,
    private readonly options: FeedOptions,
    private readonly log: Log,
  ) {
    const mayLag = (): boolean => this.trustsCache;
    const parts = {
      ...options,
      api,
      sources,
      log,
      mayLag,
      onLoaded: () => options.onLoaded?.(),
      onRestore: () => this.reloadAfterRestore(),
    };
    this.drivers = DRIVERS.map((driver) => new RecordWatch(driver, parts));
    this.gitOpsFeeds = sources.gitOps.map(
      (parties) => new GitOpsFeed(api, parties, sources.ledger, log, mayLag),
    );
  }

  get isLive(): boolean {
    return this.drivers.every(({ watch }) => watch.isLive);
  }

  /** When the quietest watch last heard from the API server. */
  get heardAt(): number {
    return Math.min(...this.drivers.map(({ watch }) => watch.heardAt));
  }

  /** Also while a list stands in for a barrier's write, since that is slow and loads etcd. */
  get isBarrierFailing(): boolean {
    return this.barrierFailures().length > 0;
  }

  /** The releases that the ledger is behind on, although it has caught up with the watch. */
  get slowReleases(): SlowRelease[] {
    return this.drivers.flatMap(({ records }) => records.slowReleases());
  }

  /** Resolves after the first load, and keeps going in the background until stopped. */
  async start(stopping: AbortSignal): Promise<void> {
    const startedAt = Date.now();
    for (const driver of this.drivers) void driver.run(stopping);
    await Promise.all([
      ...this.drivers.map(({ watch }) => watch.reach(0n, stopping)),
      ...this.gitOpsFeeds.map((feed) => feed.start(stopping)),
    ]);
    // The first load came from the API server's cache, which may have been behind.
    let failures = 0;
    while (!stopping.aborted && !(await this.catchUp())) await sleep(backoff(failures++), stopping);
    const milliseconds = Date.now() - startedAt;
    this.log.info({ releases: this.sources.releases.count, milliseconds }, 'the ledger is loaded');
    void this.forgetEnded(stopping);
    void this.keepChecking(stopping);
  }

  /** Whether the ledger now has all that was written before the call, but for `slowReleases`. */
  async catchUp(): Promise<boolean> {
    try {
      await Promise.all(this.drivers.map(({ barrier }) => barrier.pass()));
      this.behindBecause = undefined;
      return true;
    } catch (error) {
      const cause = messageOf(error);
      // Hundreds of requests may share one barrier, and each is logged as a decision anyway.
      const isNews = cause !== this.behindBecause;
      if (isNews) this.log.warn({ cause }, 'could not catch up with the release records');
      this.behindBecause = cause;
      return false;
    }
  }

  /** The same for the GitOps parties, and above all for those that are involved in a verdict. */
  async catchUpGitOps(involved: Party[], deadline: number): Promise<boolean> {
    const results = await Promise.all(
      this.gitOpsFeeds.map((feed) => feed.catchUp(involved, deadline)),
    );
    return results.every(Boolean);
  }

  /** Tries the barriers now, and says what is wrong with them. */
  async testBarriers(): Promise<string[]> {
    const writes = await Promise.all(this.drivers.map(({ barrier }) => barrier.tryToWrite()));
    if (!writes.includes(undefined)) await this.catchUp();
    return this.barrierFailures();
  }

  private barrierFailures(): string[] {
    const failures = this.drivers
      .filter(({ barrier }) => barrier.writeFailure !== undefined)
      .map(
        ({ driver, barrier }) =>
          `cannot write its barrier ${STORAGE_KINDS[driver]}: ${barrier.writeFailure}`,
      );
    if (this.behindBecause !== undefined) failures.push(`cannot catch up: ${this.behindBecause}`);
    return failures;
  }

  private reloadAfterRestore(): void {
    this.log.warn({}, 'etcd has gone back, as after a restore, so everything is loaded again');
    this.trustsCache = false;
    for (const { watch } of this.drivers) watch.reload();
    for (const feed of this.gitOpsFeeds) feed.reload();
    this.options.onRestore?.();
  }

  /** On an idle cluster no request would notice a restore, or that a barrier works again. */
  private async keepChecking(stopping: AbortSignal): Promise<void> {
    for (;;) {
      await sleep(CHECK_INTERVAL, stopping);
      if (stopping.aborted) return;
      if (await this.findsRestore()) this.reloadAfterRestore();
      for (const { barrier } of this.drivers) barrier.retryFailedWrite();
      if (this.behindBecause !== undefined && this.isLive) await this.catchUp();
    }
  }

  private async findsRestore(): Promise<boolean> {
    const checks = this.drivers.map(({ driver, restoreCheck }) =>
      restoreCheck.findsRestore().catch((error) => {
        this.log.debug({ driver, cause: messageOf(error) }, 'could not check for a restore');
        return false;
      }),
    );
    return (await Promise.all(checks)).includes(true);
  }

  private async forgetEnded(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      await sleep(MINUTE, stopping);
      this.sources.releases.forgetEnded(Date.now());
    }
  }
}
