import type { Drop, Phase } from './inventory';
import type { MarkedObject } from './marks';
import { BLOCKED_REMOVAL_LIFETIME, type Note, type Surrender } from './notes';
import { includesParty, namesOf, type Party, type PartyName } from './party';

/** A party whose operation may delete the object. */
export interface Dropper extends Drop {
  party: Party;
  phase: Phase;
  /** Nothing says that the party ever listed the object, because its state cannot be read. */
  isBlind?: boolean;
  ownTrackers: readonly PartyName[];
}

/** An object, with all that is known about it. */
export interface Subject {
  target: MarkedObject;
  facts: Facts;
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
export interface Facts {
  /** The party that the object's marks name. */
  owner: PartyName | undefined;
  /** The GitOps parties that its tracking marks name. */
  trackers: PartyName[];
  /** Those of them that have stopped wanting it, or are gone since a release adopted it. */
  spentTrackers: PartyName[];
  /** Those of them whose tool the guard cannot see, as when it runs in another cluster. */
  unseenTrackers: PartyName[];
  /** Tracking marks that some party's manifest puts on it, and which so show no takeover. */
  manifestTrackers: PartyName[];
  /** The finalizers that manifests put on it, and those that one is taking off right now. */
  manifestFinalizers: string[];
  retiredFinalizers: string[];
  holders: Party[];
  /** Those of the holders that are releases, and are known to have had it from its creation. */
  firstComers: Party[];
  /** Those of the first comers that a GitOps tool has taken it over from. */
  leftBehind: Party[];
  /** The releases that may be deleting it, and the GitOps parties that may. */
  droppers: Dropper[];
  syncers: Dropper[];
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
export function takersOf({ trackers, manifestTrackers, spentTrackers }: Facts): PartyName[] {
  return trackers.filter(
    (name) => !manifestTrackers.includes(name) && !spentTrackers.includes(name),
  );
}

/** A release that was left behind holds nothing against its successor. */
export function holdersAgainstGitOps({ holders, leftBehind }: Facts): Party[] {
  return holders.filter((holder) => !includesParty(leftBehind, holder));
}

/** Whoever wants a held object. Twins and left-behind releases are findings of their own. */
export function contendersFor(facts: Facts): PartyName[] {
  if (facts.holders.length === 0) return [];
  return [...new Set([...namesOf(holdersAgainstGitOps(facts)), ...takersOf(facts)])];
}

export function isContested(contenders: readonly PartyName[]): boolean {
  return new Set(contenders).size > 1;
}
