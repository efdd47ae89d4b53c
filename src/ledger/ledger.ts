import type { Claims, Contents, Dropper, Subject } from '../model/claims';
import { type Inventory, isHolding, type Item, phaseOf } from '../model/inventory';
import { type MarkedObject, unseenObject } from '../model/marks';
import {
  definedKind,
  isNamespace,
  objectKey,
  type ObjectRef,
  qualifiedKind,
} from '../model/objects';
import { compareParties, type Party, type PartyName } from '../model/party';
import { Scopes } from '../model/scopes';
import type { Survey } from '../model/survey';
import type { Policy } from '../policy/policy';
import { NotePages } from './note-pages';
import { ObjectIndex } from './object-index';

const NO_CONTENTS: Contents = { objects: [], states: [], failure: undefined };

function partiesOf(items: Item[]): Party[] {
  const byId = new Map(items.map(({ party }) => [party.id, party]));
  return [...byId.values()].sort(compareParties);
}

function droppersOf(
  { party, drops, ownTrackers }: Pick<Item, 'party' | 'drops' | 'ownTrackers'>,
  now: number,
): Dropper[] {
  return drops.flatMap((drop) => {
    const phase = phaseOf(drop, now);
    return phase ? [{ ...drop, party, phase, ownTrackers }] : [];
  });
}

function retiredFinalizersOf({ finalizers }: Item, now: number): readonly string[] {
  return finalizers && now < finalizers.retiringUntil ? finalizers.retired : [];
}

/** Indexes the parties' inventories, and derives the claims on an object. It does no I/O. */
export class Ledger {
  readonly scopes = new Scopes();
  readonly notes = new NotePages();
  private readonly byParty = new Map<string, Inventory>();
  private readonly withBlindDrops = new Set<Inventory>();
  private readonly index = new ObjectIndex();

  constructor(private readonly policy: Pick<Policy, 'trustedNamespaces'>) {}

  /** Replaces the party's earlier inventory. */
  put(inventory: Inventory): void {
    this.remove(inventory.party);
    this.byParty.set(inventory.party.id, inventory);
    if (inventory.blindDrops.length > 0) this.withBlindDrops.add(inventory);
    for (const item of inventory.items) this.index.add(item);
  }

  remove(party: Party): void {
    const inventory = this.inventoryOf(party);
    if (!inventory) return;
    for (const item of inventory.items) this.index.remove(item);
    this.withBlindDrops.delete(inventory);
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

  /** For a Namespace or CRD, `survey` adds what the inventories do not know of its contents. */
  claims(target: MarkedObject, now: number, survey?: Survey): Claims {
    const claims = this.claimsOnItself(target, now);
    claims.contents = this.contentsOf(target, now, survey);
    return claims;
  }

  private claimsOnItself(target: MarkedObject, now: number): Claims {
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
      manifestFinalizers: believed.flatMap((item) => item.finalizers?.listed ?? []),
      retiredFinalizers: believed.flatMap((item) => retiredFinalizersOf(item, now)),
      holders: partiesOf(holding),
      // Even an untrusted party tells that it is deleting. Otherwise it could delete anything.
      droppers: [...items.flatMap((item) => droppersOf(item, now)), ...this.blindDroppers(now)],
      unannouncedHooks: partiesOf(believed.filter((item) => item.hook === 'unannounced')),
      notes: this.notes.about(target.object.metadata.uid),
      contents: NO_CONTENTS,
    };
  }

  /** They are suspected of every delete, so that must not last beyond their turning stale. */
  private blindDroppers(now: number): Dropper[] {
    return [...this.withBlindDrops]
      .flatMap(({ party, blindDrops }) =>
        droppersOf({ party, drops: blindDrops, ownTrackers: [] }, now),
      )
      .filter((dropper) => dropper.phase !== 'stale');
  }

  /** Anyone who can write a party's state can make it list anything, so its reach is limited. */
  private isTrustedIn({ storage }: Party, namespace: string): boolean {
    return storage.namespace === namespace || this.policy.trustedNamespaces(storage.namespace);
  }

  private contentsOf({ ref, object }: MarkedObject, now: number, survey?: Survey): Contents {
    const kind = definedKind(ref, object);
    if (kind === undefined && !isNamespace(ref)) return NO_CONTENTS;
    const listed = kind === undefined ? this.itemsInside(ref.name) : [...this.index.ofKind(kind)];
    // Of a kind that was listed whole, what the survey did not find does not exist.
    const unseen = listed.filter((item) => !survey?.kinds.includes(qualifiedKind(item.object)));
    const seen = (survey?.objects ?? []).map((target) => ({
      target,
      claims: this.claimsOnItself(target, now),
    }));
    return {
      objects: [...seen, ...this.heldAmong(unseen, now)],
      states: kind === undefined ? this.partiesStoredIn(ref.name, now) : [],
      failure: survey?.failure,
    };
  }

  private itemsInside(namespace: string): Item[] {
    const listed = [...this.index.listedUnder(namespace)];
    return listed.filter(({ object }) => this.scopes.resolve(object).namespace === namespace);
  }

  /** Their marks are not at hand, so each is taken to bear those of the party that lists it. */
  private heldAmong(items: Item[], now: number): Subject[] {
    return items
      .filter(({ hold }) => isHolding(hold, true, now))
      .filter(({ party, object }) => this.isTrustedIn(party, object.namespace))
      .map(({ party, object }) => {
        const target = unseenObject(this.scopes.resolve(object));
        return { target, claims: { ...this.claimsOnItself(target, now), holders: [party] } };
      });
  }

  private partiesStoredIn(namespace: string, now: number): Party[] {
    return [...this.byParty.values()]
      .filter(({ party }) => party.storage.namespace === namespace)
      .filter(({ storageHold }) => isHolding(storageHold, true, now))
      .map(({ party }) => party);
  }
}
