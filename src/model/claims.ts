import type { ObjectRef } from './objects';
import type { TrackerId } from '../sources/tracking';
import type { ReleaseId } from '../sources/helm/marks';

/** A release whose operation will delete the object. */
export interface Dropper {
  release: ReleaseId;
  /** Who wrote the record; undefined when it has no stamp. */
  user: string | undefined;
  writtenAt: number;
  /** `failed`: the operation ended moments ago, and a cancelled Helm goes on pruning. */
  phase: 'in-flight' | 'failed' | 'stale';
  /** The delete makes room for a hook, and Helm will wait for the object to vanish. */
  forHook: boolean;
  /** When only revisions that never deployed list the object: when the first of them was made. */
  undoingSince: number | undefined;
  /** GitOps tracking marks that the release's own manifest put on the object. */
  ownTrackers: TrackerId[];
}

/** Something inside a Namespace or of a CRD's kind that a release would lose with it. */
export interface Contained {
  release: ReleaseId;
  /** Undefined stands for the release's records. */
  object: ObjectRef | undefined;
}

/** What Helm's records say about one object: the snapshot that the ledger hands to the rules. */
export interface Claims {
  holders: ReleaseId[];
  droppers: Dropper[];
  /** Releases with a test or pre-delete hook by this name. Helm deletes for those before it writes any record. */
  unannouncedHooks: ReleaseId[];
  /** The owner that tried to delete this UID while another release held it. */
  surrenderedBy: ReleaseId | undefined;
  contained: Contained[];
}
