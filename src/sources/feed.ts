import type { Api } from '../kube/api';
import { Barrier } from '../kube/barrier';
import { type Follower, ListWatch } from '../kube/list-watch';
import { BARRIER_NAME } from '../model/names';
import type { Party } from '../model/party';
import type { Problem } from '../model/problem';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { backoff, MINUTE, sleep } from '../util/time';
import { GitOpsFeed } from './gitops/feed';
import { type Driver, DRIVERS, type RecordAddress, recordName } from './helm/formats/record';
import { RecordLoader } from './helm/record-loader';
import { NoteLoader } from './notes/loader';
import type { Sources } from './sources';

export interface FeedOptions {
  guardNamespace: string;
  recordOwners: string[];
}

/** Keeps the sources fresh for the server, and can prove that they are. */
export class LedgerFeed {
  /** Whether the last barrier failed. */
  isBarrierFailing = false;
  private readonly watches: ListWatch[] = [];
  private readonly barriers: Barrier[] = [];
  private readonly gitOpsFeeds: GitOpsFeed[];

  constructor(
    private readonly api: Api,
    private readonly sources: Sources,
    private readonly options: FeedOptions,
    private readonly log: Log,
  ) {
    this.gitOpsFeeds = sources.gitOps.map((one) => new GitOpsFeed(api, one, sources.ledger, log));
    for (const driver of DRIVERS) {
      const watch = new ListWatch(api, this.followerOf(driver), {
        onLost: (error) =>
          log.warn({ driver, cause: messageOf(error) }, 'lost the watch on release records'),
      });
      const target = { plural: driver, namespace: options.guardNamespace, name: BARRIER_NAME };
      this.watches.push(watch);
      this.barriers.push(new Barrier(api, watch, target));
    }
  }

  get isLive(): boolean {
    return this.watches.every((watch) => watch.isLive);
  }

  /** When the quietest watch last heard from the API server. */
  get heardAt(): number {
    return Math.min(...this.watches.map((watch) => watch.heardAt));
  }

  /** Resolves after the first load, and keeps going in the background until stopped. */
  async start(stopping: AbortSignal): Promise<void> {
    const startedAt = Date.now();
    for (const watch of this.watches) void watch.run(stopping);
    await Promise.all([
      ...this.watches.map((watch) => watch.reach(0n, stopping)),
      ...this.gitOpsFeeds.map((feed) => feed.start(stopping)),
    ]);
    // The first load came from the API server's cache, which may have been behind.
    let failures = 0;
    while (!stopping.aborted && !(await this.catchUp())) await sleep(backoff(failures++), stopping);
    const milliseconds = Date.now() - startedAt;
    this.log.info({ releases: this.sources.releases.count, milliseconds }, 'the ledger is loaded');
    void this.forgetEnded(stopping);
  }

  /** Whether the ledger now has everything that was written before the call. */
  async catchUp(): Promise<boolean> {
    try {
      await Promise.all(this.barriers.map((barrier) => barrier.pass()));
      this.isBarrierFailing = false;
      return true;
    } catch (error) {
      this.isBarrierFailing = true;
      this.log.warn({ cause: messageOf(error) }, 'could not catch up with the release records');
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

  private async forgetEnded(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      await sleep(MINUTE, stopping);
      this.sources.releases.forgetEnded(Date.now());
    }
  }

  /** The notes come through the watch on ConfigMap records, so that one barrier covers both. */
  private followerOf(driver: Driver): Follower {
    const { api, sources, options, log } = this;
    const records = new RecordLoader(api, driver, sources.releases, {
      recordOwners: options.recordOwners,
      mayLag: true,
      onUnreadable: (address, problem) => this.reportUnreadable(address, problem),
    });
    const hasNotes = driver === 'configmaps';
    const notes = hasNotes
      ? new NoteLoader(api, sources.ledger, options.guardNamespace)
      : undefined;
    return {
      path: records.path,
      query: records.query,
      async load() {
        const startedAt = Date.now();
        const version = await records.load();
        await notes?.load();
        log.info({ driver, milliseconds: Date.now() - startedAt }, 'loaded the release records');
        return version;
      },
      async accept(event) {
        notes?.accept(event);
        await records.accept(event);
      },
    };
  }

  private reportUnreadable(address: RecordAddress, { code, message }: Problem): void {
    const record = { namespace: address.storageNamespace, record: recordName(address) };
    this.log.warn({ ...record, problem: message, code }, 'skipped an unreadable release record');
  }
}
