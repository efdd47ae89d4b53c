import type { Ledger } from '../../../ledger/ledger';
import type { Inventory, Problem } from '../../../model/inventory';
import { objectKey } from '../../../model/objects';
import type { Party } from '../../../model/party';
import { MINUTE } from '../../../util/time';
import { LEDGER_IS_FULL, ledgerRoom, Room } from '../../room';
import { type Content, unreadable } from '../format/content';
import type { Driver, RecordAddress, RecordHeader } from '../format/record';
import { History, historyId } from './history';
import { inventoryOf } from './inventory';
import { type Revision, wasRead } from './revisions';
import {
  bytesOfHeaders,
  MAX_LISTED_PER_NAMESPACE,
  sharingObjects,
  type Size,
  sizeBeside,
  sizeOf,
} from './sizes';

/** For a record that was too large to open just then. Each try costs a request. */
const REOPEN_AFTER = MINUTE;

interface Skipped {
  history: History;
  size: Size;
  notBefore: number;
}

function setContent(revision: Revision, content: Content | undefined): void {
  revision.content = content;
  revision.formerObjects = undefined;
  revision.isOutdated = false;
  revision.isInPreDeleteHook = content?.isInPreDeleteHook ?? false;
  if (content) revision.isRollback = content.isRollback;
}

/** The nearest revision whose objects are at hand. */
function neighbourOf({ revisions }: History, revision: Revision): Revision | undefined {
  const distance = ({ header }: Revision): number =>
    Math.abs(header.version - revision.header.version);
  const others = revisions.filter((one) => one !== revision && one.content?.objects.length);
  return others.sort((left, right) => distance(left) - distance(right))[0];
}

/** Revisions mostly list the same objects, so a past one keeps only those that it alone has. */
function shrinkPastRevisions(history: History): void {
  const read = history.revisions.filter((revision) => revision.content);
  const past = read.filter((revision) => !history.matters(revision));
  if (past.length === 0) return;
  const current = history.held.flatMap((revision) => revision.content?.objects ?? []);
  const currentKeys = new Set(current.map(objectKey));
  for (const revision of past) {
    const objects = revision.content?.objects ?? [];
    revision.formerObjects = objects.filter((object) => !currentKeys.has(objectKey(object)));
    const keys = new Set(objects.map(objectKey));
    revision.laterObjects = [...currentKeys].filter((key) => !keys.has(key));
    revision.content = undefined;
  }
}

/** Keeps every release's history, and gives the ledger their inventories. It does no I/O. */
export class Releases {
  private readonly histories = new Map<string, History>();
  private readonly unpublished = new Set<History>();
  private readonly room: Room;
  /** Removed revisions have a limit of their own, so that they crowd out no live one. */
  private readonly roomForRemoved: Room;
  private readonly waitingForRoom = new Map<Revision, Skipped>();

  constructor(
    private readonly ledger: Ledger,
    readonly staleAfter: number,
    maxListedPerNamespace = MAX_LISTED_PER_NAMESPACE,
    private readonly roomInMemory = ledgerRoom(Infinity),
  ) {
    this.room = new Room(maxListedPerNamespace);
    this.roomForRemoved = new Room(maxListedPerNamespace);
  }

  /** It counts the few that have just lost their last record too, which `all` leaves out. */
  get roughCount(): number {
    return this.histories.size;
  }

  get count(): number {
    return this.all().length;
  }

  /** The releases that have records. */
  all(): History[] {
    return [...this.histories.values()].filter((history) => history.revisions.length > 0);
  }

  historyOf({ id }: Party): History | undefined {
    return this.histories.get(id);
  }

  historyAt(address: RecordAddress): History | undefined {
    return this.histories.get(historyId(address));
  }

  find(address: RecordAddress): Revision | undefined {
    return this.historyAt(address)?.find(address.version);
  }

  /** Without `content`, what was read from the same record stays until it is read again. */
  put(header: RecordHeader, content: Content | undefined, now: number): History {
    const history = this.historyFor(header);
    const known = history.find(header.version);
    const isSameRecord = known?.header.uid === header.uid;
    const isSameWrite = isSameRecord && known.header.resourceVersion === header.resourceVersion;
    // After a restore of etcd, another write can have the same resource version.
    if (isSameWrite && known.header.status === header.status && !content) return history;

    const revision = known ?? history.add(header);
    revision.header = header;
    if (content || !isSameRecord) this.setContentIfRoom(history, revision, content, now);
    // Being superseded changes a record's status and nothing that it lists.
    else if (header.status !== 'superseded') revision.isOutdated = true;
    this.review(history, now);
    return history;
  }

