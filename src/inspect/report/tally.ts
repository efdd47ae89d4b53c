/** A count for each key. */
export class Tally<Key> {
  private readonly counts = new Map<Key, number>();

  add(key: Key, count: number): void {
    this.counts.set(key, this.countOf(key) + count);
  }

  countOf(key: Key): number {
    return this.counts.get(key) ?? 0;
  }

  get total(): number {
    return [...this.counts.values()].reduce((sum, count) => sum + count, 0);
  }

  /** The keys with the highest counts, highest first. */
  top(limit: number): { key: Key; count: number }[] {
    const entries = [...this.counts].map(([key, count]) => ({ key, count }));
    return entries.sort((left, right) => right.count - left.count).slice(0, limit);
  }
}
