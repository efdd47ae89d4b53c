import type { Inventory, Item } from '../model/inventory';
import type { Note } from '../model/notes';
import {
  creationTime,
  objectKey,
  type ObjectMeta,
  type ObjectRef,
  qualifiedKind,
} from '../model/objects';
import { compareParties, type Party, type PartyName } from '../model/party';
import { Scopes } from '../model/scopes';
import type { Tool } from '../model/tool';
import type { Policy } from '../policy/policy';
import { gather } from '../util/groups';
import { ObjectIndex } from './object-index';

/** The notes in one ConfigMap. */
export interface NotePage {
  /** The ConfigMap's own UID. */
  uid: string | undefined;
  /** The bytes that its data takes. */
  size: number;
  /** By `subjectOf`. */
  notes: Map<string, Note[]>;
}

/** One ConfigMap holds 1 MiB at most, so the guard's notes are spread over numbered pages. */
class NotePages {
  readonly byNumber = new Map<number, NotePage>();

  /** The newest come first. */
  about(ref: ObjectRef, metadata: ObjectMeta): Note[] {
    const { uid = '' } = metadata;
    const existedAt = (note: Note): boolean => creationTime(metadata) <= note.at;
    const notes = this.under(uid).concat(this.under(objectKey(ref)).filter(existedAt));
    return notes.sort((left, right) => right.at - left.at);
  }

  private under(subject: string): Note[] {
    return gather(this.byNumber.values(), (page) => page.notes.get(subject));
  }

  all(): Note[] {
    return [...this.byNumber.values()].flatMap((page) => [...page.notes.values()].flat());
  }
}

function kindsOf(items: Item[]): string[] {
  return [...new Set(items.map((item) => qualifiedKind(item.object)))];
}

/** Indexes the parties' inventories. It does no I/O. */
export class Inventories {
  readonly scopes = new Scopes();
  readonly notes = new NotePages();
  /** The GitOps tools whose parties in this cluster are all known. */
  readonly toolsInSight = new Set<Tool>();
  /** The GitOps parties that are out of sight all the same, because their status is unreadable. */
  readonly unreadableParties = new Set<PartyName>();
  /** These two are asked for in every request, and are few. */
  readonly withBlindDrops = new Set<Inventory>();
  readonly syncing = new Set<Inventory>();
  private readonly byParty = new Map<string, Inventory>();
  private readonly byName = new Map<PartyName, Party[]>();
  private readonly index = new ObjectIndex(this.scopes);

  constructor(private readonly policy: Pick<Policy, 'trustedNamespaces'>) {}

  /** Replaces the party's earlier inventory. */
  put(inventory: Inventory): void {
    const { party } = inventory;
    this.remove(party);
    this.byParty.set(party.id, inventory);
    if (inventory.blindDrops.length > 0) this.withBlindDrops.add(inventory);
    if (inventory.isSyncing) this.syncing.add(inventory);
    this.byName.set(party.name, this.partiesNamed(party.name).concat(party).sort(compareParties));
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
    const namesakes = this.partiesNamed(name).filter((other) => other.id !== party.id);
    if (namesakes.length > 0) this.byName.set(name, namesakes);
    else this.byName.delete(name);
  }

  inventoryOf(party: Party): Inventory | undefined {
    return this.byParty.get(party.id);
  }

  /** Twins share a name, and so may the parties of several installations of one tool. */
  partiesNamed(name: PartyName): Party[] {
    return this.byName.get(name) ?? [];
  }

  inventoriesStoredIn(namespace: string): Inventory[] {
    return [...this.byParty.values()].filter(({ party }) => party.storage.namespace === namespace);
  }

  /** Whoever can write a party's records can make it list anything, so its reach is limited. */
  isTrustedIn({ storage }: Party, namespace: string): boolean {
    return storage.namespace === namespace || this.policy.trustedNamespaces(storage.namespace);
  }

  itemsFor(ref: ObjectRef): Item[] {
    return this.index.find(ref);
  }

  /** Here and below, a kind is qualified by its group. */
  itemsOfKind(kind: string): Item[] {
    return [...this.index.ofKind(kind)];
  }

  itemsInside(namespace: string): Item[] {
    const listed = [...this.index.listedUnder(namespace)];
    return listed.filter(({ object }) => this.scopes.resolve(object).namespace === namespace);
  }

  listedKinds(): string[] {
    return this.index.kinds();
  }

  kindsListedBy(party: Party): string[] {
    return kindsOf(this.inventoryOf(party)?.items ?? []);
  }

  kindsInside(namespace: string): string[] {
    return kindsOf(this.itemsInside(namespace));
  }

  /** For each listed object, the items that list it. The ledger may change between two steps. */
  listings(): Iterable<Item[]> {
    return this.index.listings();
  }
}
