import type { Drop, Phase } from './inventory';
import type { MarkedObject } from './marks';
import { BLOCKED_REMOVAL_LIFETIME, type Note, type Surrender } from './notes';
import { namesOf, type Party, type PartyName } from './party';

/** A party whose operation may delete the object. */
export interface Dropper extends Drop {
  party: Party;
  phase: Phase;
  ownTrackers: readonly PartyName[];
}

/** An object, with all that is known about it. */
export interface Subject {
  target: MarkedObject;
  claims: Claims;
}

/** What would go along with a Namespace or a CRD. */
export interface Contents {
  objects: Subject[];
  /** The live parties whose state is stored in it. */
  states: Party[];
  /** Set if there may be more, which the guard tried to list and could not. */
  failure: string | undefined;
}

/** All that the parties say about one object at one moment. The rules know no more than this. */
export interface Claims {
  /** The party that the object's marks name. */
  owner: PartyName | undefined;
  /** The GitOps parties that its tracking marks name. */
  trackers: PartyName[];
  /** Tracking marks that some party's manifest puts on it, and which so show no takeover. */
  manifestTrackers: PartyName[];
  /** The finalizers that manifests put on it, and those that one is taking off right now. */
  manifestFinalizers: string[];
  retiredFinalizers: string[];
  holders: Party[];
  droppers: Dropper[];
  /** The parties with a hook by its name, whose delete would come with no stored intent. */
  unannouncedHooks: Party[];
  /** The guard's own notes about this very object, the newest first. */
  notes: Note[];
  contents: Contents;
}

export function ownerHolds({ owner, holders }: Claims): boolean {
  return holders.some((holder) => holder.name === owner);
}

/** The finalizers that this user was kept from removing a short while ago. */
export function blockedFinalizers({ notes }: Claims, user: string, now: number): string[] {
  return notes
    .filter((note) => note.kind === 'blocked-removal')
    .filter((note) => note.user === user && now - note.at < BLOCKED_REMOVAL_LIFETIME)
    .flatMap((note) => note.finalizers);
}

export function surrendersIn({ notes }: Pick<Claims, 'notes'>): Surrender[] {
  return notes.filter((note) => note.kind === 'surrender');
}

/** The note that today's owner tried to delete the object while another party held it. */
export function surrenderOf(claims: Claims): Surrender | undefined {
  return surrendersIn(claims).find((note) => note.owner === claims.owner);
}

/** Whether the marks have stopped protecting the object, because their owner let it go. */
export function isGivenUp(claims: Claims): boolean {
  return surrenderOf(claims) !== undefined && !ownerHolds(claims);
}

/** The GitOps parties that have put their own tracking marks on the object. */
export function takersOf({ trackers, manifestTrackers }: Claims): PartyName[] {
  return trackers.filter((tracker) => !manifestTrackers.includes(tracker));
}

/** Whoever wants a held object. Twins count once, since they are a finding of their own. */
export function claimantsOf(claims: Claims): PartyName[] {
  if (claims.holders.length === 0) return [];
  return [...namesOf(claims.holders), ...takersOf(claims)];
}

export function isContested(claimants: readonly PartyName[]): boolean {
  return new Set(claimants).size > 1;
}
