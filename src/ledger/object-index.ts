import type { Item } from '../model/inventory';
import { type ObjectRef, qualifiedKind } from '../model/objects';
import type { Scopes } from '../model/scopes';

type ByName = Map<string, Item[]>;

function addTo(byName: ByName, item: Item): void {
  const { name } = item.object;
  // Unlike push and spread, concat leaves no spare room, and there is an array for each object.
  byName.set(name, (byName.get(name) ?? []).concat(item));
}

function removeFrom(byName: ByName, item: Item): void {
  const { name } = item.object;
  const others = (byName.get(name) ?? []).filter((other) => other !== item);
  if (others.length > 0) byName.set(name, others);
  else byName.delete(name);
}

/** The items of one kind. */
class KindIndex {
  readonly byNamespace = new Map<string, ByName>();
  private merged: ByName | undefined;

  /** Merging all at once holds up requests, so it is left to kinds whose scope is learnt later. */
  constructor(isClusterScoped: boolean) {
    if (isClusterScoped) this.merged = new Map();
  }

  /** A manifest lists a cluster-scoped object under any namespace, mostly its release's own. */
  get acrossNamespaces(): ByName {
    if (this.merged) return this.merged;
    this.merged = new Map();
    for (const item of this.items()) addTo(this.merged, item);
    return this.merged;
  }

  add(item: Item): void {
    const { namespace } = item.object;
    const byName = this.byNamespace.get(namespace) ?? new Map<string, Item[]>();
    this.byNamespace.set(namespace, byName);
    addTo(byName, item);
    if (this.merged) addTo(this.merged, item);
  }

  remove(item: Item): void {
    const { namespace } = item.object;
    const byName = this.byNamespace.get(namespace);
    if (!byName) return;
    removeFrom(byName, item);
    if (byName.size === 0) this.byNamespace.delete(namespace);
    if (this.merged) removeFrom(this.merged, item);
  }

  *items(): Generator<Item> {
    for (const byName of this.byNamespace.values()) {
      for (const items of byName.values()) yield* items;
    }
  }
}

/** Items by kind, namespace and name, so that it can also answer for a whole kind or namespace. */
export class ObjectIndex {
  private readonly byKind = new Map<string, KindIndex>();

  constructor(private readonly scopes: Scopes) {}

  add(item: Item): void {
    const kind = qualifiedKind(item.object);
    const index = this.byKind.get(kind) ?? new KindIndex(this.scopes.isClusterScoped(kind));
    this.byKind.set(kind, index);
    index.add(item);
  }

  remove(item: Item): void {
    const kind = qualifiedKind(item.object);
    const index = this.byKind.get(kind);
    index?.remove(item);
    if (index?.byNamespace.size === 0) this.byKind.delete(kind);
  }

  find(ref: ObjectRef): Item[] {
    const index = this.byKind.get(qualifiedKind(ref));
    const byName = ref.namespace ? index?.byNamespace.get(ref.namespace) : index?.acrossNamespaces;
    return byName?.get(ref.name) ?? [];
  }

  /** Each is qualified by its group. */
  kinds(): string[] {
    return [...this.byKind.keys()];
  }

  ofKind(kind: string): Iterable<Item> {
    return this.byKind.get(kind)?.items() ?? [];
  }

  /** For each object, the items that list it. */
  *listings(): Generator<Item[]> {
    for (const [kind, index] of [...this.byKind]) {
      const isClusterScoped = this.scopes.isClusterScoped(kind);
      const maps = isClusterScoped ? [index.acrossNamespaces] : index.byNamespace.values();
      for (const byName of maps) yield* byName.values();
    }
  }

  *listedUnder(namespace: string): Generator<Item> {
    for (const { byNamespace } of this.byKind.values()) {
      for (const items of byNamespace.get(namespace)?.values() ?? []) yield* items;
    }
  }
}
