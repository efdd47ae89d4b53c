/**
 * Writes the guard's notes. Every replica, this one too, reads them through its watch.
 *
 * An uninstall sends all its deletes of one kind at once, and writes to one ConfigMap would queue
 * up behind each other. So one write is under way at a time, and the next takes all that has come.
 */
import type { Api } from '../kube/api';
import { type OwnPatch, patchOwnObject } from '../kube/own-object';
import type { Ledger } from '../ledger/ledger';
import { BLOCKED_REMOVAL_LIFETIME, type Note, type NoteChanges, subjectOf } from '../model/notes';
import type { ObjectMeta } from '../model/objects';
import { keyOf, MAX_PAGES, pageName, writeNote } from '../sources/notes';
import { messageOf, UserError } from '../util/errors';
import type { Log } from '../util/log';
import { MINUTE, SECOND, sleep } from '../util/time';

/** One DELETE may call the guard twice, and a failed uninstall is rerun. */
const SURRENDER_KEPT_FOR = 10 * MINUTE;
const SWEEP_INTERVAL = 10 * MINUTE;
const WRITE_TIMEOUT = 5 * SECOND;
/**
 * About a thousand notes. Each write sends a whole page through etcd and every watch, so pages are
 * small. That also leaves room for the replicas that fill one at the same time.
 */
const PAGE_SIZE = 200 * 1024;

/** No retry would store the notes. */
export class NotebookFull extends UserError {}

type Data = NonNullable<OwnPatch['data']>;

interface Batch extends NoteChanges {
  written: Promise<void>;
}

export class Notebook {
  private waiting: Batch | undefined;
  private lastWrite: Promise<void> = Promise.resolve();

  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly namespace: string,
  ) {}

  /** Resolves once the changes are stored. */
  write({ store, forget }: NoteChanges): Promise<void> {
    if (store.length === 0 && forget.length === 0) return Promise.resolve();
    this.waiting ??= this.newBatch();
    this.waiting.store = this.waiting.store.concat(store);
    this.waiting.forget = this.waiting.forget.concat(forget);
    return this.waiting.written;
  }

  /** Fails as a write of notes would, but changes none. */
  testWrite(): Promise<void> {
    return this.writePage(this.api, 0, {});
  }

  /** Removes spent notes until it is stopped. */
  async keepTidy(feed: { isLive: boolean }, log: Log, stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      try {
        await this.sweep(feed);
      } catch (error) {
        log.warn({ cause: messageOf(error) }, 'could not tidy the notes');
      }
      await sleep(SWEEP_INTERVAL, stopping);
    }
  }

  /** It may write every page, so it stays out of the queue in which verdicts wait for theirs. */
  private async sweep(feed: { isLive: boolean }): Promise<void> {
    const pages = this.ledger.notes.byNumber;
    for (const number of [...pages.keys()]) {
      // A ledger that is not live may miss what is listed.
      if (!feed.isLive) return;
      const notes = [...(pages.get(number)?.notes.values() ?? [])].flat();
      const spent = notes.filter((note) => this.isSpent(note, Date.now()));
      const data = Object.fromEntries(spent.map((note) => [keyOf(note), null]));
      if (spent.length > 0) await this.writePage(this.api.background ?? this.api, number, data);
    }
  }

  private isSpent({ kind, object, at }: Note, now: number): boolean {
    if (kind === 'blocked-removal') return now - at > BLOCKED_REMOVAL_LIFETIME;
    return now - at > SURRENDER_KEPT_FOR && this.ledger.itemsFor(object).length === 0;
  }

  private newBatch(): Batch {
    const written = this.lastWrite.then(() => {
      this.waiting = undefined;
      return this.writeBatch(batch);
    });
    const batch: Batch = { store: [], forget: [], written };
    this.lastWrite = written.catch(() => undefined);
    return batch;
  }

  private async writeBatch(changes: NoteChanges): Promise<void> {
    const { patches, isFull } = this.layOut(changes);
    for (const [number, data] of patches) await this.writePage(this.api, number, data);
    if (isFull) throw new NotebookFull(`all ${MAX_PAGES} pages of notes are full`);
  }

  private async writePage(api: Api, number: number, data: Data): Promise<void> {
    const { namespace } = this;
    const target = { plural: 'configmaps', namespace, name: pageName(number) } as const;
    await patchOwnObject(api, target, { metadata: this.metadataOf(number), data }, WRITE_TIMEOUT);
  }

  /** The merge patch for each page. A note that exists is changed where it is. */
  private layOut({ store, forget }: NoteChanges): { patches: Map<number, Data>; isFull: boolean } {
    const patches = new Map<number, Data>();
    const set = (number: number, note: Note, text: string | null): void => {
      const data = patches.get(number) ?? {};
      data[keyOf(note)] = text;
      patches.set(number, data);
    };
    for (const note of forget) {
      for (const number of this.pagesWith(note)) set(number, note, null);
    }
    const pages = this.ledger.notes.byNumber;
    const sizes = Array.from({ length: MAX_PAGES }, (_, number) => pages.get(number)?.size ?? 0);
    for (const note of store) {
      const number = this.pagesWith(note)[0] ?? sizes.findIndex((size) => size < PAGE_SIZE);
      if (number < 0) return { patches, isFull: true };
      const text = writeNote(note);
      set(number, note, text);
      sizes[number] = (sizes[number] ?? 0) + keyOf(note).length + text.length;
    }
    return { patches, isFull: false };
  }

  private pagesWith(note: Note): number[] {
    const key = keyOf(note);
    return [...this.ledger.notes.byNumber]
      .filter(([, page]) => page.notes.get(subjectOf(note))?.some((other) => keyOf(other) === key))
      .map(([number]) => number);
  }

  /** The chart has only the first page. The others go with it when the guard is uninstalled. */
  private metadataOf(number: number): ObjectMeta {
    const uid = this.ledger.notes.byNumber.get(0)?.uid;
    if (number === 0 || !uid) return {};
    return { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: pageName(0), uid }] };
  }
}
