/** What one operation of Helm's means for one object. */
import type { Caveats, Drop, Verb } from '../../../model/inventory';
import type { Party } from '../../../model/party';
import type { ListedHook } from '../format/content';
import { everDeployed } from '../format/record';
import { helmCommand } from '../tool';
import type { History } from './history';
import { isListedIn, type Mentions } from './mentions';
import type { Operation } from './operations';
import { type Revision, wasRead } from './revisions';

const HOOK_EVENTS = {
  install: { pre: 'pre-install', post: 'post-install' },
  upgrade: { pre: 'pre-upgrade', post: 'post-upgrade' },
  rollback: { pre: 'pre-rollback', post: 'post-rollback' },
  uninstall: { pre: 'pre-delete', post: 'post-delete' },
};

export function isHookOf({ events }: ListedHook, verb: Verb): boolean {
  return events.includes(HOOK_EVENTS[verb].pre) || events.includes(HOOK_EVENTS[verb].post);
}

export function isReadWhole({ content }: Revision): boolean {
  return content !== undefined && content.problem === undefined;
}

/** Whether the operation works from a record whose objects are unknown, and so may delete any. */
export function isBlind({ revision, sources, progress }: Operation): boolean {
  const worksFrom = [revision, ...sources];
  if (worksFrom.some(({ content }) => content?.problem !== undefined)) return true;
  // A record that was removed unread stays unknown. Suspecting a run that has most likely ended of
  // every delete in the cluster would refuse other releases their own objects.
  return progress === 'running' && !worksFrom.every(wasRead);
}

/**
 * An uninstall writes its record again after these hooks, so until then it deletes nothing else.
 */
function isHeldUp({ verb, progress, revision }: Operation): boolean {
  return verb === 'uninstall' && progress === 'running' && revision.isInPreDeleteHook;
}

/** Whether it is known what the operation keeps, and no hook stands between it and its deletes. */
export function isSureToGoOn(operation: Operation): boolean {
  const { verb, progress, revision } = operation;
  if (progress !== 'running' || !isReadWhole(revision)) return false;
  if (verb === 'uninstall') return !isHeldUp(operation);
  // No record tells when these hooks have passed, and a rollback's none when one has failed.
  return !revision.content?.hooks.some(({ events }) => events.includes(HOOK_EVENTS[verb].pre));
}

export function prunes(
  { verb, revision, sources, progress }: Operation,
  mentions: Mentions,
): boolean {
  const isInSource = sources.some((source) => isListedIn(mentions, source));
  // A cancelled Helm goes on pruning by its own copy, which lacks what the guard has appended.
  const isOnlyAppended =
    progress === 'failed' &&
    mentions.listings.some((one) => one.revision === revision && one.listed.isAppended);
  const isWanted = verb !== 'uninstall' && isListedIn(mentions, revision) && !isOnlyAppended;
  if (!isWanted) return isInSource;
  // `--cleanup-on-fail` deletes what the failed run added.
  return progress === 'failed' && verb !== 'install' && !isInSource;
}

/**
 * When the release may first have tried to deploy the object. `--history-max` removes failed
 * revisions, and one of those may have made it. So the time is that of the last revision before the
 * gap, or of the install.
 */
function firstAttempt({ revisions }: History, first: Revision): number {
  const { version, createdAt } = first.header;
  const previous = revisions.findLast(({ header }) => header.version < version)?.header;
  if ((previous?.version ?? 0) === version - 1) return createdAt;
  return Math.min(createdAt, previous?.createdAt ?? first.content?.firstDeployed ?? createdAt);
}

/** When the first revision to list the object was made, if none up to `version` went live. */
export function undeployedSince(
  history: History,
  { listings }: Mentions,
  version = Infinity,
): number | undefined {
  const all = listings.map(({ revision }) => revision);
  const revisions = all.filter(({ header }) => header.version <= version);
  if (revisions.length === 0 || revisions.some(({ header }) => everDeployed(header)))
    return undefined;
  const first = revisions.reduce((left, right) =>
    right.header.version < left.header.version ? right : left,
  );
  return firstAttempt(history, first);
}

/** For an object that the operation is not expected to delete. */
export function possibleDrop(operation: Operation): Drop {
  const { stamp, writtenAt } = operation.revision.header;
  // A failed pre-delete hook leaves the same record as a waiting one, and leaves it for ever.
  const isHeld = isHeldUp(operation);
  return {
    verb: operation.verb,
    user: stamp?.user,
    writtenAt,
    progress: isHeld ? 'uncertain' : operation.progress,
    until: isHeld ? Infinity : operation.until,
    isExpected: false,
    isCertain: false,
    forHook: false,
    undeployedSince: undefined,
  };
}

/** Undefined unless the operation is expected to delete the object. */
export function expectedDrop(
  history: History,
  operation: Operation,
  possible: Drop,
  isSure: boolean,
  mentions: Mentions,
): Drop | undefined {
  const forHook = mentions.hooks.some(
    ({ revision, listed }) => revision === operation.revision && isHookOf(listed, operation.verb),
  );
  const isPruned = !isHeldUp(operation) && prunes(operation, mentions);
  if (!forHook && !isPruned) return undefined;
  const { version } = operation.revision.header;
  return {
    ...possible,
    isExpected: true,
    isCertain: isPruned && isSure,
    forHook,
    undeployedSince: forHook ? undefined : undeployedSince(history, mentions, version),
  };
}

const WAITS_IN_VAIN =
  'With --wait, Helm waits for this object until its timeout, and then reports a failure.';

/** Helm may take a refused delete for one that worked, and then does not expect the object. */
export function caveatsOf(release: Party, { verb, sources }: Operation): Caveats | undefined {
  // A 403 ends an uninstall before it waits.
  if (verb === 'uninstall') return { 404: WAITS_IN_VAIN };
  const [source] = sources;
  if (verb !== 'upgrade' || !source) return undefined;
  // With no revision named, the second rollback would go to the broken one.
  const rollback = helmCommand(release, 'rollback', String(source.header.version));
  const failsRollback =
    'If this upgrade succeeds, Helm 3 fails its first rollback onto the kept object. ' +
    `A second one mends that: ${rollback}`;
  // Helm 3 goes on with an upgrade after either answer.
  return { 403: failsRollback, 404: failsRollback };
}
