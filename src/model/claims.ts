import type { Drop, Phase } from './inventory';
import type { ObjectRef } from './objects';
import { namesOf, type Party, type PartyName } from './party';

/** A party whose operation will delete the object. */
export interface Dropper extends Drop {
  party: Party;
  phase: Phase;
  ownTrackers: readonly PartyName[];
}

/** Something that a party would lose along with a Namespace or a CRD. */
export interface Contained {
  party: Party;
  /** Undefined stands for the party's own state. */
  object: ObjectRef | undefined;
}

/** All that the parties say about one object at one moment. The rules know no more than this. */
export interface Claims {
  /** The party that the object's marks name. */
  owner: PartyName | undefined;
  /** The GitOps parties that its tracking marks name. */
  trackers: PartyName[];
  /** Tracking marks that some party's manifest puts on it, and which so show no takeover. */
  manifestTrackers: PartyName[];
  holders: Party[];
  droppers: Dropper[];
  /** The parties with a hook by its name, whose delete would come with no stored intent. */
  unannouncedHooks: Party[];
  /** The owner that tried to delete this very object while another party held it. */
  surrenderedBy: PartyName | undefined;
  contained: Contained[];
}

export function ownerHolds({ owner, holders }: Claims): boolean {
  return holders.some((holder) => holder.name === owner);
}

/** Whether the marks have stopped protecting the object, because their owner let it go. */
export function isGivenUp(claims: Claims): boolean {
  const hasSurrendered = claims.owner !== undefined && claims.owner === claims.surrenderedBy;
  return hasSurrendered && !ownerHolds(claims);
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
