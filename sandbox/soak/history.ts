/** Follows one release's records, write by write, to say what that release surely holds. */
import { gunzipSync } from 'node:zlib';
import yaml from 'js-yaml';
import { type Change, isInFlight, STOPPING_HOOK, type StoredObject } from './facts';

interface Payload {
  manifest?: string;
  hooks?: { name: string; last_run?: { started_at?: string } }[];
}

interface Revision {
  status: string;
  /** The status that it is judged by. This differs only once a hook has stopped the operation. */
  standing: string;
  objects: Set<string>;
  /** When each hook that cannot succeed last started. */
  hookStarts: string;
  /** An uninstall has reached its deletes since this revision was made. */
  isUninstalled: boolean;
}

function payloadOf({ kind, data }: StoredObject): Payload {
  const stored = data?.release ?? '';
  const encoded = kind === 'Secret' ? atob(stored) : stored;
  return JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString()) as Payload;
}

function namesIn({ manifest = '' }: Payload): Set<string> {
  const documents = yaml.loadAll(manifest) as (StoredObject | null)[];
  return new Set(documents.flatMap((document) => document?.metadata.name ?? []));
}

function hookStartsIn({ hooks = [] }: Payload): string {
  return hooks
    .filter((hook) => hook.name.startsWith(STOPPING_HOOK))
    .map((hook) => hook.last_run?.started_at)
    .join();
}

/**
 * An operation that starts a hook which cannot succeed will delete nothing, so the release holds
 * what it held before. Only a new start time shows that. The hook's phase does not, because
 * rollbacks and `--no-hooks` copy the `Running` of an earlier run.
 */
function standingOf(status: string, hookStarts: string, before: Revision | undefined): string {
  if (!before || before.hookStarts === hookStarts || !isInFlight(status)) return status;
  return status === 'uninstalling' ? before.standing : 'failed';
}

function mayDrop({ standing, objects }: Revision, name: string): boolean {
  return isInFlight(standing) && !objects.has(name);
}

export class History {
  private readonly revisions = new Map<number, Revision>();
  /** Helm works from memory, so an operation goes on after its record is deleted by hand. */
  private vanished: Revision | undefined;

  apply({ isRemoval, object }: Change): void {
    const { version, status = '' } = object.metadata.labels ?? {};
    if (isRemoval) this.remove(Number(version));
    else this.store(Number(version), status, payloadOf(object));
  }

  /**
   * A release holds what its deployed revision lists, unless an operation is on its way to drop it.
   * A revision that has not deployed may never have touched an object, so it holds only those that
   * bear the release's marks.
   */
  holds(name: string, bearsItsMarks: boolean): boolean {
    const revisions = this.newestFirst()
      .map(([, revision]) => revision)
      .filter((revision) => !revision.isUninstalled);
    const [latest] = revisions;
    if (!latest || mayDrop(this.vanished ?? latest, name)) return false;
    if (bearsItsMarks && latest.objects.has(name) && latest.standing !== 'superseded') return true;
    const deployed = revisions.find((revision) => revision.standing === 'deployed');
    return deployed !== undefined && deployed.objects.has(name);
  }

  /** Such as `v3 failed, v2 deployed (lists it)`. */
  describe(name: string): string {
    const descriptions = this.newestFirst().map(([version, { status, standing, objects }]) => {
      const hook = status === standing ? '' : ' in a hook';
      const listing = objects.has(name) ? ' (lists it)' : '';
      return `v${version} ${status}${hook}${listing}`;
    });
    return descriptions.join(', ') || 'no records';
  }

  private remove(version: number): void {
    const revision = this.revisions.get(version);
    const isLatest = version === Math.max(...this.revisions.keys());
    if (isLatest && isInFlight(revision?.standing)) this.vanished = revision;
    this.revisions.delete(version);
  }

  private store(version: number, status: string, payload: Payload): void {
    const before = this.revisions.get(version);
    if (!before) this.vanished = undefined;
    const hookStarts = hookStartsIn(payload);
    const standing = standingOf(status, hookStarts, before);
    this.revisions.set(version, {
      status,
      standing,
      objects: namesIn(payload),
      hookStarts,
      isUninstalled: before?.isUninstalled ?? false,
    });
    if (standing.startsWith('uninstall')) {
      // A kept history can still have a revision that says `deployed`.
      for (const revision of this.revisions.values()) revision.isUninstalled = true;
    }
  }

  private newestFirst(): [number, Revision][] {
    return [...this.revisions].sort(([left], [right]) => right - left);
  }
}
