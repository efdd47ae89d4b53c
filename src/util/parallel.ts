/** Maps with at most `width` calls under way. After a failure no more start, and it is thrown once all have ended. */
export async function mapParallel<Item, Result>(
  items: readonly Item[],
  width: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  let next = 0;
  const workers = Array.from({ length: width }, async () => {
    try {
      for (let index = next++; index < items.length; index = next++)
        results[index] = await work(items[index] as Item);
    } finally {
      next = items.length;
    }
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
  return results;
}
