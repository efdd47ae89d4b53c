import type { Item } from '../model/inventory';
import { type ObjectRef, qualifiedKind } from '../model/objects';

type ByName = Map<string, Item[]>;
type ByNamespace = Map<string, ByName>;

/** Items by kind, namespace and name, so that it can also answer for a whole kind or namespace. */
export class ObjectIndex {
  private readonly byKind = new Map<string, ByNamespace>();

  add(item: Item): void {
    const { namespace, name } = item.object;
    const kind = qualifiedKind(item.object);
    const byNamespace = this.byKind.get(kind) ?? new Map<string, ByName>();
    const byName = byNamespace.get(namespace) ?? new Map<string, Item[]>();
    this.byKind.set(kind, byNamespace);
    byNamespace.set(namespace, byName);
    // Unlike push and spread, concat leaves no spare room, and there is an array for each object.
    byName.set(name, (byName.get(name) ?? []).concat(item));
  }

  remove(item: Item): void {
    const { namespace, name } = item.object;
    const kind = qualifiedKind(item.object);
    const byNamespace = this.byKind.get(kind);
    const byName = byNamespace?.get(namespace);
    if (!byNamespace || !byName) return;
    const others = (byName.get(name) ?? []).filter((other) => other !== item);
    if (others.length > 0) byName.set(name, others);
    else byName.delete(name);
    if (byName.size === 0) byNamespace.delete(namespace);
    if (byNamespace.size === 0) this.byKind.delete(kind);
  }

  /** A cluster-scoped object matches under whatever namespace a manifest gave it. */
  find(ref: ObjectRef): Item[] {
    const byNamespace = this.byKind.get(qualifiedKind(ref));
    if (ref.namespace) return byNamespace?.get(ref.namespace)?.get(ref.name) ?? [];
    const found: Item[] = [];
    for (const byName of byNamespace?.values() ?? []) {
      const items = byName.get(ref.name);
      if (items) found.push(...items);
    }
    return found;
  }

  /** Each is qualified by its group. */
  kinds(): string[] {
    return [...this.byKind.keys()];
  }

  *ofKind(kind: string): Generator<Item> {
    for (const byName of this.byKind.get(kind)?.values() ?? []) {
      for (const items of byName.values()) yield* items;
    }
  }

  *listedUnder(namespace: string): Generator<Item> {
    for (const byNamespace of this.byKind.values()) {
      for (const items of byNamespace.get(namespace)?.values() ?? []) yield* items;
    }
  }
}
