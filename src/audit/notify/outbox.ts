import { MINUTE } from '../../util/time';
import type { TrailEntry } from '../entry';
import { DecisionQueue, withOccurrence } from '../sinks/queue';
import type { Batch } from '../stored-decision';

const MAX_WAITING = 2000;
const QUIET_PERIOD = 5 * MINUTE;

interface QuietPeriod {
  until: number;
  repeats: Batch | undefined;
}

/**
 * The notifications that wait. A new decision is due at once. Taking it starts a quiet period, in
 * which its repeats are only counted, and they are due together when that ends.
 */
export class Outbox {
  private readonly due: DecisionQueue;
  /** By the decision's id, and the first to end comes first. */
  private readonly quiet = new Map<string, QuietPeriod>();
  private isClosing = false;

  constructor(private readonly capacity = MAX_WAITING) {
    this.due = new DecisionQueue(capacity);
  }

  /** Leaves out the repeats that wait for their quiet period to end. */
  get size(): number {
    return this.due.size;
  }

  /** Returns false if there was no room. */
  add(entry: TrailEntry, now: number): boolean {
    const period = this.quiet.get(entry.id);
    if (!period) return this.due.add(entry, now);
    period.repeats = withOccurrence(period.repeats, entry, now);
    return true;
  }

  take(count: number, now: number): Batch[] {
    const repeats = this.takeRepeats(count, now);
    const batches = [...repeats, ...this.due.take(count - repeats.length)];
    for (const { entry } of batches) this.startQuietPeriod(entry.id, now);
    return batches;
  }

  /** Ends every quiet period, so that a shutdown loses no repeat. */
  close(): void {
    this.isClosing = true;
  }

  private takeRepeats(count: number, now: number): Batch[] {
    const taken: Batch[] = [];
    for (const [id, { until, repeats }] of this.quiet) {
      const hasEnded = this.isClosing || until <= now;
      if (!hasEnded || taken.length >= count) break;
      this.quiet.delete(id);
      if (repeats) taken.push(repeats);
    }
    return taken;
  }

  /** Past the capacity, a decision's repeats fold only while they wait in the queue. */
  private startQuietPeriod(id: string, now: number): void {
    if (this.quiet.size >= this.capacity) return;
    this.quiet.set(id, { until: now + QUIET_PERIOD, repeats: undefined });
  }
}
