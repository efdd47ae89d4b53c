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
import {
  compareParties,
  type GitOpsTool,
  type Party,
  type PartyName,
  toolOf,
} from '../model/party';
import { Scopes } from '../model/scopes';
import type { Survey } from '../model/survey';
import type { Policy } from '../policy/policy';
import { NotePages } from './note-pages';
import { ObjectIndex } from './object-index';
import { cameFirst, isLeftBehind, predateAdoption } from './succession';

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
  /** The GitOps tools whose parties in this cluster are all known. */
  readonly toolsInSight = new Set<GitOpsTool>();
  /** The GitOps parties that are out of sight all the same, because their status is unreadable. */
  readonly unreadableParties = new Set<PartyName>();
  private readonly byParty = new Map<string, Inventory>();
  private readonly withBlindDrops = new Set<Inventory>();
  private readonly syncing = new Set<Inventory>();
  private readonly gitOpsByName = new Map<PartyName, Party[]>();
  private readonly index = new ObjectIndex();

  constructor(private readonly policy: Pick<Policy, 'trustedNamespaces'>) {}

  /** Replaces the party's earlier inventory. */
  put(inventory: Inventory): void {
    this.remove(inventory.party);
    this.byParty.set(inventory.party.id, inventory);
    if (inventory.blindDrops.length > 0) this.withBlindDrops.add(inventory);
    if (inventory.isSyncing) this.syncing.add(inventory);
    const { party } = inventory;
    if (toolOf(party.name))
      this.gitOpsByName.set(party.name, [...this.gitOpsNamed(party.name), party]);
    for (const item of inventory.items) this.index.add(item);
  }

  remove(party: Party): void {
    const inventory = this.inventoryOf(party);
    if (!inventory) return;
    for (const item of inventory.items) this.index.remove(item);
    this.withBlindDrops.delete(inventory);
    this.syncing.delete(inventory);
    this.byParty.delete(party.id);
    const { name } = inventory.party;
    const namesakes = this.gitOpsNamed(name).filter((other) => other.id !== party.id);
    if (namesakes.length > 0) this.gitOpsByName.set(name, namesakes);
    else this.gitOpsByName.delete(name);
  }

  /** Several installations of Argo CD may each have an Application of that name. */
  gitOpsNamed(name: PartyName): Party[] {
    return this.gitOpsByName.get(name) ?? [];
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
    const items = this.aboutThisCluster(this.index.find(target.ref), target);
    const isNamed = ({ name }: Party): boolean => name === owner || trackers.includes(name);
    const believed = items.filter(
      ({ party }) => isNamed(party) || this.isTrustedIn(party, target.ref.namespace),
    );
    const holding = believed.filter(({ party, hold }) =>
      isHolding(hold, party.name === owner, now),
    );
    // Even an untrusted party tells that it is deleting. Otherwise it could delete anything.
    const dropping = items.flatMap((item) => droppersOf(item, now));
    return {
      owner,
      trackers,
      spentTrackers: trackers.filter((name) => this.isSpent(name, items, target)),
      unseenTrackers: trackers.filter((name) => !this.isInSight(name)),
      manifestTrackers: items.flatMap((item) => item.ownTrackers),
      manifestFinalizers: believed.flatMap((item) => item.finalizers?.listed ?? []),
      retiredFinalizers: believed.flatMap((item) => retiredFinalizersOf(item, now)),
      holders: partiesOf(holding),
      firstComers: partiesOf(holding.filter((item) => cameFirst(item, target))),
      leftBehind: partiesOf(holding.filter((item) => isLeftBehind(item, target))),
      droppers: [
        ...dropping.filter(({ party }) => !toolOf(party.name)),
        ...this.blindDroppers(now),
      ],
      syncers: dropping.filter(({ party }) => toolOf(party.name)),
      isAnyoneSyncing: this.syncing.size > 0,
      unannouncedHooks: partiesOf(believed.filter((item) => item.hook === 'unannounced')),
      notes: this.notes.about(target.object.metadata.uid),
      contents: NO_CONTENTS,
    };
  }

  /**
   * A GitOps tool may deploy to other clusters too, whose objects have the same names. Marks on an
   * object here show that the site of the party which they name is this cluster.
   */
  private aboutThisCluster(items: Item[], { marks }: MarkedObject): Item[] {
    if (items.every(({ party }) => party.site === undefined)) return items;
    const sites = marks.trackers.flatMap((name) => this.gitOpsNamed(name)).map(({ site }) => site);
    return items.filter(({ party }) => party.site === undefined || sites.includes(party.site));
  }

  private isInSight(name: PartyName): boolean {
    const tool = toolOf(name);
    return tool !== undefined && this.toolsInSight.has(tool) && !this.unreadableParties.has(name);
  }

  private isSpent(tracker: PartyName, items: Item[], target: MarkedObject): boolean {
    const own = items.filter(({ party }) => party.name === tracker);
    if (own.length > 0) return own.every((item) => !item.hold);
    // Flux lists an object only after it has marked it, so not listing it proves nothing by itself.
    return items.some((item) => predateAdoption(item, target, this.isInSight(tracker)));
  }

  /** They are suspected of every delete, so that must not last beyond their turning stale. */
  private blindDroppers(now: number): Dropper[] {
    return [...this.withBlindDrops]
      .flatMap(({ party, blindDrops }) =>
        droppersOf({ party, drops: blindDrops, ownTrackers: [] }, now),
      )
      .filter((dropper) => dropper.phase !== 'stale')
      .map((dropper) => ({ ...dropper, isBlind: true }));
  }

  /** Anyone who can write a party's state can make it list anything, so its reach is limited. */
  private isTrustedIn({ storage }: Party, namespace: string): boolean {
    return storage.namespace === namespace || this.policy.trustedNamespaces(storage.namespace);
  }

  kindsListedBy(party: Party): string[] {
    const items = this.inventoryOf(party)?.items ?? [];
    return [...new Set(items.map((item) => qualifiedKind(item.object)))];
  }

  /** The kinds that any party lists inside the namespace. */
  kindsInside(namespace: string): string[] {
    return [...new Set(this.itemsInside(namespace).map((item) => qualifiedKind(item.object)))];
  }

  private contentsOf(container: MarkedObject, now: number, survey?: Survey): Contents {
    const { ref, object } = container;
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
      objects: [...seen, ...this.heldAmong(this.aboutThisCluster(unseen, container), now)],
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
