export interface PatchOperation {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

/** Keys often hold a slash, which a JSON Pointer must escape (RFC 6901). */
function pointer(section: string, key: string): string {
  const escaped = key.replaceAll('~', '~0').replaceAll('/', '~1');
  return `/metadata/${section}/${escaped}`;
}

/** Sets keys of a metadata map, which may not exist yet. */
export function setKeys(
  section: string,
  current: object | undefined,
  entries: [string, unknown][],
): PatchOperation[] {
  if (!entries.length) return [];
  if (!current) {
    return [{ op: 'add', path: `/metadata/${section}`, value: Object.fromEntries(entries) }];
  }
  return entries.map(([key, value]) => ({ op: 'add', path: pointer(section, key), value }));
}

export function removeKey(section: string, key: string): PatchOperation {
  return { op: 'remove', path: pointer(section, key) };
}

/**
 * Puts items back into a metadata list, each behind the item that it followed before. With the old
 * order back, a repeated strip and restore is no change to the API server, and wakes no controller.
 *
 * `restored` is asked about each missing item. It gives what to put back, or undefined for nothing.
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
    if (found >= 0) {
      position = found + 1;
      continue;
    }
    const value = restored(item);
    if (value === undefined) continue;
    result.splice(position, 0, value);
    operations.push({ op: 'add', path: `/metadata/${section}/${position}`, value });
    position++;
  }
  // A patch cannot add to a list that does not exist, so such a list is added whole.
  if (!current && operations.length > 0) {
    return [{ op: 'add', path: `/metadata/${section}`, value: result }];
  }
  return operations;
}
