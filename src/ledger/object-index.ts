import { type ObjectRef, qualifiedKind } from '../model/objects';

/** Nearly every object has one value, which needs no array. */
type Slot<Value> = Value | Value[];

function valuesOf<Value>(slot: Slot<Value> | undefined): Value[] {
  if (slot === undefined) return [];
  return Array.isArray(slot) ? slot : [slot];
}

function child<Child>(parent: Map<string, Map<string, Child>>, key: string): Map<string, Child> {
  let found = parent.get(key);
  if (!found) parent.set(key, (found = new Map<string, Child>()));
  return found;
}

/** Values by kind, namespace and name, so that it can also answer for a whole kind or namespace. */
export class ObjectIndex<Value extends { listed: ObjectRef }> {
  private readonly kinds = new Map<string, Map<string, Map<string, Slot<Value>>>>();

  add(value: Value): void {
    const { listed } = value;
    const names = child(child(this.kinds, qualifiedKind(listed)), listed.namespace);
    const slot = names.get(listed.name);
    if (Array.isArray(slot)) slot.push(value);
    else names.set(listed.name, slot ? [slot, value] : value);
  }

  remove(ref: ObjectRef, isUnwanted: (value: Value) => boolean): void {
    const kind = qualifiedKind(ref);
    const namespaces = this.kinds.get(kind);
    const names = namespaces?.get(ref.namespace);
    if (!namespaces || !names) return;
    const rest = valuesOf(names.get(ref.name)).filter((value) => !isUnwanted(value));
    if (rest[0]) names.set(ref.name, rest.length > 1 ? rest : rest[0]);
    else names.delete(ref.name);
    if (!names.size) namespaces.delete(ref.namespace);
    if (!namespaces.size) this.kinds.delete(kind);
  }

  /** A cluster-scoped object matches under whatever namespace a manifest gave it. */
  find(ref: ObjectRef): Value[] {
    const namespaces = this.kinds.get(qualifiedKind(ref));
    if (ref.namespace) return valuesOf(namespaces?.get(ref.namespace)?.get(ref.name));
    const found: Value[] = [];
    for (const names of namespaces?.values() ?? []) {
      const slot = names.get(ref.name);
      if (slot) found.push(...valuesOf(slot));
    }
    return found;
  }

  /** The values of each object of a kind. */
  *ofKind(kind: string): Generator<Value[]> {
    for (const names of this.kinds.get(kind)?.values() ?? [])
      for (const slot of names.values()) yield valuesOf(slot);
  }

  /** The values of each object in a namespace. */
  *inNamespace(namespace: string): Generator<Value[]> {
    for (const namespaces of this.kinds.values())
      for (const slot of namespaces.get(namespace)?.values() ?? []) yield valuesOf(slot);
  }

  *all(): Generator<Value[]> {
    for (const kind of this.kinds.keys()) yield* this.ofKind(kind);
  }
}
