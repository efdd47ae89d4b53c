import { setFlagsFromString } from 'node:v8';

/**
 * The first load makes far more garbage than any later work. V8 would grow to suit that, and the
 * process would keep the memory for good. So V8 is told to collect early until the load has ended.
 *
 * This is a measured speed trick: without it, memory after the first load is a quarter higher on
 * Node 24. See "Speed tricks" in docs/performance.md.
 */
export async function frugally(load: () => Promise<unknown>): Promise<void> {
  setFlagsFromString('--optimize-for-size');
  try {
    await load();
  } finally {
    setFlagsFromString('--no-optimize-for-size');
  }
}
