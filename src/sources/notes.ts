/** The guard's notes are the keys of ConfigMaps. Each key holds one note as JSON. */
import type { Api, WatchEvent } from '../kube/api';
import { OWN_OWNER_LABEL } from '../kube/own-object';
import { ignoring, resourcePath } from '../kube/requests';
import type { NotePage } from '../ledger/inventories';
import type { Ledger } from '../ledger/ledger';
import { SURRENDERS_NAME } from '../model/names';
import { type Note, subjectOf } from '../model/notes';
import { isMapping, type KubeObject, objectKey, type ObjectRef } from '../model/objects';
import { isTextList } from '../model/shape';
import { parseJson } from '../util/json';
import { shortDigest } from '../util/text';

/** The chart's Role names each of them. */
export const MAX_PAGES = 100;

export function pageName(number: number): string {
  return number === 0 ? SURRENDERS_NAME : `${SURRENDERS_NAME}-${number}`;
}

const PAGE_NUMBERS = new Map(
  Array.from({ length: MAX_PAGES }, (_, number) => [pageName(number), number]),
);

/** Undefined for a ConfigMap that holds no notes. */
export function pageNumberOf({ metadata }: KubeObject): number | undefined {
  return PAGE_NUMBERS.get(metadata.name ?? '');
}

/** In a key, it stands where a note has no UID. */
const BY_NAME = 'by-name';

/** It holds digests, because a name may have characters that a ConfigMap's key may not. */
export function keyOf(note: Note): string {
  if (note.kind === 'blocked-removal') return `${note.uid}.${shortDigest(note.user, 12)}`;
  return note.uid ?? `${BY_NAME}.${shortDigest(`${note.owner} ${objectKey(note.object)}`, 24)}`;
}

function readNote(key: string, text: string): Note | undefined {
  const stored = parseJson(text);
  if (!isMapping(stored) || !isMapping(stored.object)) return undefined;
  const { release, user, finalizers } = stored;
  const [uid = ''] = key.split('.');
  const object = stored.object as unknown as ObjectRef;
  const at = Date.parse(String(stored.at)) || 0;
  if (typeof release === 'string') {
    return {
      kind: 'surrender',
      uid: uid === BY_NAME ? undefined : uid,
      object,
      at,
      owner: release,
    };
  }
  if (typeof user !== 'string' || !isTextList(finalizers)) return undefined;
  return { kind: 'blocked-removal', uid, object, at, user, finalizers: finalizers as string[] };
}

/** A damaged note is left out, and hides no other. */
export function readPage({ metadata, data = {} }: KubeObject): NotePage {
  const page: NotePage = { uid: metadata.uid, size: 0, notes: new Map() };
  for (const [key, text] of Object.entries(data)) {
    page.size += key.length + text.length;
    const note = readNote(key, text);
    if (!note) continue;
    const subject = subjectOf(note);
    page.notes.set(subject, (page.notes.get(subject) ?? []).concat(note));
  }
  return page;
}

export function writeNote(note: Note): string {
  const { group, kind, namespace, name } = note.object;
  const own =
    note.kind === 'surrender'
      ? { release: note.owner }
      : { user: note.user, finalizers: note.finalizers };
  const at = new Date(note.at).toISOString();
  return JSON.stringify({ v: 1, ...own, object: { group, kind, namespace, name }, at });
}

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
