/** How one release stands toward one object: whether it holds it, and whether it is dropping it. */
import type { Dropper } from '../../model/claims';
import type { ListedHook, ListedObject } from './formats/content';
import { everDeployed } from './formats/record';
import type { Operation } from './formats/stamp';
import { type Activity, DROPS_AFTER_FAILURE, type History, type Revision } from './history';

export interface Listing<Listed = ListedObject> {
  revision: Revision;
  listed: Listed;
}

export interface Clock {
  now: number;
  staleAfter: number;
}

const HOOK_SUFFIX = {
  install: '-install',
  upgrade: '-upgrade',
  rollback: '-rollback',
  uninstall: '-delete',
};

export function isHookOf(hook: ListedHook, operation: Operation): boolean {
  return hook.events.some((event) => event.endsWith(HOOK_SUFFIX[operation]));
}

export function phaseOf(
  { failed, revision }: Activity,
  { now, staleAfter }: Clock,
): Dropper['phase'] | undefined {
  const age = now - revision.header.writtenAt;
  if (failed) return age < DROPS_AFTER_FAILURE ? 'failed' : undefined;
  return age < staleAfter ? 'in-flight' : 'stale';
}

function lists(listings: Listing[], revision: Revision): boolean {
  return listings.some((listing) => listing.revision === revision);
}

function prunes({ operation, revision, sources, failed }: Activity, listings: Listing[]): boolean {
  const inSources = sources.some((source) => lists(listings, source));
  if (operation === 'uninstall') return inSources;
  if (!lists(listings, revision)) return inSources;
  // `--cleanup-on-fail` deletes what the failed run added.
  return failed && operation !== 'install' && !inSources;
}

/** `listings` may include other releases' too. A release that never deployed and failed holds only what bears its marks. */
export function holds(
  history: History,
  listings: Listing[],
  bearsMarks: boolean,
  clock: Clock,
): boolean {
  const counts = (revision: Revision): boolean =>
    bearsMarks || history.base !== undefined || revision.header.status !== 'failed';
  if (!history.held.some((revision) => lists(listings, revision) && counts(revision))) return false;
  const activity = history.inFlight;
  // If the new revision cannot be read, it may well list the object.
  const isCertain =
    activity?.revision.content !== undefined && activity.revision.content.problem === undefined;
  return !(isCertain && phaseOf(activity, clock) === 'in-flight' && prunes(activity, listings));
}

function undoingSince({ revision }: Activity, listings: Listing[]): number | undefined {
  const headers = listings
    .map((listing) => listing.revision.header)
    .filter((header) => header.version <= revision.header.version);
  return headers.some(everDeployed)
    ? undefined
    : Math.min(...headers.map((header) => header.createdAt));
}

export function droppersIn(
  history: History,
  listings: Listing[],
  hooks: Listing<ListedHook>[],
  clock: Clock,
): Dropper[] {
  const droppers: Dropper[] = [];
  for (const activity of history.activities) {
    const { revision, operation } = activity;
    const phase = phaseOf(activity, clock);
    const forHook = hooks.some(
      (hook) => hook.revision === revision && isHookOf(hook.listed, operation),
    );
    if (!phase || !(forHook || prunes(activity, listings))) continue;
    const own = listings.filter((listing) => listing.revision.history === history);
    droppers.push({
      release: history.release,
      user: revision.header.stamp?.user,
      writtenAt: revision.header.writtenAt,
      phase,
      forHook,
      undoingSince: forHook ? undefined : undoingSince(activity, own),
      ownTrackers: [...own, ...hooks.filter((hook) => hook.revision === revision)].flatMap(
        ({ listed }) => listed.trackers ?? [],
      ),
    });
  }
  return droppers;
}

export function hasUnannouncedHook(history: History, hooks: Listing<ListedHook>[]): boolean {
  return hooks.some(
    ({ revision, listed }) =>
      revision === history.latest &&
      listed.events.some((event) => event === 'test' || event === 'pre-delete'),
  );
}

/** Whether the release would miss its records: it is neither uninstalled nor on its way there. */
export function isLive(history: History, clock: Clock): boolean {
  const activity = history.inFlight;
  return (
    history.held.length > 0 &&
    !(activity?.operation === 'uninstall' && phaseOf(activity, clock) === 'in-flight')
  );
}
