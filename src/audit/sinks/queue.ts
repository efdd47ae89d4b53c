import { namespaceOf } from '../../model/objects';
import type { TrailEntry } from '../entry';
import { type Batch, isEvidence, RECENT_KEPT } from '../stored-decision';

export const MAX_QUEUED = 10_000;
/** Shares of the queue, so that neither one namespace nor routine records can crowd out a refusal. */
const NAMESPACE_SHARE = 1 / 4;
const ROUTINE_SHARE = 1 / 2;

/** Decisions that wait to be stored. Repeats fold into a count and take no room. */
export class DecisionQueue {
  private readonly batches = new Map<string, Batch>();
  private readonly perNamespace = new Map<string, number>();

  constructor(private readonly capacity = MAX_QUEUED) {}

  get size(): number {
    return this.batches.size;
  }

  /** False if there was no room. */
  add(entry: TrailEntry, time: number): boolean {
    let batch = this.batches.get(entry.id);
    if (!batch) {
      const tenant = namespaceOf(entry.object);
      const queued = this.perNamespace.get(tenant) ?? 0;
      const room = this.capacity * (isEvidence(entry.verdict, entry.rule) ? 1 : ROUTINE_SHARE);
      if (this.size >= room || queued >= room * NAMESPACE_SHARE) return false;
      this.perNamespace.set(tenant, queued + 1);
      this.batches.set(entry.id, (batch = { entry, count: 0, firstSeen: time, recent: [] }));
    }
    batch.entry = entry;
    batch.count++;
    if (batch.recent.push({ time, requestId: entry.requestId }) > RECENT_KEPT) batch.recent.shift();
    return true;
  }

  /** The oldest batches. */
  take(count: number): Batch[] {
    const taken: Batch[] = [];
    for (const [id, batch] of this.batches) {
      if (taken.length >= count) break;
      const tenant = namespaceOf(batch.entry.object);
      const left = (this.perNamespace.get(tenant) ?? 1) - 1;
      if (left) this.perNamespace.set(tenant, left);
      else this.perNamespace.delete(tenant);
      this.batches.delete(id);
      taken.push(batch);
    }
    return taken;
  }
}
