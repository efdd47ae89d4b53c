import type { MarkedObject } from './marks';

/** What a look into a Namespace, or at a CRD's instances, has found. */
export interface Survey {
  objects: MarkedObject[];
  /** The kinds that were listed whole, each qualified by its group. */
  kinds: string[];
  /** Why some kind could not be listed, though the guard has the right to. */
  failure: string | undefined;
}
