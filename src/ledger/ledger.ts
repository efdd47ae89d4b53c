import type { Claims, Contained, Dropper } from '../model/claims';
import { type Inventory, isHolding, type Item, phaseOf } from '../model/inventory';
import type { MarkedObject } from '../model/marks';
import type { Note } from '../model/notes';
import { definedKind, isNamespace, objectKey, type ObjectRef } from '../model/objects';
import { compareParties, type Party, type PartyName } from '../model/party';
import { Scopes } from '../model/scopes';
import type { Policy } from '../policy/policy';
import { ObjectIndex } from './object-index';

function partiesOf(items: Item[]): Party[] {
  const byId = new Map(items.map(({ party }) => [party.id, party]));
  return [...byId.values()].sort(compareParties);
}

function droppersOf({ party, drops, ownTrackers }: Item, now: number): Dropper[] {
  return drops.flatMap((drop) => {
    const phase = phaseOf(drop, now);
    return phase ? [{ ...drop, party, phase, ownTrackers }] : [];
  });
}

/** Indexes the parties' inventories, and derives the claims on an object. It does no I/O. */
export class Ledger {
  readonly scopes = new Scopes();
  /** By key. */
  notes = new Map<string, Note>();
  private readonly byParty = new Map<string, Inventory>();
  private readonly index = new ObjectIndex();

  constructor(private readonly policy: Pick<Policy, 'trustedNamespaces'>) {}

  /** Replaces the party's earlier inventory. */
  put(inventory: Inventory): void {
    this.remove(inventory.party);
    this.byParty.set(inventory.party.id, inventory);
    for (const item of inventory.items) this.index.add(item);
  }

  remove(party: Party): void {
    for (const item of this.inventoryOf(party)?.items ?? []) this.index.remove(item);
    this.byParty.delete(party.id);
  }

  inventoryOf(party: Party): Inventory | undefined {
    return this.byParty.get(party.id);
  }

  /** It looks at every party, so it is not for the request path. */
  partiesNamed(name: PartyName): Party[] {
    const parties = [...this.byParty.values()].map((inventory) => inventory.party);
    return parties.filter((party) => party.name === name).sort(compareParties);
  }

  itemsFor(ref: ObjectRef): Item[] {
    return this.index.find(ref);
  }

  /** The kinds that any party lists, each qualified by its group. */
  listedKinds(): string[] {
    return this.index.kinds();
  }

  /** The objects that are listed more than once. */
  *sharedObjects(): Generator<ObjectRef> {
    for (const kind of this.index.kinds()) {
      const timesListed = new Map<string, number>();
      for (const item of this.index.ofKind(kind)) {
        const ref = this.scopes.resolve(item.object);
        const times = (timesListed.get(objectKey(ref)) ?? 0) + 1;
        timesListed.set(objectKey(ref), times);
        if (times === 2) yield ref;
      }
    }
  }

  claims(target: MarkedObject, now: number): Claims {
    const { owner, trackers } = target.marks;
    const items = this.index.find(target.ref);
    const believed = items.filter(
      ({ party }) => party.name === owner || this.isTrustedIn(party, target.ref.namespace),
    );
    const holding = believed.filter(({ party, hold }) =>
      isHolding(hold, party.name === owner, now),
    );
    return {
      owner,
      trackers,
      manifestTrackers: items.flatMap((item) => item.ownTrackers),
      holders: partiesOf(holding),
      // Even an untrusted party tells that it is deleting. Otherwise it could delete anything.
      droppers: items.flatMap((item) => droppersOf(item, now)),
      unannouncedHooks: partiesOf(believed.filter((item) => item.hook === 'unannounced')),
      surrenderedBy: this.notes.get(target.object.metadata.uid ?? '')?.owner,
      contained: this.containedIn(target, now),
    };
  }

  /** Anyone who can write a party's state can make it list anything, so its reach is limited. */
  private isTrustedIn({ storage }: Party, namespace: string): boolean {
    return storage.namespace === namespace || this.policy.trustedNamespaces(storage.namespace);
  }

  private containedIn({ ref, object }: MarkedObject, now: number): Contained[] {
    const kind = definedKind(ref, object);
    if (kind !== undefined) return this.heldAmong(this.index.ofKind(kind), now);
    if (!isNamespace(ref)) return [];
    const held = this.heldAmong(this.index.listedUnder(ref.name), now);
    const inside = held.filter((contained) => contained.object?.namespace === ref.name);
    return [...inside, ...this.stateStoredIn(ref.name, now)];
  }

  /** Their marks are not at hand, so each is taken to bear those of the party that lists it. */
  private heldAmong(items: Iterable<Item>, now: number): Contained[] {
    return [...items]
      .filter(({ hold }) => isHolding(hold, true, now))
      .filter(({ party, object }) => this.isTrustedIn(party, object.namespace))
      .map(({ party, object }) => ({ party, object: this.scopes.resolve(object) }));
  }

  private stateStoredIn(namespace: string, now: number): Contained[] {
    return [...this.byParty.values()]
      .filter(({ party }) => party.storage.namespace === namespace)
      .filter(({ storageHold }) => isHolding(storageHold, true, now))
      .map(({ party }) => ({ party, object: undefined }));
  }
}
