/** What the GitOps tools have in common: a custom resource whose status lists its objects. */
import type { Drop, Hold, Inventory, Item, Problem, Rollout } from '../../model/inventory';
import type { KeyField } from '../../model/managed-fields';
import type { KubeObject, ObjectMeta, ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import type { Tool } from '../../model/tool';
import type { ToolDefaults } from '../../policy/policy';

/** As many as one of Helm's records may list. */
const MAX_OBJECTS_PER_PARTY = 20_000;

/** A status can be large, so a list of them comes in small pages. */
export const PARTY_PAGES = { pageSize: 100 };

export interface ReadingContext {
  /** The addresses and names under which a GitOps tool may know this cluster. */
  localDestinations: string[];
}

/** All that is particular to one GitOps tool. Its folder defines it, and tools.ts registers it. */
export interface GitOpsTool extends Tool {
  /** Names it in the log. */
  id: string;

  /** The custom resource of which each is one party. */
  group: string;
  kind: string;
  /** The party's name as its tracking marks give it, without the prefix. */
  nameOf(resource: KubeObject): string;
  siteOf(resource: KubeObject, context: ReadingContext): Party['site'];
  /** It throws an UnreadableStatus if the resource is not as the tool writes it. */
  inventoryOf(resource: KubeObject, party: Party): Inventory;
  /** Undefined while the party is at work. */
  rolloutOf(resource: KubeObject): Rollout | undefined;

  trackingFields: KeyField[];
  /** The name that those fields give. Given `ref`, only marks that are valid for it count. */
  trackerOf(metadata: ObjectMeta, ref?: ObjectRef): string | undefined;
  /** Whether people have told the tool to leave the object in place. */
  isKept(metadata: ObjectMeta): boolean;
  isHook?(metadata: ObjectMeta): boolean;
  isReplacedBySync?(metadata: ObjectMeta): boolean;

  /** The field manager under which it applies what is in Git, and others that it may write as. */
  manager: string;
  otherWriters?: string[];
  /** The field managers of all its programs. */
  clients: RegExp;
  /** The finalizers that it sets for its own clean-up. */
  ownFinalizers?: RegExp;
  /** The accounts that are named after it. */
  ownAccounts: RegExp;
  policyDefaults: Omit<ToolDefaults, 'recordOwners'>;
}

/** The name of the party's custom resource. */
export function resourceNameOf({ id }: Party): string {
  return id.slice(id.lastIndexOf('/') + 1);
}

export class UnreadableStatus extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function corruptStatus(message: string): UnreadableStatus {
  return new UnreadableStatus({ code: 'corrupt', message });
}

/** The entries of a status field, which is missing until the tool has first looked. */
export function entriesOf(value: unknown, field: string): unknown[] {
  const entries = value ?? [];
  if (!Array.isArray(entries)) throw corruptStatus(`its ${field} is not a list`);
  if (entries.length <= MAX_OBJECTS_PER_PARTY) return entries;
  const message = `its ${field} lists more than ${MAX_OBJECTS_PER_PARTY} objects`;
  throw new UnreadableStatus({ code: 'over-limit', message });
}

const NONE: readonly never[] = [];

export function itemOf(
  party: Party,
  object: ObjectRef,
  hold: Hold | undefined,
  drops: readonly Drop[],
): Item {
  return { party, object, hold, drops, ownTrackers: NONE };
}

/**
 * These tools keep no time or intent that outlasts their run, so a drop lasts as its status does.
 */
export function dropBy(user: string, isExpected: boolean): Drop {
  return {
    user,
    writtenAt: 0,
    progress: 'running',
    until: Infinity,
    isExpected,
    isCertain: false,
    forHook: false,
    undeployedSince: undefined,
  };
}

/** One party's objects repeat a few groups, kinds and namespaces, and each copy costs memory. */
export function sharingStrings(): (ref: ObjectRef) => ObjectRef {
  const known = new Map<string, string>();
  const shared = (text: string): string => {
    if (!known.has(text)) known.set(text, text);
    return known.get(text) ?? text;
  };
  return ({ group, kind, namespace, name }) => ({
    group: shared(group),
    kind: shared(kind),
    namespace: shared(namespace),
    name,
  });
}

/** The Git commit that a status names, alone or as in `main@sha1:COMMIT`. */
export function commitIn(revision: unknown): string | undefined {
  return /(?:^|@sha1:)([0-9a-f]{40})$/.exec(String(revision))?.[1];
}
