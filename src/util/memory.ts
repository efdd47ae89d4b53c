/**
 * Keeps the process within its memory limit. Work that can be large asks here first, and is skipped
 * or refused if there is no room. It measures the process, so whatever else has grown counts too.
 */
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { allocated, collectGarbage } from './heap';
import { SECOND } from './time';

export const MIB = 2 ** 20;

/** In a container, Node gives its heap half of the memory limit, and crashes past that. */
const HEAP_SHARE = 1 / 2;
/** The rest is for ordinary requests, which never ask. */
const USABLE_SHARE = 0.9;
/** Work below this size is ordinary. */
const ALWAYS_GRANTED = 2 * MIB;
/** A collection holds up every request, so it is repeated only once there may be much garbage. */
const GROWTH_WORTH_COLLECTING = 16 * MIB;
const TIME_WORTH_COLLECTING = 5 * SECOND;
/** A flood of refused work makes garbage quickly, and must not keep the collector running. */
const REST_PER_COLLECTING_TIME = 4;

/** The container's limit or the machine's memory, as far as Node's heap can make use of it. */
export function availableMemory(): number {
  const allowed = Math.min(process.constrainedMemory() || Infinity, totalmem());
  return Math.min(allowed, getHeapStatistics().heap_size_limit / HEAP_SHARE);
}

class Memory {
  /** In bytes. Only the server sets it; a command takes what it needs. */
  limit = Infinity;
  private reserved = 0;
  private lastCollection = { at: 0, took: 0, allocated: 0 };

  hasRoomFor(bytes: number): boolean {
    if (bytes <= ALWAYS_GRANTED || bytes <= this.spare()) return true;
    this.collectIfWorthIt();
    return bytes <= this.spare();
  }

  /** For work that grows in the background. Nothing else is promised that room meanwhile. */
  async reserving<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
    this.reserved += bytes;
    try {
      return await work();
    } finally {
      this.reserved -= bytes;
    }
  }

  private spare(): number {
    const usable = this.limit * USABLE_SHARE;
    const inProcess = usable - process.memoryUsage.rss() - this.reserved;
    const inHeap = this.limit * HEAP_SHARE - getHeapStatistics().used_heap_size;
    return Math.min(inProcess, inHeap);
  }

  private collectIfWorthIt(): void {
    const startedAt = Date.now();
    const last = this.lastCollection;
    const rested = startedAt - last.at;
    if (rested < last.took * REST_PER_COLLECTING_TIME) return;
    const hasGrown = allocated() - last.allocated > GROWTH_WORTH_COLLECTING;
    if (!hasGrown && rested < TIME_WORTH_COLLECTING) return;
    collectGarbage();
    this.lastCollection = { at: Date.now(), took: Date.now() - startedAt, allocated: allocated() };
  }
}

/** There is one, as there is one process. */
export const memory = new Memory();
