/**
 * Notices a restore of etcd that broke no connection, as when the API servers were left running. A
 * watch hears nothing of one, so this asks etcd whether what the watch has seen is still true:
 *
 * - etcd's revision must not be behind the watch. But other writes soon carry it past again.
 * - The *witness*, one of the last writes that the watch saw, must still be there. A restore that
 *   undid any write has undone all later ones too.
 *
 * Verdicts can be wrong for the ten seconds before a check. A restore goes unnoticed if by then the
 * revision has passed the old one, and the checked record has been written again.
 */
import { BARRIER_NAME } from '../model/names';
import type { KubeObject } from '../model/objects';
import { SECOND } from '../util/time';
import type { Api, WatchEvent } from './api';
import type { Barrier } from './barrier';
import { type Follower, type ListWatch, versionOf } from './list-watch';
import type { OwnObject } from './own-object';
import { type Page, resourcePath } from './requests';

const READ_TIMEOUT = 5 * SECOND;

interface Write {
  namespace: string | undefined;
  name: string | undefined;
  version: bigint;
  isDelete: boolean;
}

export interface RestoreCheckParts {
  api: Api;
  watch: ListWatch;
  follower: Pick<Follower, 'query'>;
  barrier: Pick<Barrier, 'pass'>;
  /** What is asked for while there is no witness. */
  target: OwnObject;
}

function isStillTrue({ version, isDelete }: Write, stored: KubeObject | undefined): boolean {
  return stored ? !isDelete && versionOf(stored) === version : isDelete;
}

export class RestoreCheck {
  private newest: Write | undefined;
  /** It stays the same object until the next check, or a write after a restore would replace it. */
  private witness: Write | undefined;

  constructor(private readonly parts: RestoreCheckParts) {}

  /** Call this before a list. */
  forget(): void {
    this.newest = undefined;
    this.witness = undefined;
  }

  /** Call this for each event, and for each item of a list. */
  see({ type, object }: WatchEvent): void {
    const { namespace, name } = object.metadata;
    // The next barrier would hide that this one was undone.
    if (name === BARRIER_NAME) return;
    const write = { namespace, name, version: versionOf(object), isDelete: type === 'DELETED' };
    if (!this.newest || write.version > this.newest.version) this.newest = write;
    const { witness } = this;
    if (witness && witness.name === name && witness.namespace === namespace) this.witness = write;
  }

  /** It costs one small read. It fails if it cannot tell. */
  async findsRestore(): Promise<boolean> {
    const { watch, barrier, target } = this.parts;
    const { position } = watch;
    if (position === undefined) return false;
    const witness = (this.witness ??= this.newest);
    const page = await this.read(witness ?? target);
    if (versionOf(page) < position) return true;

    if (witness && !isStillTrue(witness, page.items?.[0])) {
      // Most often the object has just been written again, and the event is on its way.
      await barrier.pass();
      if (this.witness === witness) return true;
    }
    this.witness = this.newest;
    return false;
  }

  /** Unlike a GET, a list of one name also tells etcd's revision. */
  private read({ namespace, name }: Pick<Write, 'namespace' | 'name'>): Promise<Page<KubeObject>> {
    const { api, follower, target } = this.parts;
    return (api.background ?? api).call('GET', resourcePath('v1', target.plural, namespace), {
      query: { ...follower.query, fieldSelector: `metadata.name=${name}` },
      metadataOnly: 'list',
      timeout: READ_TIMEOUT,
    });
  }
}
