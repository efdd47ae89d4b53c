/** Derives the claims on one object from the items that list it. */
import type { Facts, Contents, Dropper } from '../model/facts';
import { isHolding, type Item, phaseOf } from '../model/inventory';
import type { MarkedObject } from '../model/marks';
import { compareParties, type Party, type PartyName, toolOf } from '../model/party';
import { gather } from '../util/groups';
import type { Ledger } from './ledger';
import { cameFirst, isLeftBehind, predateAdoption } from './succession';

const NO_CONTENTS: Contents = { objects: [], states: [], failure: undefined };

function partiesOf(items: Item[]): Party[] {
  if (items.length <= 1) return items.map(({ party }) => party);
  const byId = new Map(items.map(({ party }) => [party.id, party]));
  return [...byId.values()].sort(compareParties);
}

function droppersOf(
  { party, drops, ownTrackers }: Pick<Item, 'party' | 'drops' | 'ownTrackers'>,
  now: number,
): Dropper[] {
  return gather(drops, (drop) => {
    const phase = phaseOf(drop, now);
    // V8 is slow to add fields to a copy: with the spread first, prunes were a fifth fewer.
    return phase && [{ party, phase, ownTrackers, ...drop }];
  });
}

/** They are suspected of every delete, so that must not last beyond their turning stale. */
function blindDroppers(ledger: Ledger, now: number): Dropper[] {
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
export function deploysHere(ledger: Ledger, { site }: Party, { marks }: MarkedObject): boolean {
  if (site === undefined) return true;
  return marks.trackers.some((name) => ledger.gitOpsNamed(name).some((one) => one.site === site));
}

function isInSight(ledger: Ledger, name: PartyName): boolean {
  const tool = toolOf(name);
  return tool !== undefined && ledger.toolsInSight.has(tool) && !ledger.unreadableParties.has(name);
}

function isSpent(ledger: Ledger, tracker: PartyName, items: Item[], target: MarkedObject): boolean {
  const own = items.filter(({ party }) => party.name === tracker);
  if (own.length > 0) return own.every((item) => !item.hold);
  // Flux lists an object only after it has marked it, so not listing it proves nothing by itself.
  return items.some((item) => predateAdoption(item, target, isInSight(ledger, tracker)));
}

function isAnyoneSyncing(ledger: Ledger, target: MarkedObject): boolean {
  for (const { party } of ledger.syncing) if (deploysHere(ledger, party, target)) return true;
  return false;
}

/** The claims on the object itself, without those on its contents. */
export function factsAbout(ledger: Ledger, target: MarkedObject, now: number): Facts {
  const { owner, trackers } = target.marks;
  const items = ledger
    .itemsFor(target.ref)
    .filter(({ party }) => deploysHere(ledger, party, target));
  const isNamed = ({ name }: Party): boolean => name === owner || trackers.includes(name);
  const believed = items.filter(
    ({ party }) => isNamed(party) || ledger.isTrustedIn(party, target.ref.namespace),
  );
  const holding = believed.filter(({ party, hold }) => isHolding(hold, isNamed(party), now));
  // Even an untrusted party tells that it is deleting. Otherwise it could delete anything.
  const dropping = gather(items, (item) => droppersOf(item, now));
  const releasesDropping = dropping.filter(({ party }) => !toolOf(party.name));
  return {
    owner,
    trackers,
    spentTrackers: trackers.filter((name) => isSpent(ledger, name, items, target)),
    unseenTrackers: trackers.filter((name) => !isInSight(ledger, name)),
    manifestTrackers: gather(items, (item) => item.ownTrackers),
    manifestFinalizers: gather(believed, (item) => item.finalizers?.listed ?? []),
    retiredFinalizers: gather(believed, (item) => retiredFinalizersOf(item, now)),
    holders: partiesOf(holding),
    firstComers: partiesOf(holding.filter((item) => cameFirst(item, target))),
    leftBehind: partiesOf(holding.filter((item) => isLeftBehind(item, target))),
    droppers: [...releasesDropping, ...blindDroppers(ledger, now)],
    syncers: dropping.filter(({ party }) => toolOf(party.name)),
    isAnyoneSyncing: trackers.length > 0 && isAnyoneSyncing(ledger, target),
    unannouncedHooks: partiesOf(believed.filter((item) => item.hook === 'unannounced')),
    notes: ledger.notes.about(target.object.metadata.uid),
    contents: NO_CONTENTS,
  };
}
