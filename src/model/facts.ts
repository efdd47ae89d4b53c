import type { Drop, Phase } from './inventory';
import type { MarkedObject } from './marks';
import { BLOCKED_REMOVAL_LIFETIME, type Note, type Surrender } from './notes';
import {
  includesParty,
  type Party,
  type PartyName,
  type PartyRef,
  withoutNamesakes,
} from './party';

/** A release is run by a person or a pipeline, and a GitOps party by its tool's controller. */
export type Side = 'release' | 'GitOps';

/** A party whose operation may delete the object. */
export interface Dropper extends Drop {
  party: Party;
  phase: Phase;
  /** Nothing says that the party ever listed the object, because its records cannot be read. */
  isBlind?: boolean;
  /** The Git commit that it is syncing. */
  revision?: string;
  ownTrackers: readonly PartyName[];
}

/** A GitOps party that the object's tracking marks name. */
export interface Tracker extends PartyRef {
  /** It has stopped wanting the object, or is gone since a release adopted the object. */
  isSpent: boolean;
  /** False if the guard cannot read its status, as when its tool runs in another cluster. */
  isInSight: boolean;
  /** Some party's manifest puts these marks on the object, so they show no takeover. */
  isFromManifest: boolean;
}

/** An object, with all that is known about it. */
export interface Subject {
  target: MarkedObject;
  facts: Facts;
}

/** What would go along with a Namespace or a CRD. */
export interface Contents {
  objects: Subject[];
  /** The live releases whose records are stored in it. */
  recordsOf: Party[];
  /** Set if there may be more, which the guard tried to list and could not. */
  failure: string | undefined;
}

/** All that the parties say about one object at one moment. The rules know no more than this. */
export interface Facts {
  /** The party that the object's marks name. */
  owner: PartyName | undefined;
  /** Whether a release of that name has records. */
  ownerExists: boolean;
  trackers: Tracker[];
  /** The finalizers that manifests put on it, and those that one is taking off right now. */
  manifestFinalizers: string[];
  retiredFinalizers: string[];
  holders: Party[];
  /** Those of the holders that are releases, and are known to have had it from its creation. */
  firstComers: Party[];
  /** Those of the first comers that a GitOps tool has taken it over from. */
  leftBehind: Party[];
  /** The parties that may be deleting it. */
  droppers: Dropper[];
  isAnyoneSyncing: boolean;
  /** The parties with a hook by its name, whose delete would come with no stored intent. */
  unannouncedHooks: Party[];
  /** The guard's own notes about this very object, the newest first. */
  notes: Note[];
  contents: Contents;
}

export function ownerHolds({ owner, holders }: Facts): boolean {
  return holders.some((holder) => holder.name === owner);
}

/** The finalizers that this user was kept from removing a short while ago. */
export function blockedFinalizers({ notes }: Facts, user: string, now: number): string[] {
  return notes
    .filter((note) => note.kind === 'blocked-removal')
    .filter((note) => note.user === user && now - note.at < BLOCKED_REMOVAL_LIFETIME)
    .flatMap((note) => note.finalizers);
}

export function surrendersIn({ notes }: Pick<Facts, 'notes'>): Surrender[] {
  return notes.filter((note) => note.kind === 'surrender');
}

/** The note that today's owner tried to delete the object while another party held it. */
export function surrenderOf(facts: Facts): Surrender | undefined {
  return surrendersIn(facts).find((note) => note.owner === facts.owner);
}

/** Whether the marks have stopped protecting the object, because their owner let it go. */
export function isGivenUp(facts: Facts): boolean {
  return surrenderOf(facts) !== undefined && !ownerHolds(facts);
}

/** The GitOps parties whose own tracking marks are on the object, and still mean something. */
export function takersOf({ trackers }: Facts): Tracker[] {
  return trackers.filter(({ isFromManifest, isSpent }) => !isFromManifest && !isSpent);
}

/** A GitOps tool has succeeded a release that was left behind, so that one holds nothing of its. */
export function holdersAgainst({ holders, leftBehind }: Facts, side: Side): Party[] {
  return side === 'GitOps' ? holders.filter((one) => !includesParty(leftBehind, one)) : holders;
}

/** Whether the party's own intent says that it deletes the object. */
export function isDropping({ droppers }: Facts, name: PartyName | undefined): boolean {
  return droppers.some(({ party, isExpected }) => party.name === name && isExpected);
}

/** Whoever wants a held object. Twins and left-behind releases are findings of their own. */
export function contendersFor(facts: Facts): PartyRef[] {
  if (facts.holders.length === 0) return [];
  return withoutNamesakes([...holdersAgainst(facts, 'GitOps'), ...takersOf(facts)]);
}
