import type { Api, WatchEvent } from '../../../kube/api';
import { Barrier } from '../../../kube/barrier';
import { type Follower, ListWatch } from '../../../kube/list-watch';
import { RestoreCheck } from '../../../kube/restore-check';
import type { Problem } from '../../../model/inventory';
import { BARRIER_NAME } from '../../../model/names';
import { messageOf } from '../../../util/errors';
import type { Log } from '../../../util/log';
import { NoteLoader } from '../../notes';
import type { Sources } from '../../sources';
import { type Driver, type RecordAddress, recordName } from '../format/record';
import { RecordLoader } from './record-loader';

export interface RecordWatchParts {
  api: Api;
  sources: Sources;
  guardNamespace: string;
  recordOwners: string[];
  log: Log;
  /** Whether a list may come from the API server's cache. */
  mayLag: () => boolean;
  onLoaded: () => void;
  onRestore: () => void;
}

/** The watch on one storage driver's records, with the means to prove that it is right. */
export class RecordWatch {
  readonly records: RecordLoader;
  readonly watch: ListWatch;
  readonly barrier: Barrier;
  readonly restoreCheck: RestoreCheck;
  /** The notes come through the watch on ConfigMap records, so that one barrier covers both. */
  private readonly notes: NoteLoader | undefined;

  constructor(
    readonly driver: Driver,
    private readonly parts: RecordWatchParts,
  ) {
    const { api, sources, guardNamespace, log } = parts;
    this.records = new RecordLoader(api, driver, sources.releases, {
      recordOwners: parts.recordOwners,
      mayLag: parts.mayLag,
      onListed: (object) => this.restoreCheck.see({ type: 'ADDED', object }),
      onUnreadable: (address, problem) => this.reportUnreadable(address, problem),
      onFailure: ({ storageNamespace: namespace, name: release }, error) =>
        log.warn({ namespace, release, cause: messageOf(error) }, 'could not read a release yet'),
    });
    const hasNotes = driver === 'configmaps';
    this.notes = hasNotes ? new NoteLoader(api, sources.ledger, guardNamespace) : undefined;

    const follower: Follower = {
      path: this.records.path,
      query: this.records.query,
      load: () => this.load(),
      accept: (event) => this.accept(event),
    };
    this.watch = new ListWatch(api, follower, {
      onLost: (error) =>
        log.warn({ driver, cause: messageOf(error) }, 'lost the watch on release records'),
    });
    const target = { plural: driver, namespace: guardNamespace, name: BARRIER_NAME };
    const shared = { api, watch: this.watch, follower, target };
    this.barrier = new Barrier({
      ...shared,
      knownUids: () => [...this.records.knownUids(), ...(this.notes?.knownUids() ?? [])],
      onRestore: parts.onRestore,
      onWriteFailure: (cause) => log.warn({ driver, cause }, 'cannot write the barrier'),
    });
    this.restoreCheck = new RestoreCheck({ ...shared, barrier: this.barrier });
  }

  async run(stopping: AbortSignal): Promise<void> {
    await this.watch.run(stopping);
    this.records.abandonReads();
  }

  private async load(): Promise<bigint> {
    const startedAt = Date.now();
    this.restoreCheck.forget();
    const version = await this.records.load();
    await this.notes?.load();
    const milliseconds = Date.now() - startedAt;
    this.parts.log.info({ driver: this.driver, milliseconds }, 'loaded the release records');
    this.parts.onLoaded();
    return version;
  }

  private async accept(event: WatchEvent): Promise<void> {
    this.restoreCheck.see(event);
    this.notes?.accept(event);
    await this.records.accept(event);
  }

  private reportUnreadable(address: RecordAddress, { code, message }: Problem): void {
    const record = { namespace: address.storageNamespace, record: recordName(address) };
    const fields = { ...record, problem: message, code };
    this.parts.log.warn(fields, 'skipped an unreadable release record');
  }
}
