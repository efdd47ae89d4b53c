import type { ObjectRef } from './objects';

/** What a party has put into the cluster, as its state says while no operation is running. */
export interface Rollout {
  /** It changes with each operation, so two readings tell whether one ran between them. */
  version: string;
  /** Of the objects that the party holds, whether it is known to have made this one. */
  made(ref: ObjectRef): boolean;
}
