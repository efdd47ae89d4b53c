/** Steers V8's garbage collector, whose defaults trade much memory for a little speed. */
import { executionAsyncResource } from 'node:async_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** In milliseconds. */
const CHECK_INTERVAL = 20;
/** A collection takes as long as the heap is large, so a larger heap may gather more garbage. */
const BUFFERS_PER_HEAP = 1 / 8;

/** In bytes, with the garbage. */
export function allocated(): number {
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

export function collectGarbage(): void {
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
