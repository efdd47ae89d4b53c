import { type KeyObject, randomBytes } from 'node:crypto';
import { type Api, hasStatus } from '../../kube/api';
import { isRefusal } from '../../kube/common-metadata';
import { getIfExists, ignoring } from '../../kube/requests';
import { messageOf } from '../../util/errors';
import { isWorthAWarning, type Log } from '../../util/log';
import { mapParallel } from '../../util/parallel';
import { backoff, SECOND, sleep } from '../../util/time';
import { withCausingUser } from '../causes';
import { type AuditEntry, isOnTrail } from '../entry';
import {
  type Batch,
  decisionsPath,
  type DecisionResource,
  isSigned,
  PROBE_DECISION,
  signed,
  type StoredDecision,
  withBatch,
} from '../stored-decision';
import { DecisionQueue } from './queue';
import type { Sink } from './sink';

/** Repeats within this time cost one write. */
const FOLDING_TIME = SECOND;
const BATCHES_PER_ROUND = 100;
/** So many new decisions within this time are a burst. */
const BURST = { size: 25, within: 2.5 * SECOND };
/** A burst is waited out only until a decision is this old, or so many are waiting. */
const LONGEST_WAIT = { time: 40 * SECOND, size: 1200 };
const PARALLEL_WRITES = 4;
const WRITE_TIMEOUT = 5 * SECOND;
/** With the shutdown delay and open requests, this fits into the Pod's grace period of 30 s. */
const FLUSH_TIMEOUT = 15 * SECOND;
/** That many take a few seconds. Fewer are no gap in the trail. */
const FAILURES_OF_AN_OUTAGE = 5;

export interface StoreListener {
  dropped(count: number): void;
  created(): void;
  /** A decision or a repeat has landed. */
  stored(): void;
  signed(decision: StoredDecision): void;
  /** Hears the cause when decisions cannot be stored, and undefined when they can again. */
  failing(cause: string | undefined): void;
}

