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
 *   the release holds web, db and queue.
 * - Revision 4 is an *operation* in flight. Its *source* is 2, because an upgrade starts from the
 *   deployed revision. It deletes what its source lists and it does not: db. Helm forgets queue.
 * - For two minutes after it failed, revision 3 is an operation too. It may be cleaning up queue.
 * - Revision 1 is *past*. It is read only because an operation is unfinished, and only cache is
 *   remembered of it, in case all of the above has misjudged what Helm deletes.
 *
 * inventory.ts goes on from here, and says what this means for each object.
 *
 * Removed revisions are remembered in memory only, so a replica that starts later lacks them. An
 * uninstall whose record is deleted by hand after its pre-delete hooks counts as ended, and a hook
 * that is both pre-delete and post-delete leaves its release suspected for `staleAfter`.
 */
import type { Party } from '../../../model/party';
import { MINUTE } from '../../../util/time';
import type { Content } from '../format/content';
import { type RecordHeader, STORAGE_KINDS, type StorageAddress } from '../format/record';
import { releaseName } from '../marks';
import { HELM } from '../tool';
import { type Operation, operationsIn } from './operations';
import { baseOf, newRevision, type Revision, sinceLastInstall, wasRead } from './revisions';

/** How many revisions are looked at to tell whether a release keeps rolling back. */
export const ROLLBACK_WINDOW = 6;
/** Twice what Helm keeps by default. Each costs a request, and the watch waits meanwhile. */
export const MAX_PAST_REVISIONS = 20;
/** Helm shortens a history just before it writes the record that announces its operation. */
const REMOVED_KEPT_FOR = 2 * MINUTE;

export function historyId({ driver, storageNamespace, name }: StorageAddress): string {
  return `helm/${driver}/${storageNamespace}/${name}`;
}

/** The revisions of one release. */
export class History {
  /** In order of version. */
  revisions: Revision[] = [];
  /** Those whose records are gone, for as long as Helm may be working from its copy of one. */
  removed: Revision[] = [];
  base: Revision | undefined;
  held: Revision[] = [];
  operations: Operation[] = [];
  party: Party;

  constructor(
    readonly address: StorageAddress,
    readonly staleAfter: number,
  ) {
    const { driver, storageNamespace, name } = address;
    this.party = {
      id: historyId(address),
      name: releaseName(storageNamespace, name),
      tool: HELM,
      storage: { kind: STORAGE_KINDS[driver], namespace: storageNamespace },
    };
  }

  get latest(): Revision | undefined {
    return this.revisions.at(-1);
  }

  get inFlight(): Operation | undefined {
    return this.operations.find((operation) => operation.progress === 'running');
  }

  /** Whether a later review could find otherwise, though no record changes. */
  get changesWithTime(): boolean {
    return (
      this.removed.length > 0 || this.operations.some(({ progress }) => progress !== 'running')
    );
  }

  find(version: number): Revision | undefined {
    return this.revisions.findLast((revision) => revision.header.version === version);
  }

  add(header: RecordHeader): Revision {
    const revision = newRevision(header);
    const previous = this.revisions.findLastIndex((other) => other.header.version < header.version);
    this.revisions.splice(previous + 1, 0, revision);
    return revision;
  }

  remove(revision: Revision, now: number): void {
    revision.removal = { at: now, wasLatest: revision === this.latest };
    this.revisions = this.revisions.filter((other) => other !== revision);
    this.removed = [...this.removed, revision].slice(-MAX_PAST_REVISIONS);
  }

  /** What the history would be, had Helm written this record. */
  copyWith(header: RecordHeader, content: Content, now: number): History {
    const copy = new History(this.address, this.staleAfter);
    copy.party = this.party;
    copy.revisions = this.revisions.map((revision) => ({ ...revision }));
    const revision = copy.find(header.version) ?? copy.add(header);
    Object.assign(revision, { header, content, isInPreDeleteHook: false });
    copy.review(now);
    return copy;
  }

  /** Call this after any change to the revisions. */
  review(now: number): void {
    this.learnName();
    const installed = sinceLastInstall(this.revisions);
    this.base = baseOf(installed);
    this.held = installed.slice(this.base ? installed.indexOf(this.base) : 0);
    this.operations = operationsIn(this, now);
    if (this.operations.length > 0) return;
    this.removed = this.removed.filter(
      ({ removal }) => removal && now - removal.at < REMOVED_KEPT_FOR,
    );
  }

  /** Whether a verdict can depend on all that the revision lists. */
  matters(revision: Revision): boolean {
    if (this.held.includes(revision)) return true;
    return this.operations.some(
      (operation) => operation.revision === revision || operation.sources.includes(revision),
    );
  }

  /** The revisions that matter, and whose records must still be read. */
  unread(): Revision[] {
    const stale = this.revisions.filter((revision) => !revision.content || revision.isOutdated);
    return stale.filter((revision) => this.matters(revision));
  }

  /** The past revisions that are worth reading now. Each is read once. */
  unreadPast(): Revision[] {
    if (this.operations.length > 0) return this.unreadAmongRecent();
    return this.rollbackWindow().filter((revision) => !wasRead(revision));
  }

  unreadAmongRecent(): Revision[] {
    return this.revisions.slice(-MAX_PAST_REVISIONS).filter((revision) => !wasRead(revision));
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
