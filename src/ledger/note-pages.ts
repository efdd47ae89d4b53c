import type { Note } from '../model/notes';

/** The notes in one ConfigMap. */
export interface NotePage {
  /** The ConfigMap's own UID. */
  uid: string | undefined;
  /** The bytes that its data takes. */
  size: number;
  /** By the UID of the object that they are about. */
  notes: Map<string, Note[]>;
}

/** One ConfigMap holds 1 MiB at most, so the guard's notes are spread over numbered pages. */
export class NotePages {
  readonly byNumber = new Map<number, NotePage>();

  /** The newest come first. */
  about(uid: string | undefined): Note[] {
    const notes = [...this.byNumber.values()].flatMap((page) => page.notes.get(uid ?? '') ?? []);
    return notes.sort((left, right) => right.at - left.at);
  }

  all(): Note[] {
    return [...this.byNumber.values()].flatMap((page) => [...page.notes.values()].flat());
  }
}
