import type { Ledger } from '../../ledger/ledger';
import type { Inventory } from '../../model/inventory';
import type { Problem } from '../../model/problem';
import { type Content, unreadable } from './formats/content';
import type { RecordAddress, RecordHeader } from './formats/record';
import { History, historyId, type Revision } from './history';
import { inventoryOf } from './inventory';

/** Ten times the largest record, so that no namespace can fill the guard's memory. */
export const MAX_LISTED_PER_NAMESPACE = 200_000;

function sizeOf(content: Content | undefined): number {
  return content ? content.objects.length + content.hooks.length : 0;
}

/** Keeps every release's history, and gives the ledger their inventories. It does no I/O. */
export class Releases {
  private readonly histories = new Map<string, History>();
  private readonly unpublished = new Set<History>();
  private readonly listedPerNamespace = new Map<string, number>();

  constructor(
    private readonly ledger: Ledger,
    readonly staleAfter: number,
    private readonly maxListedPerNamespace = MAX_LISTED_PER_NAMESPACE,
  ) {}

  get count(): number {
    return this.histories.size;
  }

  all(): History[] {
    return [...this.histories.values()];
  }

  find(address: RecordAddress): Revision | undefined {
    return this.histories.get(historyId(address))?.find(address.version);
  }

  /** Without `content`, what was read from the same record stays until it is read again. */
  put(header: RecordHeader, content: Content | undefined, now: number): History {
    const history = this.historyFor(header);
    const known = history.find(header.version);
    const isSameRecord = known?.header.uid === header.uid;
    const isSameWrite = isSameRecord && known.header.resourceVersion === header.resourceVersion;
    if (isSameWrite && !content) return history;

    const revision = known ?? history.add(header);
    revision.header = header;
    if (content || !isSameRecord) this.setContent(revision, content);
    // Being superseded changes a record's status and nothing that it lists.
    else if (header.status !== 'superseded') revision.isOutdated = true;
    this.review(history, now);
    return history;
  }

  remove(address: RecordAddress, now: number): History | undefined {
    const history = this.histories.get(historyId(address));
    const revision = history?.find(address.version);
    if (!history || !revision) return history;
    this.setContent(revision, undefined);
    history.revisions = history.revisions.filter((other) => other !== revision);
    this.review(history, now);
    return history;
  }

  /** Call this once the history's records are read: the ledger never sees half of a change. */
  publish(history: History): void {
    if (!this.unpublished.delete(history)) return;
    if (history.revisions.length > 0) {
      this.ledger.put(this.inventoryOf(history));
    } else {
      this.ledger.remove(history.party);
      this.histories.delete(history.party.id);
    }
  }

  inventoryOf(history: History): Inventory {
    return inventoryOf(history, { staleAfter: this.staleAfter, scopes: this.ledger.scopes });
  }

  private historyFor({ driver, storageNamespace, name }: RecordAddress): History {
    const address = { driver, storageNamespace, name };
    const history = this.histories.get(historyId(address)) ?? new History(address);
    this.histories.set(history.party.id, history);
    return history;
  }

  private review(history: History, now: number): void {
    history.review(now);
    for (const revision of history.revisions) {
      if (revision.content && !history.matters(revision)) this.setContent(revision, undefined);
    }
    this.unpublished.add(history);
  }

  private setContent(revision: Revision, given: Content | undefined): void {
    const { storageNamespace } = revision.header;
    const listed = this.listedPerNamespace.get(storageNamespace) ?? 0;
    const listedByOthers = listed - sizeOf(revision.content);
    const fits = listedByOthers + sizeOf(given) <= this.maxListedPerNamespace;
    revision.content = fits ? given : unreadable(this.noRoom(), given?.namespace);
    revision.isOutdated = false;
    if (given) revision.isRollback = given.isRollback;

    const listedNow = listedByOthers + sizeOf(revision.content);
    if (listedNow > 0) this.listedPerNamespace.set(storageNamespace, listedNow);
    else this.listedPerNamespace.delete(storageNamespace);
  }

  private noRoom(): Problem {
    const limit = this.maxListedPerNamespace;
    const message = `the records of its namespace list more than ${limit} objects`;
    return { code: 'no-room', message };
  }
}
