import { namespaceOf } from '../../model/objects';
import { destroysState, type TrailEntry } from '../entry';
import { type Batch, RECENT_KEPT, weightOf } from '../stored-decision';

export const MAX_QUEUED = 10_000;
/** Neither one namespace nor routine decisions may fill the queue and crowd out a refusal. */
const NAMESPACE_SHARE = 1 / 4;
/** By weight. */
const SHARES = [1 / 2, 3 / 4, 1];

/** Counts one more occurrence in the batch, which it starts if there is none. */
export function withOccurrence(earlier: Batch | undefined, entry: TrailEntry, time: number): Batch {
  const batch = earlier ?? { entry, count: 0, firstSeen: time, recent: [] };
  batch.entry = entry;
  batch.count++;
  batch.recent.push({ time, requestId: entry.requestId });
  if (batch.recent.length > RECENT_KEPT) batch.recent.shift();
  return batch;
}

/** Decisions that wait to be stored or sent. Repeats fold into a count and take no room. */
export class DecisionQueue {
  private readonly batches = new Map<string, Batch>();
  private readonly perNamespace = new Map<string, number>();

  constructor(private readonly capacity = MAX_QUEUED) {}

  get size(): number {
    return this.batches.size;
  }

  /** When the decision came that has waited longest. */
  get oldestAt(): number {
    const [oldest] = this.batches.values();
    return oldest?.firstSeen ?? Infinity;
  }

  /** Returns false if there was no room. */
  add(entry: TrailEntry, time: number): boolean {
    const earlier = this.batches.get(entry.id);
    if (!earlier) {
      if (!this.hasRoomFor(entry)) return false;
      this.countInNamespace(entry, 1);
    }
    this.batches.set(entry.id, withOccurrence(earlier, entry, time));
    return true;
  }

  /** Removes and returns the oldest batches. */
  take(count: number): Batch[] {
    const taken: Batch[] = [];
    for (const [id, batch] of this.batches) {
      if (taken.length >= count) break;
      this.batches.delete(id);
      this.countInNamespace(batch.entry, -1);
      taken.push(batch);
    }
    return taken;
  }

  private hasRoomFor(entry: TrailEntry): boolean {
    const share = SHARES[weightOf(entry, destroysState(entry))] ?? 1;
    const room = this.capacity * share;
    const inNamespace = this.perNamespace.get(namespaceOf(entry.object)) ?? 0;
    return this.size < room && inNamespace < room * NAMESPACE_SHARE;
  }

  private countInNamespace(entry: TrailEntry, change: number): void {
    const namespace = namespaceOf(entry.object);
    const count = (this.perNamespace.get(namespace) ?? 0) + change;
    if (count > 0) this.perNamespace.set(namespace, count);
    else this.perNamespace.delete(namespace);
  }
}
