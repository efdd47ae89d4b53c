import type { Problem } from '../model/inventory';
import type { ObjectRef } from '../model/objects';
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

/**
 * What the inventories take in memory is estimated, not measured, so that every replica
 * has the same room, and no passing peak makes one skip an ordinary record. The constants are the
 * growth of the heap for thousands of each.
 */
export const BYTES_PER_PARTY = 1250;
export const BYTES_PER_REVISION = 470;
const BYTES_PER_OBJECT = 250;
const BYTES_PER_TEXT = 20;

/** The heap is half of the limit, and also holds the program, the notes and the queues. */
const LEDGER_SHARE = 0.3;
/** No one namespace may crowd out all the others. Argo CD's has every Application, though. */
const NAMESPACE_SHARE = 0.75;

export const LEDGER_IS_FULL: Problem = {
  code: 'no-memory',
  message: "the ledger, or its namespace's part of it, has used up its share of the guard's memory",
};

export const RAISE_MEMORY_LIMIT = "raise resources.limits.memory in the guard's chart";

/** The parties of every tool share it. */
export function ledgerRoom(memoryLimit: number): Room {
  const total = memoryLimit * LEDGER_SHARE;
  return new Room(total * NAMESPACE_SHARE, total);
}

/** A character takes one byte or two. */
export function bytesOfTexts(texts: readonly string[] = []): number {
  return texts.reduce((sum, text) => sum + BYTES_PER_TEXT + 2 * text.length, 0);
}

export function bytesOfObject({ group, kind, namespace, name }: ObjectRef): number {
  return BYTES_PER_OBJECT + bytesOfTexts([group, kind, namespace, name]);
}
