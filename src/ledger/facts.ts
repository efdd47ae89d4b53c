/**
 * Derives the facts about one object from the items that list it.
 *
 * It also tells who took an object over from whom, where a release and a GitOps tool both list or
 * mark it. The object's age against the release's first listing tells who came first, and
 * `managedFields` who wrote last.
 *
 * Where the revision that made an object is gone, this is a guess from `managedFields`, and a
 * server-side apply can hide an adoption. A party in another cluster is taken to be gone if its
 * tool's CRD is in this one.
 */
import type { Contents, Dropper, Facts, Tracker } from '../model/facts';
import { isHolding, type Item, phaseOf } from '../model/inventory';
import type { MarkedObject } from '../model/marks';
import { creationTime } from '../model/objects';
import { compareParties, isGitOps, type Party, type PartyRef } from '../model/party';
import { gather } from '../util/groups';
import { Inventories } from './inventories';

function cameFirst({ tenure }: Item, target: MarkedObject): boolean {
  if (!tenure) return false;
  const createdAt = creationTime(target.object.metadata);
  if (createdAt >= tenure.since) return true;
  // The revision that made or adopted it is gone, so only the object itself can tell.
  return createdAt >= tenure.perhapsSince && !target.marks.isMadeByGitOps;
}

/** The release made the object, a GitOps tool took it over, and nobody has run Helm since. */
function isLeftBehind(item: Item, target: MarkedObject): boolean {
  const { syncedAt = -Infinity } = target.marks;
  return cameFirst(item, target) && (item.tenure?.lastRunAt ?? Infinity) <= syncedAt;
}

/**
 * Whether the tracking marks are from before a release adopted the object. A tool that cannot be
 * seen may be running elsewhere, so its marks count again once it has written after the adoption.
 */
function predateAdoption(item: Item, target: MarkedObject, isToolInSight: boolean): boolean {
  const { tenure } = item;
  const createdAt = creationTime(target.object.metadata);
  if (!tenure || Number.isNaN(createdAt) || cameFirst(item, target)) return false;
  return isToolInSight || (target.marks.syncedAt ?? 0) <= tenure.since;
}

const NO_CONTENTS: Contents = { objects: [], recordsOf: [], failure: undefined };

function partiesOf(items: Item[]): Party[] {
  if (items.length <= 1) return items.map(({ party }) => party);
  const byId = new Map(items.map(({ party }) => [party.id, party]));
  return [...byId.values()].sort(compareParties);
}

function droppersOf(
  { party, drops, ownTrackers }: Pick<Item, 'party' | 'drops' | 'ownTrackers'>,
  now: number,
  revision?: string,
): Dropper[] {
  return gather(drops, (drop) => {
    const phase = phaseOf(drop, now);
    // V8 is slow to add fields to a copy: with the spread first, prunes were a fifth fewer.
    return phase && [{ party, phase, ownTrackers, revision, ...drop }];
  });
}

function revisionOf(ledger: Inventories, party: Party): string | undefined {
  return isGitOps(party) ? ledger.inventoryOf(party)?.revision : undefined;
}

/** They are suspected of every delete, so that must not last beyond their turning stale. */
function blindDroppers(ledger: Inventories, now: number): Dropper[] {
  const droppers = gather(ledger.withBlindDrops, ({ party, blindDrops: drops }) =>
    droppersOf({ party, drops, ownTrackers: [] }, now),
  );
  return droppers
    .filter((dropper) => dropper.phase !== 'stale')
    .map((dropper) => ({ ...dropper, isBlind: true }));
}

function retiredFinalizersOf({ finalizers }: Item, now: number): readonly string[] {
  return finalizers && now < finalizers.retiringUntil ? finalizers.retired : [];
}

/**
 * A GitOps tool may deploy to other clusters too, whose objects have the same names. Marks on an
 * object here show that the site of the party which they name is this cluster.
 */
export function deploysHere(
  ledger: Inventories,
  { site }: Party,
  { marks }: MarkedObject,
): boolean {
  if (site === undefined) return true;
  const named = marks.trackers.flatMap(({ name }) => ledger.partiesNamed(name));
  return named.some((party) => party.site === site);
}

function trackerOf(
  ledger: Inventories,
  { name, tool }: PartyRef,
  items: Item[],
  target: MarkedObject,
): Tracker {
  const isInSight = ledger.toolsInSight.has(tool) && !ledger.unreadableParties.has(name);
  const own = items.filter(({ party }) => party.name === name);
  // A tool may list an object only after it has marked it, so not listing it proves nothing.
  const isSpent =
    own.length > 0
      ? own.every((item) => !item.hold)
      : items.some((item) => predateAdoption(item, target, isInSight));
  const isFromManifest = items.some(({ ownTrackers }) => ownTrackers.includes(name));
  return { name, tool, isSpent, isInSight, isFromManifest };
}

function isAnyoneSyncing(ledger: Inventories, target: MarkedObject): boolean {
  for (const { party } of ledger.syncing) if (deploysHere(ledger, party, target)) return true;
  return false;
}

/** The facts about the object itself, without its contents. */
export function factsAbout(ledger: Inventories, target: MarkedObject, now: number): Facts {
  const { owner, trackers } = target.marks;
  const items = ledger
    .itemsFor(target.ref)
    .filter(({ party }) => deploysHere(ledger, party, target));
  const isNamed = ({ name }: Party): boolean =>
    name === owner || trackers.some((tracker) => tracker.name === name);
  const believed = items.filter(
    ({ party }) => isNamed(party) || ledger.isTrustedIn(party, target.ref.namespace),
  );
  const holding = believed.filter(({ party, hold }) =>
    isHolding(hold, isNamed(party), now, target.object.metadata.creationTimestamp),
  );
  // Even an untrusted party tells that it is deleting. Otherwise it could delete anything.
  const dropping = gather(items, (item) => droppersOf(item, now, revisionOf(ledger, item.party)));
  return {
    owner,
    ownerExists: owner !== undefined && ledger.partiesNamed(owner).length > 0,
    trackers: trackers.map((tracker) => trackerOf(ledger, tracker, items, target)),
    manifestFinalizers: gather(believed, (item) => item.finalizers?.listed ?? []),
    retiredFinalizers: gather(believed, (item) => retiredFinalizersOf(item, now)),
    holders: partiesOf(holding),
    firstComers: partiesOf(holding.filter((item) => cameFirst(item, target))),
    leftBehind: partiesOf(holding.filter((item) => isLeftBehind(item, target))),
    droppers: [...dropping, ...blindDroppers(ledger, now)],
    isAnyoneSyncing: trackers.length > 0 && isAnyoneSyncing(ledger, target),
    unannouncedHooks: partiesOf(believed.filter((item) => item.hook === 'unannounced')),
    notes: ledger.notes.about(target.ref, target.object.metadata),
    contents: NO_CONTENTS,
  };
}
