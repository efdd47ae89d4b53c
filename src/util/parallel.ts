/**
 * Maps with at most `width` calls under way. After a failure no more calls start, and the failure
 * is thrown once those under way have ended.
 */
export async function mapParallel<Item, Result>(
  items: readonly Item[],
  width: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  // The workers share one iterator, so each item goes to exactly one of them.
  const queue = items.entries();
  let hasFailed = false;

  async function runWorker(): Promise<void> {
    for (const [index, item] of queue) {
      if (hasFailed) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        hasFailed = true;
        throw error;
      }
    }
  }

  const outcomes = await Promise.allSettled(Array.from({ length: width }, runWorker));
  const failure = outcomes.find((outcome) => outcome.status === 'rejected');
  if (failure) throw failure.reason;
  return results;
}

/** Callers share a run of the work, but never one that started before they asked. */
export function sharedRuns<Input, Result>(
  work: (input: Input) => Promise<Result>,
): (input: Input) => Promise<Result> {
  let running: Promise<unknown> | undefined;
  let next: Promise<Result> | undefined;
  const start = (input: Input): Promise<Result> => {
    next = undefined;
    const run = work(input).finally(() => {
      if (!next) running = undefined;
    });
    running = run.catch(() => undefined);
    return run;
  };
  return (input) => {
    if (!running) return start(input);
    next ??= running.then(() => start(input));
    return next;
  };
}
