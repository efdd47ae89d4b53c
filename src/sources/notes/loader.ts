import type { Api, WatchEvent } from '../../kube/api';
import { OWN_OWNER_LABEL } from '../../kube/own-object';
import { ignoring, resourcePath } from '../../kube/requests';
import type { NotePage } from '../../ledger/inventories';
import type { Ledger } from '../../ledger/ledger';
import { MAX_PAGES, pageName, pageNumberOf, readPage } from './format';

/** Brings the guard's notes into the ledger. */
export class NoteLoader {
  /** The pages that were loaded although they lack the label, so that no watch tells of them. */
  private readonly unwatched = new Set<string | undefined>();

  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly guardNamespace: string,
  ) {}

  /** Pages are made in order, so the first that is missing is the end. */
  async load(): Promise<void> {
    const pages: NotePage[] = [];
    this.unwatched.clear();
    while (pages.length < MAX_PAGES) {
      const path = resourcePath('v1', 'configmaps', this.guardNamespace, pageName(pages.length));
      // A user who may not read the notes still gets an answer, which then keeps more objects.
      const configMap = await ignoring([403, 404], this.api.call('GET', path));
      if (!configMap) break;
      pages.push(readPage(configMap));
      const { labels, uid } = configMap.metadata;
      if (labels?.owner !== OWN_OWNER_LABEL) this.unwatched.add(uid);
    }
    const { byNumber } = this.ledger.notes;
    byNumber.clear();
    for (const [number, page] of pages.entries()) byNumber.set(number, page);
  }

  /** The pages that exist as far as the watch has told. */
  knownUids(): string[] {
    const uids = [...this.ledger.notes.byNumber.values()].flatMap(({ uid }) => uid ?? []);
    return uids.filter((uid) => !this.unwatched.has(uid));
  }

  /** It takes the events of any ConfigMap, and passes over those that are not about notes. */
  accept({ type, object }: WatchEvent): void {
    const number = pageNumberOf(object);
    if (number === undefined || object.metadata.namespace !== this.guardNamespace) return;
    this.unwatched.delete(object.metadata.uid);
    if (type === 'DELETED') this.ledger.notes.byNumber.delete(number);
    else this.ledger.notes.byNumber.set(number, readPage(object));
  }
}
