/**
 * What a party holds and what it is dropping, as plain data. A source makes an inventory from its
 * tool's formats. Whatever ends with time bears the time of its end, so an inventory stays true
 * until the party writes again.
 */
import type { ObjectRef } from './objects';
import type { Party, PartyName } from './party';

/** The party wants the object to go on existing. */
export interface Hold {
  /** It counts only while the object is marked for the party, which never got it deployed. */
  needsMarks: boolean;
  /** A running operation is giving the object up. Should that not end, the hold returns. */
  pausedUntil: number;
}

/** An operation of the party's will delete the object. */
export interface Drop {
  /** Who runs the operation; undefined if that is unknown. */
  user: string | undefined;
  /** When the operation was last heard of. */
  writtenAt: number;
  hasFailed: boolean;
  /** From then on a failed operation is over, and any other is stale. */
  until: number;
  /** The delete makes room for a hook, and the tool will wait for the object to vanish. */
  forHook: boolean;
  /** Set if the operation only undoes attempts to deploy the object: when the first began. */
  undeployedSince: number | undefined;
}

/** How a party stands toward one object that it lists. */
export interface Item {
  party: Party;
  /** As it is listed. The namespace means nothing if the kind turns out to be cluster-scoped. */
  object: ObjectRef;
  hold: Hold | undefined;
  drops: readonly Drop[];
  /** The object is a hook. For an `unannounced` one, the tool deletes before it stores intent. */
  hook: 'announced' | 'unannounced' | undefined;
  /** Set if the party has tried to deploy the object and never got there: when it first tried. */
  undeployedSince: number | undefined;
  /** Tracking marks that the party's own manifest puts on the object. They show no takeover. */
  ownTrackers: readonly PartyName[];
}

export interface Inventory {
  party: Party;
  items: Item[];
  /** The party's hold on its own state, which a Namespace's delete would take along. */
  storageHold: Hold | undefined;
}

/** `failed`: the operation ended moments ago, and a cancelled Helm goes on pruning. */
export type Phase = 'in-flight' | 'failed' | 'stale';

/** Undefined once the operation is over. */
export function phaseOf(
  { hasFailed, until }: Pick<Drop, 'hasFailed' | 'until'>,
  now: number,
): Phase | undefined {
  if (hasFailed) return now < until ? 'failed' : undefined;
  return now < until ? 'in-flight' : 'stale';
}

export function isHolding(hold: Hold | undefined, bearsMarks: boolean, now: number): boolean {
  if (!hold || now < hold.pausedUntil) return false;
  return bearsMarks || !hold.needsMarks;
}
