export interface PatchOperation {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

function pointer(section: string, key: string): string {
  return `/metadata/${section}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/** Sets keys of a metadata map, which may not exist yet. */
export function setKeys(
  section: string,
  current: object | undefined,
  entries: [string, unknown][],
): PatchOperation[] {
  if (!entries.length) return [];
  if (!current)
    return [{ op: 'add', path: `/metadata/${section}`, value: Object.fromEntries(entries) }];
  return entries.map(([key, value]) => ({ op: 'add', path: pointer(section, key), value }));
}

export function removeKey(section: string, key: string): PatchOperation {
  return { op: 'remove', path: pointer(section, key) };
}

/**
 * Puts items back into a metadata list, each behind the item that it followed before. With the old order
 * back, a repeated strip and restore is no change to the API server, and so wakes no controller.
 */
export function reinsert<Item>(
  section: string,
  before: Item[],
  current: Item[] | undefined,
  isSame: (left: Item, right: Item) => boolean,
  restored: (item: Item) => Item | undefined,
): PatchOperation[] {
  const result = [...(current ?? [])];
  const operations: PatchOperation[] = [];
  let position = 0;
  for (const item of before) {
    const found = result.findIndex((other) => isSame(item, other));
    const value = found < 0 ? restored(item) : undefined;
    if (found >= 0) position = found + 1;
    if (value === undefined) continue;
    result.splice(position, 0, value);
    operations.push({ op: 'add', path: `/metadata/${section}/${position++}`, value });
  }
  return current || !operations.length
    ? operations
    : [{ op: 'add', path: `/metadata/${section}`, value: result }];
}
