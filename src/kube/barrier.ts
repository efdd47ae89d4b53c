import { randomUUID } from 'node:crypto';
import { messageOf } from '../util/errors';
import { sharedRuns } from '../util/parallel';
import { SECOND } from '../util/time';
import { type Api, ApiError } from './api';
import { type Follower, type ListWatch, versionOf } from './list-watch';
import { type OwnObject, patchOwnObject } from './own-object';
import { listPages } from './requests';

/**
 * In a burst of deletes a write takes seconds. Giving up sooner would have them all sent again, and
 * so prolong the burst. Each request stops waiting at its own deadline.
 */
const WRITE_PATIENCE = 5 * SECOND;
const WATCH_PATIENCE = SECOND;
/** The list takes about 0.3 s for 5,000 records, and a request could not wait much longer. */
const READ_PATIENCE = 2 * SECOND;
/** An event normally follows its write within 10 ms. */
const RECONNECT_AFTER = 0.4 * SECOND;
/** Each refused write is a line in the cluster's audit log, so a burst of deletes tries one. */
const RETRY_INTERVAL = SECOND;
/** An item is metadata alone, and each page costs etcd another scan. */
const PAGE_SIZE = 2000;
/** With these, or with no answer at all, the API server is overloaded. A list would add to that. */
const BUSY_STATUSES = [429, 503, 504];

export interface BarrierParts {
  api: Api;
  watch: ListWatch;
  follower: Pick<Follower, 'path' | 'query'>;
  /** An object that the watch selects. */
  target: OwnObject;
  /** The watched objects that the follower believes to exist. */
  knownUids: () => string[];
  /** Hears that etcd's revision has gone back, and must make the watch list again. */
  onRestore: () => void;
  /** Hears when writes begin to fail, or fail in another way. */
  onWriteFailure: (cause: string) => void;
}

/** What the watch selects at one revision of etcd. */
interface Listed {
  revision: bigint;
  newestWrite: bigint;
  uids: Set<string | undefined>;
}

/**
 * Proves that a watch is current. It writes to an object that the watch selects, and waits for
 * that write to come back. Events arrive in order, so every earlier write has then been taken in.
 *
 * A cluster's own admission policy may refuse that write. The barrier then lists what the watch
 * selects from etcd, and waits for the watch to agree. That proves the same, at a far higher cost.
 */
export class Barrier {
  /** Callers share a barrier, but never one that started before they asked. */
  readonly pass = sharedRuns<void, void>(() => this.raise());
  /** Why the last write failed; undefined if it did not. */
  writeFailure: string | undefined;
  private isRefused = false;
  private lastWriteAt = 0;

  constructor(private readonly parts: BarrierParts) {}

  /** Returns the version of the write; undefined if it failed. */
  async tryToWrite(): Promise<bigint | undefined> {
    const { api, watch, target, onRestore, onWriteFailure } = this.parts;
    const patch = { metadata: { annotations: { 'release-guard.io/barrier': randomUUID() } } };
    const positionBefore = watch.position;
    this.lastWriteAt = Date.now();
    try {
      const version = versionOf(await patchOwnObject(api, target, patch, WRITE_PATIENCE));
      this.writeFailure = undefined;
      this.isRefused = false;
      if (positionBefore !== undefined && version <= positionBefore) onRestore();
      return version;
    } catch (error) {
      const cause = messageOf(error);
      if (cause !== this.writeFailure) onWriteFailure(cause);
      this.writeFailure = cause;
      this.isRefused ||= error instanceof ApiError && !BUSY_STATUSES.includes(error.status);
      return undefined;
    }
  }

  /** Nobody waits for this: what made the last write fail may be slow about it. */
  retryFailedWrite(): void {
    const isDue = Date.now() - this.lastWriteAt >= RETRY_INTERVAL;
    if (this.writeFailure !== undefined && isDue) void this.tryToWrite();
  }

  private async raise(): Promise<void> {
    if (this.isRefused) {
      this.retryFailedWrite();
      return this.passByReading();
    }
    const startedAt = Date.now();
    const version = await this.tryToWrite();
    if (version === undefined) {
      if (!this.isRefused) throw new Error(this.writeFailure);
      return this.passByReading();
    }
    // An API server that was slow with the write is as slow with its event.
    const slowness = Date.now() - startedAt;
    return this.reach(version, Date.now() + WATCH_PATIENCE + slowness, RECONNECT_AFTER + slowness);
  }

  private async passByReading(): Promise<void> {
    const { watch, knownUids, onRestore } = this.parts;
    const deadline = Date.now() + READ_PATIENCE;
    const positionBefore = watch.position;
    const { revision, newestWrite, uids } = await this.list(deadline);
    if (positionBefore !== undefined && revision < positionBefore) onRestore();

    // The revision counts the writes to every kind, so a quiet watch may never get there.
    await this.reach(newestWrite, deadline);
    // A delete leaves nothing in the list whose version could be waited for.
    const missesADelete = (): boolean => knownUids().some((uid) => !uids.has(uid));
    while (!watch.hasReached(revision) && missesADelete()) {
      await this.reach((watch.position ?? 0n) + 1n, deadline);
    }
  }

  private async list(deadline: number): Promise<Listed> {
    const { api, follower } = this.parts;
    const listed: Listed = { revision: 0n, newestWrite: 0n, uids: new Set() };
    const options = {
      query: follower.query,
      metadataOnly: 'list',
      pageSize: PAGE_SIZE,
      timeout: READ_PATIENCE,
    } as const;
    for await (const page of listPages(api, follower.path, options)) {
      if (Date.now() > deadline) throw new Error(`listing ${follower.path} took too long`);
      listed.revision = versionOf(page);
      for (const item of page.items) {
        listed.uids.add(item.metadata.uid);
        if (versionOf(item) > listed.newestWrite) listed.newestWrite = versionOf(item);
      }
    }
    return listed;
  }

  private async reach(
    version: bigint,
    deadline: number,
    reconnectAfter = RECONNECT_AFTER,
  ): Promise<void> {
    const { watch, target } = this.parts;
    const expiry = new AbortController();
    const timers = [
      setTimeout(() => expiry.abort(), Math.max(0, deadline - Date.now())),
      setTimeout(() => watch.reconnect(), reconnectAfter),
    ];
    await watch.reach(version, expiry.signal);
    for (const timer of timers) clearTimeout(timer);
    if (!watch.hasReached(version)) throw new Error(`the watch on ${target.plural} is behind`);
  }
}
