import PQueue from 'p-queue';

/**
 * Maps with at most `width` calls under way. After a failure no more calls start, and the failure
 * is thrown once those under way have ended.
 */
export function mapParallel<Item, Result>(
  items: readonly Item[],
  width: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const queue = new PQueue({ concurrency: width });
  const tasks = items.map((item) => async () => {
    try {
      return await work(item);
    } catch (error) {
      queue.clear();
      throw error;
    }
  });
  return queue.addAll(tasks).finally(() => queue.onIdle());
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
