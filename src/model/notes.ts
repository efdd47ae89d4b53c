/** What the guard must remember from one request to the next, on every replica. */
import { MINUTE } from '../util/time';
import { objectKey, type ObjectRef } from './objects';
import type { PartyName } from './party';

interface BaseNote {
  /**
   * A note is about a UID, so that a later object of the same name is not affected. A surrender
   * that is noted ahead of the delete has none. It is about the object that had the name then.
   */
  uid: string | undefined;
  object: ObjectRef;
  at: number;
}

/**
 * An owner that is refused a delete because another party holds the object has given it up, but
 * the marks still name it. Without a note of that, the last holder could never delete the object.
 */
export interface Surrender extends BaseNote {
  kind: 'surrender';
  owner: PartyName;
}

/** A user meant to remove these finalizers, and the guard refused or undid that. */
export interface BlockedRemoval extends BaseNote {
  kind: 'blocked-removal';
  uid: string;
  user: string;
  finalizers: string[];
}

/** A script deletes at once. A person who has read the refusal can wait this out. */
export const BLOCKED_REMOVAL_LIFETIME = 5 * MINUTE;

export type Note = Surrender | BlockedRemoval;

/** What a note is looked up by. */
export function subjectOf({ uid, object }: Note): string {
  return uid ?? objectKey(object);
}

export interface NoteChanges {
  store: Note[];
  forget: Note[];
}
