import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { backoff, MINUTE, sleep } from '../../util/time';
import { DRIVERS, recordName } from './formats/record';
import type { Api } from '../../kube/api';
import { Barrier } from '../../kube/barrier';
import type { Ledger } from '../../ledger/ledger';
import { type LoaderOptions, RecordLoader } from './record-loader';
import { RecordWatch } from '../../kube/list-watch';
import { SurrenderBook } from '../../webhook/notebook';

const SWEEP_INTERVAL = 10 * MINUTE;

/** Keeps the ledger fresh from both storage drivers, and can prove that it is. */
export class LedgerFeed {
  readonly surrenders: SurrenderBook;
  private readonly watches: RecordWatch[];
  private readonly barriers: Barrier[];

  constructor(
    api: Api,
    private readonly ledger: Ledger,
    options: LoaderOptions,
    private readonly log: Log,
  ) {
    const onUnreadable: LoaderOptions['onUnreadable'] = (address, problem) =>
      log.warn(
        { namespace: address.storageNamespace, record: recordName(address), problem },
        'skipped an unreadable release record',
      );
    this.watches = DRIVERS.map(
      (driver) =>
        new RecordWatch(
          api,
          new RecordLoader(api, driver, ledger, { ...options, mayLag: true, onUnreadable }),
          log,
        ),
    );
    this.barriers = this.watches.map((watch) => new Barrier(api, watch, options.guardNamespace));
    this.surrenders = new SurrenderBook(api, options.guardNamespace);
  }

  get isLive(): boolean {
    return this.watches.every((watch) => watch.isLive);
  }

  /** When the quieter watch last heard from the API server. */
  get heardAt(): number {
    return Math.min(...this.watches.map((watch) => watch.heardAt));
  }

  /** Resolves after the first load, and keeps going in the background until stopped. */
  async start(stopping: AbortSignal): Promise<void> {
    const startedAt = Date.now();
    for (const watch of this.watches) void watch.run(stopping);
    await Promise.all(this.watches.map((watch) => watch.reach(0n, stopping)));
    for (let failures = 0; !stopping.aborted && !(await this.catchUp()); failures++)
      await sleep(backoff(failures), stopping);
    this.log.info(
      { releases: this.ledger.records.histories.size, milliseconds: Date.now() - startedAt },
      'the ledger is loaded',
    );
    void this.sweepSurrenders(stopping);
  }

  /** Whether the ledger now has every record that was written before the call. */
  async catchUp(): Promise<boolean> {
    try {
      await Promise.all(this.barriers.map((barrier) => barrier.pass()));
      return true;
    } catch (error) {
      this.log.warn({ cause: messageOf(error) }, 'could not catch up with the release records');
      return false;
    }
  }

  private async sweepSurrenders(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      if (this.isLive) {
        await this.surrenders
          .sweep(this.ledger, Date.now())
          .catch((error) =>
            this.log.warn({ cause: messageOf(error) }, 'could not tidy the surrenders'),
          );
      }
      await sleep(SWEEP_INTERVAL, stopping);
    }
  }
}
