/** What the GitOps tools have in common: a custom resource whose status lists its objects. */
import type { Drop, Hold, Inventory, Item, Problem, Rollout } from '../../model/inventory';
import type { KeyField } from '../../model/managed-fields';
import type { MarkedObject } from '../../model/marks';
import {
  isMapping,
  kubectlTarget,
  type KubeObject,
  type ObjectMeta,
  type ObjectRef,
} from '../../model/objects';
import {
  describeParty,
  includesParty,
  isGitOps,
  type Party,
  type PartyRef,
} from '../../model/party';
import type { Profile, Refused, Tool } from '../../model/tool';
import type { ToolDefaults } from '../../policy/policy';
import { shellWord } from '../../util/text';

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

export function conditionsOfType(conditions: unknown, wanted: string): Record<string, unknown>[] {
  if (!Array.isArray(conditions)) return [];
  return conditions.filter(isMapping).filter(({ type }) => type === wanted);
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

type Advice = ReturnType<Profile['advise']>;

/** A sync makes room for a hook by name, so it may delete what does not bear its marks. */
const IF_HOOK = 'If a hook has its name, rename the hook';

/** A tool does not prune what does not bear its marks. */
function untrackCommand({ ref, marks: { trackingFields } }: MarkedObject): string {
  const verb = trackingFields[0]?.section === 'labels' ? 'label' : 'annotate';
  const removals = trackingFields.map(({ key }) => shellWord(`${key}-`)).join(' ');
  return `kubectl ${verb} ${kubectlTarget(ref)} ${removals}`;
}

function adviceOnHeld({ target, facts, sender }: Refused, holders: Party[], first: Party): Advice {
  const isTracker = (party?: PartyRef): boolean =>
    facts.trackers.some(({ name }) => name === party?.name);
  if (holders.some(isTracker) && !isTracker(sender)) {
    return { advice: `If it has moved there, leave it to that one. ${IF_HOOK}` };
  }
  const name = describeParty(first);
  if (isGitOps(first)) {
    return { advice: `If it has moved, sync ${name}, which takes it over. Then sync this again` };
  }
  if (target.marks.trackingFields.length === 0) {
    return { advice: IF_HOOK };
  }
  if (includesParty(facts.firstComers, first)) {
    return { advice: `Helm has run since the takeover. Drop it from the chart of ${name} too` };
  }
  const advice = `To finish its move to ${name}, remove its tracking marks and sync again`;
  return { advice, remedy: untrackCommand(target) };
}

function adviceOnProtected(target: MarkedObject): Advice {
  const byHand = 'or delete it with kubectl if it is not needed';
  if (target.marks.isReplacedBySync || target.marks.trackingFields.length === 0) {
    return { advice: `Stop the sync from replacing it, ${byHand}` };
  }
  const outsideGit = 'To keep it outside Git, remove its tracking marks and sync again';
  const advice = `Put it back into Git, ${byHand}. ${outsideGit}`;
  return { advice, remedy: untrackCommand(target) };
}

/** How the GitOps tools take a refusal: as a failed sync, whatever its status code. */
export const GITOPS_PROFILE: Profile = {
  mayNot: 'may not prune',
  someParty: 'a GitOps controller',
  skipsNotFound: false,
  advise(refused) {
    const { rule, holders = [] } = refused.objection;
    if (holders[0]) return adviceOnHeld(refused, holders, holders[0]);
    if (rule === 'protected') return adviceOnProtected(refused.target);
    return { advice: 'Move or remove those first, or keep it in Git' };
  },
  hookCollision: () => ({
    threat: "another Application's hook or forced sync would replace it",
    advice: 'Rename it in the other one',
  }),
  howToRemove: 'Remove it from Git',
};
