/**
 * Turns a release's history into its inventory. The example at the top of history.ts gives:
 *
 *     object   hold                                drops
 *     web      yes                                 none
 *     db       paused until revision 4 is stale    by revision 4
 *     queue    yes                                 by revision 3, for two minutes
 */
import type { Drop, Hold, Inventory, Item } from '../../model/inventory';
import { objectKey, type ObjectRef } from '../../model/objects';
import type { Scopes } from '../../model/scopes';
import type { ListedHook, ListedObject } from './formats/content';
import { everDeployed } from './formats/record';
import type { Verb } from './formats/stamp';
import { DROPS_AFTER_FAILURE, type History, type Operation, type Revision } from './history';

export interface InventorySettings {
  staleAfter: number;
  scopes: Scopes;
}

/** Every place in a history that names one object. */
interface Mentions {
  object: ObjectRef;
  /** The revisions whose manifests list it. */
  listedIn: Revision[];
  hooks: { revision: Revision; hook: ListedHook }[];
  listings: ListedObject[];
}

const HOOK_EVENT_SUFFIX = {
  install: '-install',
  upgrade: '-upgrade',
  rollback: '-rollback',
  uninstall: '-delete',
};

/** Most items are alike in these, and the ledger has an item for each object in the cluster. */
const PLAIN_HOLD: Hold = { needsMarks: false, pausedUntil: 0 };
const NONE: readonly never[] = [];

export function isHookOf(hook: ListedHook, verb: Verb): boolean {
  return hook.events.some((event) => event.endsWith(HOOK_EVENT_SUFFIX[verb]));
}

/** When a failed operation has surely stopped, or any other turns stale. */
export function endOf({ revision, hasFailed }: Operation, staleAfter: number): number {
  return revision.header.writtenAt + (hasFailed ? DROPS_AFTER_FAILURE : staleAfter);
}

function mentionsIn(history: History, scopes: Scopes): Iterable<Mentions> {
  const byObject = new Map<string, Mentions>();
  const mention = (object: ListedObject): Mentions => {
    const key = objectKey(scopes.resolve(object));
    const mentions = byObject.get(key) ?? { object, listedIn: [], hooks: [], listings: [] };
    byObject.set(key, mentions);
    mentions.listings.push(object);
    return mentions;
  };
  for (const revision of history.revisions) {
    for (const object of revision.content?.objects ?? []) mention(object).listedIn.push(revision);
    for (const hook of revision.content?.hooks ?? []) mention(hook).hooks.push({ revision, hook });
  }
  return byObject.values();
}

function prunes({ verb, revision, sources, hasFailed }: Operation, mentions: Mentions): boolean {
  const isInSource = sources.some((source) => mentions.listedIn.includes(source));
  const isWanted = verb !== 'uninstall' && mentions.listedIn.includes(revision);
  if (!isWanted) return isInSource;
  // `--cleanup-on-fail` deletes what the failed run added.
  return hasFailed && verb !== 'install' && !isInSource;
}

function undeployedSince(listedIn: Revision[]): number | undefined {
  const headers = listedIn.map((revision) => revision.header);
  if (headers.length === 0 || headers.some(everDeployed)) return undefined;
  return Math.min(...headers.map((header) => header.createdAt));
}

function dropOf(operation: Operation, mentions: Mentions, staleAfter: number): Drop | undefined {
  const { header } = operation.revision;
  const forHook = mentions.hooks.some(
    ({ revision, hook }) => revision === operation.revision && isHookOf(hook, operation.verb),
  );
  if (!forHook && !prunes(operation, mentions)) return undefined;
  const soFar = mentions.listedIn.filter((revision) => revision.header.version <= header.version);
  return {
    user: header.stamp?.user,
    writtenAt: header.writtenAt,
    hasFailed: operation.hasFailed,
    until: endOf(operation, staleAfter),
    forHook,
    undeployedSince: forHook ? undefined : undeployedSince(soFar),
  };
}

function isLettingGo(operation: Operation, mentions: Mentions): boolean {
  const { content } = operation.revision;
  // If the new revision cannot be read, it may well list the object.
  const isReadWhole = content !== undefined && content.problem === undefined;
  return isReadWhole && prunes(operation, mentions);
}

function holdOf(history: History, mentions: Mentions, staleAfter: number): Hold | undefined {
  const heldThrough = mentions.listedIn.filter((revision) => history.held.includes(revision));
  if (heldThrough.length === 0) return undefined;
  // An install that failed may have stopped at this very object, because another release had it.
  const needsMarks = !history.base && heldThrough.every(({ header }) => header.status === 'failed');
  const { inFlight } = history;
  const isPaused = inFlight !== undefined && isLettingGo(inFlight, mentions);
  if (!needsMarks && !isPaused) return PLAIN_HOLD;
  return { needsMarks, pausedUntil: isPaused ? endOf(inFlight, staleAfter) : 0 };
}

/** Helm makes room for a test, and for the first pre-delete hook, before it writes any record. */
function hookOf(history: History, { hooks }: Mentions): Item['hook'] {
  if (hooks.length === 0) return undefined;
  const current = hooks.filter(({ revision }) => revision === history.latest);
  const events = current.flatMap(({ hook }) => hook.events);
  return events.includes('test') || events.includes('pre-delete') ? 'unannounced' : 'announced';
}

function itemOf(history: History, mentions: Mentions, staleAfter: number): Item {
  const drops = history.operations.flatMap(
    (operation) => dropOf(operation, mentions, staleAfter) ?? [],
  );
  const ownTrackers = mentions.listings.flatMap((listing) => listing.trackers ?? []);
  return {
    party: history.party,
    object: mentions.object,
    hold: holdOf(history, mentions, staleAfter),
    drops: drops.length > 0 ? drops : NONE,
    hook: hookOf(history, mentions),
    undeployedSince: undeployedSince(mentions.listedIn),
    ownTrackers: ownTrackers.length > 0 ? ownTrackers : NONE,
  };
}

/** A release needs its records until it is uninstalled, or on its way there. */
function storageHoldOf({ held, inFlight }: History, staleAfter: number): Hold | undefined {
  if (held.length === 0) return undefined;
  if (inFlight?.verb !== 'uninstall') return PLAIN_HOLD;
  return { needsMarks: false, pausedUntil: endOf(inFlight, staleAfter) };
}

export function inventoryOf(history: History, settings: InventorySettings): Inventory {
  const { staleAfter, scopes } = settings;
  const everyMention = [...mentionsIn(history, scopes)];
  return {
    party: history.party,
    items: everyMention.map((mentions) => itemOf(history, mentions, staleAfter)),
    storageHold: storageHoldOf(history, staleAfter),
  };
}
