import type { Party } from '../model/party';

/** Keeps count of what the parties take of something: in each storage namespace, and in all. */
export class Room {
  private taken = 0;
  private readonly byNamespace = new Map<string, number>();
  private readonly byParty = new Map<string, number>();

  constructor(
    readonly perNamespace: number,
    readonly total = Infinity,
  ) {}

  /** From 0 to 1: how near the total, or the fullest namespace, is to its limit. */
  get fullness(): number {
    let most = 0;
    for (const size of this.byNamespace.values()) most = Math.max(most, size);
    return Math.max(this.taken / this.total, most / this.perNamespace);
  }

  takenBy({ id }: Party): number {
    return this.byParty.get(id) ?? 0;
  }

  /** Call this whenever what the party takes has changed. */
  count(party: Party, size: number): void {
    const { namespace } = party.storage;
    const growth = size - this.takenBy(party);
    this.taken += growth;
    setOrForget(this.byNamespace, namespace, (this.byNamespace.get(namespace) ?? 0) + growth);
    setOrForget(this.byParty, party.id, size);
  }

  fits({ storage }: Party, growth: number): boolean {
    if (growth <= 0) return true;
    const inNamespace = this.byNamespace.get(storage.namespace) ?? 0;
    return inNamespace + growth <= this.perNamespace && this.taken + growth <= this.total;
  }
}

function setOrForget(sizes: Map<string, number>, key: string, size: number): void {
  if (size > 0) sizes.set(key, size);
  else sizes.delete(key);
}
