import type { KeyField } from './managed-fields';
import type { KubeObject, ObjectRef } from './objects';
import type { PartyName, PartyRef } from './party';

/** What deployers have written on an object about whose it is, in no tool's own format. */
export interface Marks {
  /** The release that the marks name. It need not exist. */
  owner: PartyName | undefined;
  /** The fields that name the owner. With some of them missing, there is no owner. */
  ownerFields: KeyField[];
  /** The fields by which the owner's tool knows its own objects. */
  toolFields: KeyField[];
  /** The GitOps parties that the tracking marks name. */
  trackers: PartyRef[];
  trackingFields: KeyField[];
  /** When a GitOps tool last changed it, if one ever did. */
  syncedAt: number | undefined;
  /** Its managed fields show that a GitOps tool created it. They do not always. */
  isMadeByGitOps: boolean;
  /** It tells a GitOps tool to delete it and make it anew, as a hook or by a forced sync. */
  isReplacedBySync: boolean;
  /** It says that it is a hook, which its deployer makes and deletes as it goes. */
  isHook: boolean;
  /** It asks to outlive its party's prune or uninstall. */
  isKept: boolean;
  /** It is one of Helm's records, or a part of one. */
  isRecord: boolean;
}

const NO_MARKS: Marks = {
  owner: undefined,
  ownerFields: [],
  toolFields: [],
  trackers: [],
  trackingFields: [],
  syncedAt: undefined,
  isMadeByGitOps: false,
  isReplacedBySync: false,
  isHook: false,
  isKept: false,
  isRecord: false,
};

/** An object as the ledger and the rules are given it. */
export interface MarkedObject {
  ref: ObjectRef;
  object: KubeObject;
  marks: Marks;
}

/** Stands for an object that an inventory lists, and that the guard has not seen. */
export function unseenObject(ref: ObjectRef): MarkedObject {
  return { ref, object: { metadata: {} }, marks: NO_MARKS };
}

/** What a look into a Namespace, or at a CRD's instances, has found. */
export interface Survey {
  objects: MarkedObject[];
  /** The kinds that were listed whole, each qualified by its group. */
  kinds: string[];
  /** Why some kind could not be listed, though the guard has the right to. */
  failure: string | undefined;
}
