/** What the guard must remember from one request to the next, on every replica. */
import type { ObjectRef } from './objects';
import type { PartyName } from './party';

/**
 * An owner that is refused a delete because another party holds the object has given it up, but
 * the marks still name it. Without a note of that, the last holder could never delete the object.
 */
export interface Surrender {
  /** The object's UID, so that a later object of the same name is not affected. */
  key: string;
  owner: PartyName;
  object: ObjectRef;
  at: number;
}

export type Note = Surrender;

export interface NoteChanges {
  store: Note[];
  /** The keys of notes that no longer hold. */
  forget: string[];
}