/** Writes decisions to the cluster off the request path, and retries until they are there. */
export class DecisionStore implements Sink {
  private readonly queue = new DecisionQueue();
  private readonly writer = randomBytes(4).toString('hex');
  private readonly flushing = new AbortController();
  private readonly givingUp = new AbortController();
  private readonly finished: Promise<void>;
  private batchNumber = 0;
  private writing = 0;
  /** When the last decisions came that were no repeats. */
  private arrivals: number[] = [];
  private droppedSinceReport = 0;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly keys: { key(): Promise<KeyObject> },
    private readonly listener: StoreListener,
    private readonly log: Log,
  ) {
    this.finished = this.run();
  }

  get backlog(): number {
    return this.queue.size + this.writing;
  }

  add(entry: AuditEntry): void {
    if (!isOnTrail(entry)) return;
    const sizeBefore = this.queue.size;
    const hadRoom = this.queue.add(entry, Date.now());
    if (this.queue.size > sizeBefore)
      this.arrivals = [...this.arrivals, Date.now()].slice(-BURST.size);
    if (!hadRoom) this.drop(1);
  }

  /** Stores what is queued, or counts it as dropped if that takes too long. */
  async flush(): Promise<void> {
    const timer = setTimeout(() => this.givingUp.abort(), FLUSH_TIMEOUT);
    this.flushing.abort();
    await this.finished;
    clearTimeout(timer);
  }

  /** Fails as the next decision would. */
  async testWrite(): Promise<void> {
    const options = { body: PROBE_DECISION, query: { dryRun: 'All' }, timeout: WRITE_TIMEOUT };
    await this.api.call('POST', decisionsPath(this.namespace), options);
  }

  private drop(count: number): void {
    this.droppedSinceReport += count;
    this.listener.dropped(count);
  }

  private async run(): Promise<void> {
    do {
      if (this.queue.size < BATCHES_PER_ROUND) await sleep(FOLDING_TIME, this.flushing.signal);
      await this.waitOutBurst();
      const batches = this.queue.take(BATCHES_PER_ROUND);
      this.writing = batches.length;
      await mapParallel(batches, PARALLEL_WRITES, async (batch) => {
        await this.persist(await withCausingUser(this.api, this.namespace, batch));
        this.writing--;
      });
      this.logDropped();
    } while (!this.flushing.signal.aborted || this.queue.size > 0);
  }

  /** In a large uninstall the API server is at its limit, so the trail's writes come after it. */
  private async waitOutBurst(): Promise<void> {
    const isBurst = (): boolean => {
      const now = Date.now();
      const { size, oldestAt } = this.queue;
      const isComingFast = now - (this.arrivals.at(-BURST.size) ?? -Infinity) < BURST.within;
      return isComingFast && size < LONGEST_WAIT.size && now - oldestAt < LONGEST_WAIT.time;
    };
    while (isBurst() && !this.flushing.signal.aborted)
      await sleep(FOLDING_TIME / 4, this.flushing.signal);
  }

  private logDropped(): void {
    const hasDropped = this.droppedSinceReport > 0;
    this.listener.failing(hasDropped ? 'it had to give some up' : undefined);
    if (!hasDropped) return;
    this.log.error(
      { dropped: this.droppedSinceReport },
      'some decisions are in the log alone: they could not be stored',
    );
    this.droppedSinceReport = 0;
  }

  private async persist(batch: Batch): Promise<void> {
    const batchId = `${this.writer}:${++this.batchNumber}`;
    for (let failures = 0; !this.givingUp.signal.aborted; failures++) {
      try {
        // Most decisions are new. Asking for each first was measured to cost a fifth more CPU.
        const isLikelyNew = failures === 0 && batch.count === 1;
        const wasNew =
          isLikelyNew && (await ignoring([409], this.write(undefined, batch, batchId)));
        if (!wasNew) await this.addToStored(batch, batchId);
        return this.listener.stored();
      } catch (error) {
        // A conflict only means that another replica wrote the same decision first.
        const isConflict = hasStatus(error, 409);
        if (!isConflict) this.noteFailure(batch, failures, messageOf(error));
        // These reject the content itself, so no retry can succeed.
        if (hasStatus(error, 400, 413, 422)) break;
        await sleep(backoff(isConflict ? 0 : failures), this.givingUp.signal);
      }
    }
    this.drop(batch.count);
  }

  private noteFailure({ entry }: Batch, failures: number, cause: string): void {
    if (failures >= FAILURES_OF_AN_OUTAGE) this.listener.failing(cause);
    if (!isWorthAWarning(failures)) return;
    this.log.warn({ id: entry.id, cause }, 'could not store a decision');
  }

  /** If the guard may not have a key, a decision is still worth storing. */
  private keyIfAllowed(): Promise<KeyObject | undefined> {
    return this.keys
      .key()
      .catch((error) => (isRefusal(error) ? undefined : Promise.reject(error as Error)));
  }

  private async write(
    stored: DecisionResource | undefined,
    batch: Batch,
    batchId: string,
  ): Promise<true> {
    const key = await this.keyIfAllowed();
    const unsigned = withBatch(stored, batch, this.writer, batchId);
    // A new signature would vouch for what someone else has edited.
    const maySign = key !== undefined && (!stored || isSigned(stored, key));
    const options = { body: maySign ? signed(unsigned, key) : unsigned, timeout: WRITE_TIMEOUT };
    if (stored) await this.api.call('PUT', decisionsPath(this.namespace, batch.entry.id), options);
    else await this.api.call('POST', decisionsPath(this.namespace), options);
    if (maySign) this.listener.signed(unsigned.spec);
    if (!stored) this.listener.created();
    return true;
  }

  private async addToStored(batch: Batch, batchId: string): Promise<void> {
    const path = decisionsPath(this.namespace, batch.entry.id);
    const stored = await getIfExists<DecisionResource>(this.api, path, { timeout: WRITE_TIMEOUT });
    // An earlier try may have landed although its answer was lost.
    if (!stored?.batches?.includes(batchId)) await this.write(stored, batch, batchId);
  }
}
