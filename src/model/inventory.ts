/**
 * What a party holds and what it is dropping, as plain data. A source makes an inventory from its
 * tool's formats. Whatever ends with time bears the time of its end, so an inventory stays true
 * until the party writes again.
 */
import type { ObjectRef } from './objects';
import type { Party, PartyName } from './party';

/** The party wants the object to go on existing. */
export interface Hold {
  /** It counts only while the object is marked for the party, which never got it deployed. */
  needsMarks: boolean;
  /** A running operation is giving the object up. Should that not end, the hold returns. */
  pausedUntil: number;
  /** Set if only failed attempts list the object: when the last one ended. */
  failedAt?: number;
}

/** Most holds are like this, and the ledger has one for each object in the cluster. */
export const PLAIN_HOLD: Hold = { needsMarks: false, pausedUntil: 0 };

/** As a drop's user, it stands for each of the policy's `gitOpsUsers`. */
export const ANY_GITOPS_USER = 'release-guard:any-gitops-user';

/**
 * - `running`: its records say so.
 * - `failed`: it ended moments ago, and a cancelled Helm goes on pruning.
 * - `uncertain`: its records no longer tell whether it will go on.
 */
export type Progress = 'running' | 'failed' | 'uncertain';

export const VERBS = ['install', 'upgrade', 'rollback', 'uninstall'] as const;
export type Verb = (typeof VERBS)[number];

/** An unfinished operation of the party's may delete the object. */
export interface Drop {
  /** What a release is doing. */
  verb?: Verb;
  /** Who runs the operation; undefined if that is unknown. */
  user: string | undefined;
  /** When the operation was last heard of. */
  writtenAt: number;
  progress: Progress;
  /** From then on a running operation is stale, and any other is over. */
  until: number;
  /** Its stored intent says that it deletes the object. Otherwise that is only possible. */
  isExpected: boolean;
  /** It is expected to, and no hook can stop it first. */
  isCertain: boolean;
  /** The delete makes room for a hook, and the tool will wait for the object to vanish. */
  forHook: boolean;
  /** Set if the operation only undoes attempts to deploy the object: when the first began. */
  undeployedSince: number | undefined;
  /** What the tool will stumble over if it is refused the delete, in words for its user. */
  caveats?: Caveats;
}

/** By the status code of the refusal. */
export type Caveats = Partial<Record<403 | 404, string>>;

/** The finalizers that a party's manifests put on an object. */
export interface ManifestFinalizers {
  listed: readonly string[];
  /** Those that a running operation is taking off again, and when it turns stale. */
  retired: readonly string[];
  retiringUntil: number;
}

/** For how long a release has listed an object. */
export interface Tenure {
  /** When the first of an unbroken run of revisions that list it was made. */
  since: number;
  /** Earlier than that if the records end before the run does: when the release was installed. */
  perhapsSince: number;
  /** When its latest revision was made. */
  lastRunAt: number;
}

/** How a party stands toward one object that it lists. */
export interface Item {
  party: Party;
  /** As it is listed. The namespace means nothing if the kind turns out to be cluster-scoped. */
  object: ObjectRef;
  hold: Hold | undefined;
  drops: readonly Drop[];
  /** The object is a hook. For an `unannounced` one, the tool deletes before it stores intent. */
  hook?: 'announced' | 'unannounced';
  /** Set if the party has tried to deploy the object and never got there: when it first tried. */
  undeployedSince?: number;
  /** Tracking marks that the party's own manifest puts on the object. They show no takeover. */
  ownTrackers: readonly PartyName[];
  finalizers?: ManifestFinalizers;
  /** Set for a release, once enough of its past has been read. */
  tenure?: Tenure;
}

export interface Inventory {
  party: Party;
  items: Item[];
  /** The party's hold on its own records, which a Namespace's delete would take along. */
  storageHold: Hold | undefined;
  /** Operations that may delete any object, because what they work from cannot be read. */
  blindDrops: Drop[];
  /** A GitOps party's sync is running. It may replace a hook that its status does not list. */
  isSyncing?: boolean;
  /** The Git commit that the running sync applies. */
  revision?: string;
}

/** A running operation is in flight at first, and stale once it has been silent for too long. */
export type Phase = 'in-flight' | 'stale' | 'failed' | 'uncertain';

/** Undefined once the operation is over. */
export function phaseOf({ progress, until }: Drop, now: number): Phase | undefined {
  if (progress === 'running') return now < until ? 'in-flight' : 'stale';
  return now < until ? progress : undefined;
}

export function isHolding(
  hold: Hold | undefined,
  bearsMarks: boolean,
  now: number,
  createdAt?: string | null,
): boolean {
  if (!hold || now < hold.pausedUntil) return false;
  if (bearsMarks || hold.failedAt === undefined) return bearsMarks || !hold.needsMarks;
  // An attempt has neither made nor adopted what someone else created after it had failed.
  const isLater = Date.parse(createdAt ?? '') > hold.failedAt;
  return !hold.needsMarks && !isLater;
}

/**
 * Why a record or a status cannot be read whole. Only a `corrupt` one is of no use to its own tool.
 *
 * - `corrupt`: it is damaged.
 * - `incomplete`: a part of it is missing, perhaps only until its writer has finished.
 * - `odd-yaml`: it has a document that the guard's YAML reader rejects.
 * - `over-limit`: reading it would cost more than the guard spends on one.
 * - `no-room`: its namespace has used up its share of the ledger.
 * - `no-memory`: it does not fit into the server's memory limit, at least for now.
 */
export type ProblemCode =
  'corrupt' | 'incomplete' | 'odd-yaml' | 'over-limit' | 'no-room' | 'no-memory';

export interface Problem {
  code: ProblemCode;
  /** It never quotes what was read, which may be secret. */
  message: string;
}

/** What a party has put into the cluster, as it says itself while no operation is running. */
export interface Rollout {
  /** It changes with each operation, so two readings tell whether one ran between them. */
  version: string;
  /** Of the objects that the party holds, whether it is known to have made this one. */
  made(ref: ObjectRef): boolean;
}
