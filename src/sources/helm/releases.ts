import { type Content, type ListedHook, unreadable } from './formats/content';
import type { RecordAddress, RecordHeader } from './formats/record';
import { History, type Revision } from './history';
import { ObjectIndex } from '../../ledger/object-index';
import type { Listing } from './inventory';

/** Ten times the largest record, so that no namespace can fill the guard's memory. */
export const MAX_ENTRIES_PER_NAMESPACE = 200_000;

function historyKey({ driver, storageNamespace, name }: RecordAddress): string {
  return `${driver}/${storageNamespace}/${name}`;
}

function sizeOf(content: Content | undefined): number {
  return content ? content.objects.length + content.hooks.length : 0;
}

/** Every release's history, with the content of the revisions that matter indexed by object. */
export class RecordStore {
  readonly histories = new Map<string, History>();
  readonly objects = new ObjectIndex<Listing>();
  readonly hooks = new ObjectIndex<Listing<ListedHook>>();
  private readonly entries = new Map<string, number>();

  constructor(private readonly maxEntriesPerNamespace = MAX_ENTRIES_PER_NAMESPACE) {}

  find(address: RecordAddress): Revision | undefined {
    return this.histories.get(historyKey(address))?.find(address.version);
  }

  /** The histories of that name, wherever they are stored. It looks at them all, so it is not for the request path. */
  named(name: string): History[] {
    return [...this.histories.values()].filter((history) => history.name === name);
  }

  /** Without `content`, what was read from the same record stays until it is read again. */
  put(header: RecordHeader, content: Content | undefined, now: number): History {
    const key = historyKey(header);
    const history =
      this.histories.get(key) ?? new History(header.driver, header.storageNamespace, header.name);
    this.histories.set(key, history);
    const revision = history.find(header.version) ?? history.add(header);
    const previous = revision.header;
    revision.header = header;
    if (content || previous.uid !== header.uid) this.setContent(revision, content);
    else if (previous.resourceVersion !== header.resourceVersion)
      revision.outdated ||= header.status !== 'superseded';
    this.review(history, now);
    return history;
  }

  remove(address: RecordAddress, now: number): History | undefined {
    const revision = this.find(address);
    if (!revision) return undefined;
    const { history } = revision;
    this.setContent(revision, undefined);
    history.revisions = history.revisions.filter((other) => other !== revision);
    this.review(history, now);
    if (!history.revisions.length) this.histories.delete(historyKey(address));
    return history;
  }

  /** The revisions whose records must still be read. */
  unread(history: History): Revision[] {
    const window = history.rollbackWindow();
    return history.revisions.filter((revision) =>
      history.isRelevant(revision)
        ? !revision.content || revision.outdated
        : revision.isRollback === undefined && window.includes(revision),
    );
  }

  private review(history: History, now: number): void {
    history.review(now);
    for (const revision of history.revisions)
      if (revision.content && !history.isRelevant(revision)) this.setContent(revision, undefined);
  }

  private setContent(revision: Revision, given: Content | undefined): void {
    const { storageNamespace } = revision.history;
    this.unindex(revision);
    const others = (this.entries.get(storageNamespace) ?? 0) - sizeOf(revision.content);
    const content =
      others + sizeOf(given) > this.maxEntriesPerNamespace
        ? unreadable(
            `the records of its namespace list more than ${this.maxEntriesPerNamespace} objects`,
            given?.namespace,
          )
        : given;
    if (others + sizeOf(content)) this.entries.set(storageNamespace, others + sizeOf(content));
    else this.entries.delete(storageNamespace);
    revision.content = content;
    revision.outdated = false;
    if (given) revision.isRollback = given.isRollback;
    this.index(revision);
  }

  private index(revision: Revision): void {
    if (!revision.content) return;
    for (const listed of revision.content.objects) this.objects.add({ revision, listed });
    for (const listed of revision.content.hooks) this.hooks.add({ revision, listed });
  }

  private unindex(revision: Revision): void {
    if (!revision.content) return;
    const isOwn = (listing: Listing): boolean => listing.revision === revision;
    for (const listed of revision.content.objects) this.objects.remove(listed, isOwn);
    for (const listed of revision.content.hooks) this.hooks.remove(listed, isOwn);
  }
}
