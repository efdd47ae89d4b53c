/** What the GitOps tools have in common: a custom resource whose status lists its objects. */
import type { Drop, Hold, Inventory, Item } from '../../model/inventory';
import type { KubeObject, ObjectRef } from '../../model/objects';
import type { GitOpsTool, Party } from '../../model/party';
import type { Problem } from '../../model/problem';

/** As many as one of Helm's records may list. */
export const MAX_OBJECTS_PER_PARTY = 20_000;

export interface ReadingContext {
  /** The addresses and names under which a GitOps tool may know this cluster. */
  localDestinations: string[];
}

/** One tool's format. */
export interface GitOpsFormat {
  tool: GitOpsTool;
  group: string;
  kind: string;
  partyOf(resource: KubeObject, context: ReadingContext): Party;
  /** It throws an UnreadableStatus if the resource is not as the tool writes it. */
  inventoryOf(resource: KubeObject, party: Party): Inventory;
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
    state: 'running',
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
