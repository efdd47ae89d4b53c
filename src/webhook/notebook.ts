/** Writes the guard's notes. Every replica, this one too, reads them through its watch. */
import type { Api } from '../kube/api';
import { patchOwnObject } from '../kube/own-object';
import type { Ledger } from '../ledger/ledger';
import { SURRENDERS_NAME } from '../model/names';
import type { Note, NoteChanges } from '../model/notes';
import { writeNote } from '../sources/notes/format';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { MINUTE, SECOND, sleep } from '../util/time';

/** One DELETE may call the guard twice, and a failed uninstall is rerun. */
const KEPT_AFTER_USE = 10 * MINUTE;
const SWEEP_INTERVAL = 10 * MINUTE;
/** What is left of the webhook's 3 s after two barriers. */
const WRITE_TIMEOUT = 0.8 * SECOND;

export class Notebook {
  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly namespace: string,
  ) {}

  async write({ store, forget }: NoteChanges): Promise<void> {
    if (store.length === 0 && forget.length === 0) return;
    const data: Record<string, string | null> = {};
    for (const key of forget) data[key] = null;
    for (const note of store) data[note.key] = writeNote(note);
    const { namespace } = this;
    const target = { plural: 'configmaps', namespace, name: SURRENDERS_NAME } as const;
    await patchOwnObject(this.api, target, { data }, WRITE_TIMEOUT);
  }

  /** Removes spent notes until it is stopped. A ledger that is not live may miss what is listed. */
  async keepTidy(feed: { isLive: boolean }, log: Log, stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      try {
        if (feed.isLive) await this.sweep(Date.now());
      } catch (error) {
        log.warn({ cause: messageOf(error) }, 'could not tidy the surrenders');
      }
      await sleep(SWEEP_INTERVAL, stopping);
    }
  }

  private sweep(now: number): Promise<void> {
    const isSpent = ({ object, at }: Note): boolean =>
      now - at > KEPT_AFTER_USE && this.ledger.itemsFor(object).length === 0;
    const spent = [...this.ledger.notes.values()].filter(isSpent);
    return this.write({ store: [], forget: spent.map((note) => note.key) });
  }
}
