/**
 * Helm stores one record for each revision of a release. Their statuses alone tell which revisions
 * the release holds objects through, and which operations may be deleting some. For example:
 *
 *     revision   status            lists
 *     1          superseded        web, cache
 *     2          deployed          web, db
 *     3          failed            web, db, queue
 *     4          pending-upgrade   web
 *
 * - The *base* is 2, the last revision that went live.
 * - The *held* revisions are 2, 3 and 4, since whatever a later attempt applied is still there. So
 *   the release holds web, db and queue. It does not hold cache, and revision 1 need not be read.
 * - Revision 4 is an *operation* in flight. Its *source* is 2, because an upgrade starts from the
 *   deployed revision. It deletes what its source lists and it does not: db. Helm forgets queue.
 * - For two minutes after it failed, revision 3 is an operation too. It may be cleaning up queue.
 *
 * inventory.ts goes on from here, and says what this means for each object.
 */
import type { Party } from '../../model/party';
import { MINUTE } from '../../util/time';
import type { Content } from './formats/content';
import {
  everDeployed,
  type RecordHeader,
  STORAGE_KINDS,
  type StorageAddress,
  verbOf,
} from './formats/record';
import type { Verb } from './formats/stamp';
import { releaseName } from './marks';

/** A cancelled Helm writes `failed` and goes on pruning. `--cleanup-on-fail` only starts then. */
export const DROPS_AFTER_FAILURE = 2 * MINUTE;

/** How many revisions are looked at to tell whether a release keeps rolling back. */
export const ROLLBACK_WINDOW = 6;

export interface Revision {
  header: RecordHeader;
  /** It is kept only while the revision matters. */
  content: Content | undefined;
  /** The record has changed since its content was read. */
  isOutdated: boolean;
  /** It is known once the record has been read, and outlives the content. */
  isRollback: boolean | undefined;
}

/** A run of Helm that may be deleting objects now. */
export interface Operation {
  verb: Verb;
  /** The revision that it is rolling out, or uninstalling. */
  revision: Revision;
  /** The revisions whose objects it starts from. */
  sources: Revision[];
  hasFailed: boolean;
}

export function historyId({ driver, storageNamespace, name }: StorageAddress): string {
  return `helm/${driver}/${storageNamespace}/${name}`;
}

/** The revisions of one release. */
export class History {
  /** In order of version. */
  revisions: Revision[] = [];
  base: Revision | undefined;
  held: Revision[] = [];
  operations: Operation[] = [];
  party: Party;

  constructor(readonly address: StorageAddress) {
    const { driver, storageNamespace, name } = address;
    this.party = {
      id: historyId(address),
      name: releaseName(storageNamespace, name),
      storage: { kind: STORAGE_KINDS[driver], namespace: storageNamespace },
    };
  }

  get latest(): Revision | undefined {
    return this.revisions.at(-1);
  }

  get inFlight(): Operation | undefined {
    return this.operations.find((operation) => !operation.hasFailed);
  }

  find(version: number): Revision | undefined {
    return this.revisions.findLast((revision) => revision.header.version === version);
  }

  add(header: RecordHeader): Revision {
    const revision = { header, content: undefined, isOutdated: false, isRollback: undefined };
    const previous = this.revisions.findLastIndex((other) => other.header.version < header.version);
    this.revisions.splice(previous + 1, 0, revision);
    return revision;
  }

  /** A history to try a change on. */
  copy(): History {
    const copy = new History(this.address);
    copy.party = this.party;
    copy.revisions = this.revisions.map((revision) => ({ ...revision }));
    return copy;
  }

  /** Call this after any change to the revisions. */
  review(now: number): void {
    this.learnName();
    const lastUninstalled = this.revisions.findLastIndex(
      (revision) => revision.header.status === 'uninstalled',
    );
    const live = this.revisions.slice(lastUninstalled + 1);
    this.base = baseOf(live);
    this.held = live.slice(this.base ? live.indexOf(this.base) : 0);
    this.operations = live.flatMap((revision) => operationOf(revision, live, now) ?? []);
  }

  /** Whether a verdict can depend on what the revision lists. */
  matters(revision: Revision): boolean {
    const firstHeld = this.held[0]?.header.version ?? Infinity;
    if (revision.header.version >= firstHeld) return true;
    return this.operations.some(
      (operation) => operation.revision === revision || operation.sources.includes(revision),
    );
  }

  /** The revisions whose records must still be read. */
  unread(): Revision[] {
    const window = this.rollbackWindow();
    return this.revisions.filter((revision) => {
      if (this.matters(revision)) return !revision.content || revision.isOutdated;
      return window.includes(revision) && revision.isRollback === undefined;
    });
  }

  /** The last few revisions, but only after a rollback, so that they are seldom read. */
  rollbackWindow(): Revision[] {
    const hasRolledBack = this.held.some((revision) => revision.isRollback);
    return hasRolledBack ? this.revisions.slice(-ROLLBACK_WINDOW) : [];
  }

  /** Only a record's payload names the release's namespace. Flux often stores it in another. */
  private learnName(): void {
    const newestRead = this.revisions.findLast((revision) => revision.content?.namespace);
    const namespace = newestRead?.content?.namespace;
    if (namespace) this.party = { ...this.party, name: releaseName(namespace, this.address.name) };
  }
}

function wentLiveAndIs(status: string, { header }: Revision): boolean {
  return header.status === status && everDeployed(header);
}

function baseOf(revisions: Revision[]): Revision | undefined {
  const latest = revisions.at(-1);
  if (latest && wentLiveAndIs('uninstalling', latest)) return latest;
  const deployed = revisions.findLast((revision) => wentLiveAndIs('deployed', revision));
  // A failed rollback can leave no revision deployed.
  return deployed ?? revisions.findLast((revision) => wentLiveAndIs('superseded', revision));
}

function sourcesOf(verb: Verb, revision: Revision, earlier: Revision[]): Revision[] {
  if (verb === 'install') return [];
  if (verb === 'uninstall') return [revision];
  const previous = earlier.slice(-1);
  const base = baseOf(earlier);
  if (verb === 'rollback' || !base) return previous;
  if (base.header.status === 'deployed') return [base];
  // Either the base was still deployed when the upgrade began, or Helm took the previous revision.
  return [...new Set([base, ...previous])];
}

function hasJustFailed({ status, stamp, writtenAt }: RecordHeader, now: number): boolean {
  // Only a record that never deployed keeps its stamp when a rollback relabels it `superseded`.
  const hasFailed = status === 'failed' || (status === 'superseded' && stamp?.deployed === false);
  return hasFailed && now - writtenAt < DROPS_AFTER_FAILURE;
}

function failedVerb({ stamp, version }: RecordHeader): Verb {
  return stamp?.operation ?? (version === 1 ? 'install' : 'upgrade');
}

function operationOf(revision: Revision, live: Revision[], now: number): Operation | undefined {
  const { header } = revision;
  const hasFailed = hasJustFailed(header, now);
  // A killed Helm leaves its record pending for ever, even after a later revision has deployed.
  if (!hasFailed && revision !== live.at(-1)) return undefined;
  const verb = hasFailed ? failedVerb(header) : verbOf(header.status);
  if (!verb) return undefined;
  const earlier = live.slice(0, live.indexOf(revision));
  return { verb, revision, sources: sourcesOf(verb, revision, earlier), hasFailed };
}
