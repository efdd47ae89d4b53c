export function addToGroup<Item, Key>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** The groups, and the items in each, keep their order. Node 20 has no `Map.groupBy`. */
export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) addToGroup(groups, keyOf(item), item);
  return groups;
}

/**
 * `flatMap`, for the path of every request. V8's own is several times slower on short lists: with
 * it, the rate of prunes was measured to be a tenth lower.
 */
export function gather<Item, Part>(
  items: Iterable<Item>,
  partsOf: (item: Item) => readonly Part[] | undefined,
): Part[] {
  const all: Part[] = [];
  for (const item of items) {
    const parts = partsOf(item);
    if (parts) for (const part of parts) all.push(part);
  }
  return all;
}

/** One item for each key: the last that has it, in the place of the first. */
export function distinctBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
