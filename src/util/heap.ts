/** Steers V8's garbage collector, whose defaults trade much memory for a little speed. */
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
 * V8 would grow its young generation during the first load, and keep it. A request allocates little
 * that outlives it, so a small young generation is enough.
 *
 * This is a measured speed trick: without it, memory after the first load is 11% higher. See
 * "Speed tricks" in docs/performance.md.
 */
export function keepYoungGenerationSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/**
 * Node 24 frees zlib's buffers only in a full collection, which V8 would put off until a thousand
 * records have left theirs behind. The process would then keep that memory for good.
 *
 * This is a measured speed trick too: without it, memory after the first load is a fifth higher.
 */
export async function collectingOften(work: () => Promise<unknown>): Promise<void> {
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