  /** `lastContent` is what the record listed when it went, if the caller has read that. */
  remove(address: RecordAddress, now: number, lastContent?: Content): History | undefined {
    const history = this.historyAt(address);
    const revision = history?.find(address.version);
    if (!history || !revision) return history;
    this.waitingForRoom.delete(revision);
    const bytesBefore = sizeOf([revision]).bytes;
    if (lastContent) setContent(revision, lastContent);
    const { objects, bytes } = sizeOf([revision]);
    const hasRoom =
      this.roomForRemoved.fits(history.party, objects) &&
      this.roomInMemory.fits(history.party, bytes - bytesBefore);
    if (!hasRoom) setContent(revision, undefined);
    history.remove(revision, now);
    this.review(history, now);
    return history;
  }

  /** Takes in a past revision that was read beside the watch, unless the watch has moved on. */
  addPast(history: History, revision: Revision, content: Content, now: number): void {
    const isInLoadersHands = this.unpublished.has(history);
    if (isInLoadersHands || wasRead(revision) || !history.revisions.includes(revision)) return;
    this.setContentIfRoom(history, revision, content, now);
    this.review(history, now);
    this.publish(history);
  }

  /** Call this once the history's records are read: the ledger never sees half of a change. */
  publish(history: History): void {
    if (!this.unpublished.delete(history)) return;
    const isInstalled = history.revisions.length > 0 || history.operations.length > 0;
    if (isInstalled) this.ledger.put(this.inventoryOf(history));
    else this.ledger.remove(history.party);
    if (!isInstalled && history.removed.length === 0) this.histories.delete(history.party.id);
  }

  /** Frees what was kept for operations that are over. Verdicts do not wait for this. */
  forgetEnded(now: number): void {
    for (const history of this.histories.values()) {
      // An unpublished one is in the loader's hands.
      if (!history.changesWithTime || this.unpublished.has(history)) continue;
      this.review(history, now);
      this.publish(history);
    }
  }

  /**
   * The histories with a skipped record that would fit now, which is marked to be read again. Read
   * each before taking the next, or they are all promised the same room.
   */
  *takeThoseWithRoom(driver: Driver, now: number): Generator<History> {
    for (const [revision, { history, size, notBefore }] of this.waitingForRoom) {
      const isDue = history.address.driver === driver && now >= notBefore;
      if (!revision.content) this.waitingForRoom.delete(revision);
      else if (isDue && !this.lackOfRoom(history, revision, size)) {
        revision.isOutdated = true;
        yield history;
      }
    }
  }

  inventoryOf(history: History): Inventory {
    return inventoryOf(history, this.ledger.scopes);
  }

  private historyFor({ driver, storageNamespace, name }: RecordAddress): History {
    const address = { driver, storageNamespace, name };
    const history = this.histories.get(historyId(address)) ?? new History(address, this.staleAfter);
    this.histories.set(history.party.id, history);
    return history;
  }

  private review(history: History, now: number): void {
    history.review(now);
    shrinkPastRevisions(history);
    const live = sizeOf(history.revisions);
    const removed = sizeOf(history.removed);
    this.room.count(history.party, live.objects);
    this.roomForRemoved.count(history.party, removed.objects);
    this.roomInMemory.count(history.party, bytesOfHeaders(history) + live.bytes + removed.bytes);
    this.unpublished.add(history);
  }

  /** Why the revision cannot take on a content of that size; undefined if it can. */
  private lackOfRoom(history: History, revision: Revision, size: Size): Problem | undefined {
    const { party } = history;
    const present = sizeBeside(neighbourOf(history, revision), revision);
    if (!this.room.fits(party, size.objects - present.objects)) {
      const limit = this.room.perNamespace;
      const message = `the records of its namespace list more than ${limit} objects`;
      return { code: 'no-room', message };
    }
    return this.roomInMemory.fits(party, size.bytes - present.bytes) ? undefined : LEDGER_IS_FULL;
  }

  private setContentIfRoom(
    history: History,
    revision: Revision,
    read: Content | undefined,
    now: number,
  ): void {
    const neighbour = neighbourOf(history, revision);
    const content = read && sharingObjects(read, neighbour);
    const size = sizeBeside(neighbour, { content });
    const problem = this.lackOfRoom(history, revision, size);
    setContent(revision, problem ? unreadable(problem, content?.namespace) : content);
    if (problem) {
      this.waitingForRoom.set(revision, { history, size, notBefore: now });
    } else if (content?.problem?.code === 'no-memory') {
      this.waitingForRoom.set(revision, { history, size, notBefore: now + REOPEN_AFTER });
    } else {
      this.waitingForRoom.delete(revision);
    }
  }
}
