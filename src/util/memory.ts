/**
 * Keeps the process within its memory limit. Work that can be large asks here first, and is skipped
 * or refused if there is no room. It measures the process, so whatever else has grown counts too.
 *
 * It also steers V8's garbage collector, whose defaults trade much memory for a little speed.
 */
import { executionAsyncResource } from 'node:async_hooks';
import { totalmem } from 'node:os';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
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

/** In milliseconds. */
const CHECK_INTERVAL = 20;
/** A collection takes as long as the heap is large, so a larger heap may gather more garbage. */
const BUFFERS_PER_HEAP = 1 / 8;

/** In bytes, with the garbage. */
function allocated(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}

const keptTicks: object[] = [];

/**
 * A full collection drops the hidden class of Node's tick objects if none is alive, and after a few
 * of those `nextTick` stays slow. A request uses several, so one tick object is kept for good.
 *
 * This is a measured speed trick: without it, the rate of prunes on Node 24 is a fifth lower.
 */
export function keepNextTickFast(): void {
  process.nextTick(() => keptTicks.push(executionAsyncResource()));
}

let collector: (() => void) | undefined;

function collectGarbage(): void {
  if (!collector) {
    // The flag gives the function only to contexts that are made after it was set.
    setFlagsFromString('--expose-gc');
    collector = runInNewContext('gc') as () => void;
  }
  collector();
}

/**
 * Node 24 frees zlib's buffers only in a full collection, which V8 would put off until a thousand
 * records have left theirs behind. The process would then keep that memory for good.
 *
 * This is a measured speed trick: without it, memory after the first load is 23% higher.
 */
export async function frugally(work: () => Promise<unknown>): Promise<void> {
  let fewest = Infinity;
  const timer = setInterval(() => {
    const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
    fewest = Math.min(fewest, buffers);
    if (buffers - fewest < heap * BUFFERS_PER_HEAP) return;
    collectGarbage();
    fewest = Infinity;
  }, CHECK_INTERVAL).unref();
  try {
    await work();
  } finally {
    clearInterval(timer);
  }
}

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
