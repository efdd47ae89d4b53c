import { randomBytes } from 'node:crypto';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { mapParallel } from '../../util/parallel';
import { backoff, SECOND, sleep } from '../../util/time';
import { type Api, hasStatus } from '../../kube/api';
import { getIfExists } from '../../kube/requests';
import type { TrailEntry } from '../entry';
import { DecisionQueue } from './queue';
import { type Batch, decisionsPath, type DecisionResource, withBatch } from '../stored-decision';

/** Repeats within this time cost one write. */
const FOLDING_TIME = SECOND;
const BATCHES_PER_ROUND = 100;
const PARALLEL_WRITES = 4;
const WRITE_TIMEOUT = 5 * SECOND;
/** With the shutdown delay and open requests, this fits into the Pod's grace period of 30 s. */
const FLUSH_TIMEOUT = 15 * SECOND;

export interface StoreEvents {
  dropped(count: number): void;
  created(): void;
}

/** Writes decisions to the cluster off the request path, and retries until they are there. */
export class DecisionStore {
  private readonly queue = new DecisionQueue();
  private readonly writer = randomBytes(4).toString('hex');
  private readonly flushing = new AbortController();
  private readonly givingUp = new AbortController();
  private readonly finished: Promise<void>;
  private batchNumber = 0;
  private writing = 0;
  private droppedSinceReport = 0;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly events: StoreEvents,
    private readonly log: Log,
  ) {
    this.finished = this.run();
  }

  get backlog(): number {
    return this.queue.size + this.writing;
  }

  add(entry: TrailEntry, time: number): void {
    if (!this.queue.add(entry, time)) this.drop(1);
  }

  /** Stores what is queued, or counts it as dropped if that takes too long. */
  async flush(): Promise<void> {
    const timer = setTimeout(() => this.givingUp.abort(), FLUSH_TIMEOUT);
    this.flushing.abort();
    await this.finished;
    clearTimeout(timer);
  }

  private drop(count: number): void {
    this.droppedSinceReport += count;
    this.events.dropped(count);
  }

  private async run(): Promise<void> {
    do {
      if (this.queue.size < BATCHES_PER_ROUND) await sleep(FOLDING_TIME, this.flushing.signal);
      const batches = this.queue.take(BATCHES_PER_ROUND);
      this.writing = batches.length;
      await mapParallel(batches, PARALLEL_WRITES, (batch) =>
        this.persist(batch).finally(() => this.writing--),
      );
      if (this.droppedSinceReport)
        this.log.error(
          { dropped: this.droppedSinceReport },
          'some decisions are in the log alone: they could not be stored',
        );
      this.droppedSinceReport = 0;
    } while (!this.flushing.signal.aborted || this.queue.size);
  }

  private async persist(batch: Batch): Promise<void> {
    const batchId = `${this.writer}:${++this.batchNumber}`;
    for (let failures = 0; !this.givingUp.signal.aborted; failures++) {
      try {
        return await this.write(batch, batchId);
      } catch (error) {
        const isConflict = hasStatus(error, 409);
        if (!isConflict && failures % 30 === 0)
          this.log.warn(
            { id: batch.entry.id, cause: messageOf(error) },
            'could not store a decision',
          );
        if (hasStatus(error, 400, 413, 422)) break;
        await sleep(backoff(isConflict ? 0 : failures), this.givingUp.signal);
      }
    }
    this.drop(batch.count);
  }

  private async write(batch: Batch, batchId: string): Promise<void> {
    const path = decisionsPath(this.namespace, batch.entry.id);
    const stored = await getIfExists<DecisionResource>(this.api, path, { timeout: WRITE_TIMEOUT });
    if (stored?.batches?.includes(batchId)) return;
    const options = {
      body: withBatch(stored, batch, this.writer, batchId),
      timeout: WRITE_TIMEOUT,
    };
    await this.api.call(
      stored ? 'PUT' : 'POST',
      stored ? path : decisionsPath(this.namespace),
      options,
    );
    if (!stored) this.events.created();
  }
}
