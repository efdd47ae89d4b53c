/** Changes the register's head. A write that another replica overtakes is worked out anew. */
import { createPublicKey, type KeyObject } from 'node:crypto';
import PQueue from 'p-queue';
import type { Api } from '../../kube/api';
import { getIfExists, ignoring, retryingConflicts } from '../../kube/requests';
import { SIGNATURE } from '../../model/names';
import {
  emptyHead,
  type Head,
  PAGE_SIZE,
  pageOf,
  type Seal,
  sealOf,
  turnPage,
  withBreak,
} from './register';
import { describeKey, signatureOf } from './signing';
import {
  HEAD_NAME,
  headIn,
  nameOfPage,
  type PageResource,
  pageResource,
  pagesPath,
  publishKey,
  readPublicKey,
  settleKey,
  type SigningKey,
} from './store';

/** It returns the head that it was given if there is nothing to change. */
type Change = (head: Head) => Head | Promise<Head>;

export class HeadWriter {
  private readonly oneAtATime = new PQueue({ concurrency: 1 });
  private signing: SigningKey | undefined;
  /** The latest that this replica has seen, by which it notices that an older one was put back. */
  private latest: Head | undefined;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly retention: number,
    private readonly onSeal: (seal: Seal) => void,
  ) {}

  async key(): Promise<KeyObject> {
    this.signing ??= await settleKey(this.api, this.namespace);
    return this.signing.key;
  }

  change(change: Change): Promise<Head> {
    return this.oneAtATime.add(() => retryingConflicts(() => this.changeOnce(change)));
  }

  private async changeOnce(change: Change): Promise<Head> {
    const { api, namespace } = this;
    const signing = await settleKey(api, namespace, this.signing?.key);
    this.signing = signing;
    // The key is published after the first head is stored, so it is read before the head.
    const published = await readPublicKey(api, namespace);
    const resource = await getIfExists<PageResource>(api, pagesPath(namespace, HEAD_NAME));
    const stored = headIn(resource, signing.key);
    const sound = this.soundHead(stored, signing, Boolean(published ?? resource));
    let head = await change(sound);
    if (head !== stored) head = await this.write(head, resource, signing.key);
    this.latest = head;

    const pem = createPublicKey(signing.key).export({ type: 'spki', format: 'pem' }).toString();
    if (published !== pem) await publishKey(api, namespace, pem);
    return head;
  }

  /** The guard never signs what someone else has written. It goes on from what it knows. */
  private soundHead(stored: Head | undefined, { since }: SigningKey, hasBegun: boolean): Head {
    const known = this.latest ?? emptyHead(since);
    if (stored && stored.revision >= known.revision) return stored;
    if (!hasBegun && !this.latest) return known;
    const cause = stored ? 'put back to an earlier state' : 'removed or changed';
    return withBreak(known, Date.now(), cause);
  }

  private async write(changed: Head, old: PageResource | undefined, key: KeyObject): Promise<Head> {
    const { api, namespace, retention } = this;
    const turned = changed.lines.length >= PAGE_SIZE ? await this.storePage(changed) : changed;
    const head = { ...turned, revision: turned.revision + 1, at: Date.now(), retention };
    const annotations = { [SIGNATURE]: signatureOf(head, key) };
    const { resourceVersion } = old?.metadata ?? {};
    const body = pageResource({ name: HEAD_NAME, resourceVersion, annotations }, head);
    if (old) await api.call('PUT', pagesPath(namespace, HEAD_NAME), { body });
    else await api.call('POST', pagesPath(namespace), { body });
    this.onSeal(sealOf(head, describeKey(createPublicKey(key))));
    return head;
  }

  private async storePage(full: Head): Promise<Head> {
    const next = turnPage(full);
    const body = pageResource({ name: nameOfPage(full.number, next.previous) }, pageOf(full));
    await ignoring([409], this.api.call('POST', pagesPath(this.namespace), { body }));
    return next;
  }
}
