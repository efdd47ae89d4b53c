import type { Ledger } from '../../ledger/ledger';
import type { Finding } from '../../model/finding';
import type { Inventory, Item, Problem } from '../../model/inventory';
import { isSameObject, type KubeObject } from '../../model/objects';
import { describeParty, type Party } from '../../model/party';
import { shellWord } from '../../util/text';
import {
  BYTES_PER_PARTY,
  bytesOfObject,
  LEDGER_IS_FULL,
  RAISE_MEMORY_LIMIT,
  type Room,
} from '../room';
import { type GitOpsTool, type ReadingContext, UnreadableStatus } from './tool';

function isSameItem(left: Item, right: Item | undefined): boolean {
  if (!right || left.hold !== right.hold || !isSameObject(left.object, right.object)) return false;
  const [leftDrop, rightDrop] = [left.drops[0], right.drops[0]];
  return leftDrop?.user === rightDrop?.user && leftDrop?.isExpected === rightDrop?.isExpected;
}

/** Most changes of a status are about health, and leave the inventory as it was. */
function isSameInventory(left: Inventory, right: Inventory | undefined): boolean {
  if (!right || left.isSyncing !== right.isSyncing) return false;
  if (left.revision !== right.revision) return false;
  if (left.party.name !== right.party.name || left.party.site !== right.party.site) return false;
  const isSameLength = left.items.length === right.items.length;
  return isSameLength && left.items.every((item, index) => isSameItem(item, right.items[index]));
}

/** Gives the ledger the inventories of one GitOps tool's parties. It does no I/O. */
export class GitOpsParties {
  /** By id. */
  private readonly known = new Map<string, Party>();
  private readonly unreadable = new Map<string, { party: Party; name: string; problem: Problem }>();

  constructor(
    readonly tool: GitOpsTool,
    private readonly ledger: Ledger,
    private readonly context: ReadingContext,
    private readonly room: Room,
  ) {}

  get count(): number {
    return this.known.size;
  }

  /** Returns the party, and the problem with its status if that is new. */
  put(resource: KubeObject): { party: Party; problem?: Problem } {
    const party = this.partyOf(resource);
    this.known.set(party.id, party);
    try {
      const inventory = this.tool.inventoryOf(resource, party);
      if (!isSameInventory(inventory, this.ledger.inventoryOf(party))) this.putIfRoom(inventory);
      this.clearProblem(party);
      return { party };
    } catch (error) {
      if (!(error instanceof UnreadableStatus)) throw error;
      const { problem } = error;
      const isNews = this.unreadable.get(party.id)?.problem.message !== problem.message;
      this.unreadable.set(party.id, { party, name: resource.metadata.name ?? '', problem });
      // Out of the ledger, it is a party in another cluster: its marks alone speak for it.
      this.ledger.remove(party);
      this.room.count(party, BYTES_PER_PARTY);
      this.ledger.unreadableParties.add(party.name);
      return { party, problem: isNews ? problem : undefined };
    }
  }

  remove(resource: KubeObject): void {
    this.forget(this.partyOf(resource));
  }

  /** Call this after a list, with the ids of the parties in it. */
  keepOnly(ids: Set<string>): void {
    for (const party of this.known.values()) if (!ids.has(party.id)) this.forget(party);
  }

  findings(): Finding[] {
    const { group, kind } = this.tool;
    return [...this.unreadable.values()].map(({ party, name, problem }) => {
      const object = { group, kind, namespace: party.storage.namespace, name };
      const target = `${kind.toLowerCase()}.${group}/${name}`;
      const command = `kubectl get ${shellWord(target)} -n ${shellWord(object.namespace)} -o yaml`;
      const look = `${command}  # until its controller rewrites the status, only its marks protect`;
      return {
        type: 'unreadable',
        object,
        releases: [party.name],
        message: `${describeParty(party)} cannot be read: ${problem.message}`,
        fix: problem.code === 'no-memory' ? RAISE_MEMORY_LIMIT : look,
      };
    });
  }

  private partyOf(resource: KubeObject): Party {
    const { tool } = this;
    const { namespace = '', name = '' } = resource.metadata;
    return {
      id: `${tool.id}/${namespace}/${name}`,
      name: tool.prefix + tool.nameOf(resource),
      tool,
      storage: { kind: tool.kind, namespace },
      site: tool.siteOf(resource, this.context),
    };
  }

  private putIfRoom(inventory: Inventory): void {
    const { party, items } = inventory;
    const bytes = items.reduce((sum, { object }) => sum + bytesOfObject(object), BYTES_PER_PARTY);
    const growth = bytes - this.room.takenBy(party);
    if (!this.room.fits(party, growth)) throw new UnreadableStatus(LEDGER_IS_FULL);
    this.room.count(party, bytes);
    this.ledger.put(inventory);
  }

  private forget(party: Party): void {
    this.room.count(party, 0);
    this.known.delete(party.id);
    this.clearProblem(party);
    this.ledger.remove(party);
  }

  private clearProblem({ id }: Party): void {
    const name = this.unreadable.get(id)?.party.name;
    if (name === undefined) return;
    this.unreadable.delete(id);
    const hasNamesake = [...this.unreadable.values()].some(({ party }) => party.name === name);
    if (!hasNamesake) this.ledger.unreadableParties.delete(name);
  }
}
