/**
 * An owner that is refused a delete because another release holds the object has given the object up, but
 * the marks still name it. Without a note of that, the last holder could never delete the object.
 */
import { parseJson } from '../util/json';
import { SURRENDERS_NAME } from '../model/names';
import { isMapping, type KubeObject, type ObjectRef } from '../model/objects';
import { MINUTE, SECOND } from '../util/time';
import type { ReleaseId } from '../sources/helm/marks';
import type { Api } from '../kube/api';
import type { Ledger } from '../ledger/ledger';
import { patchOwnObject } from '../kube/own-object';

/** One DELETE may call the guard twice, and a failed uninstall is rerun: the note outlives its first use. */
const KEPT_AFTER_USE = 10 * MINUTE;
const WRITE_TIMEOUT = 0.8 * SECOND;

export interface Surrender {
  release: ReleaseId;
  object: ObjectRef;
  at: number;
}

/** The ConfigMap has one key per object UID. */
export function readSurrenders(configMap: KubeObject | undefined): Map<string, Surrender> {
  const surrenders = new Map<string, Surrender>();
  for (const [uid, text] of Object.entries(configMap?.data ?? {})) {
    const stored = parseJson(text);
    if (!isMapping(stored) || typeof stored.release !== 'string' || !isMapping(stored.object))
      continue;
    surrenders.set(uid, {
      release: stored.release,
      object: stored.object as unknown as ObjectRef,
      at: Date.parse(String(stored.at)) || 0,
    });
  }
  return surrenders;
}

export class SurrenderBook {
  constructor(
    private readonly api: Api,
    private readonly namespace: string,
  ) {}

  async note(
    uid: string,
    { release, object: { group, kind, namespace, name }, at }: Surrender,
  ): Promise<void> {
    await this.write({
      [uid]: JSON.stringify({
        v: 1,
        release,
        object: { group, kind, namespace, name },
        at: new Date(at).toISOString(),
      }),
    });
  }

  async forget(uids: string[]): Promise<void> {
    if (uids.length) await this.write(Object.fromEntries(uids.map((uid) => [uid, null])));
  }

  /** Forgets the objects that no release lists any more. */
  async sweep(ledger: Ledger, now: number): Promise<void> {
    const spent = [...ledger.surrenders].filter(
      ([, { object, at }]) =>
        now - at > KEPT_AFTER_USE && !ledger.records.objects.find(object).length,
    );
    await this.forget(spent.map(([uid]) => uid));
  }

  private async write(data: Record<string, string | null>): Promise<void> {
    await patchOwnObject(
      this.api,
      { driver: 'configmaps', namespace: this.namespace, name: SURRENDERS_NAME },
      { data },
      WRITE_TIMEOUT,
    );
  }
}
