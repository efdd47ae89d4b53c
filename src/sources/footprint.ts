/**
 * What the parties' state takes in memory. It is estimated, not measured, so that every replica
 * has the same room, and no passing peak makes one skip an ordinary record. The constants are the
 * growth of the heap for thousands of each.
 */
import type { ObjectRef } from '../model/objects';
import type { Problem } from '../model/problem';
import { Room } from './room';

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
