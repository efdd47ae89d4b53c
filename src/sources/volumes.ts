/** Follows the cluster's volumes. No write rests on this alone: each names the version it saw. */
import type { Api } from '../kube/api';
import { ListWatch, versionOf } from '../kube/list-watch';
import { listPages } from '../kube/requests';
import { volumePath } from '../kube/volumes';
import { type Graced, gracedAmong, type Volume } from '../model/grace';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { MINUTE } from '../util/time';

/** Most of a volume's size is in its managed fields, and in what its driver has noted. */
function trimmed({ metadata, spec = {}, status }: Volume): Volume {
  const { claimRef, persistentVolumeReclaimPolicy, capacity, storageClassName, local } = spec;
  return {
    metadata: { ...metadata, managedFields: undefined },
    spec: { claimRef, persistentVolumeReclaimPolicy, capacity, storageClassName, local },
    status,
  };
}

export class Volumes {
  private byName = new Map<string | undefined, Volume>();
  private readonly watch: ListWatch<Volume>;

  constructor(
    private readonly api: Api,
    log: Log,
  ) {
    const onLost = (error: unknown, earlierFailures: number): void => {
      if (earlierFailures === 0) log.warn({ cause: messageOf(error) }, 'lost the watch on volumes');
    };
    this.watch = new ListWatch<Volume>(
      api,
      {
        path: volumePath(),
        query: {},
        load: () => this.load(),
        accept: ({ type, object }) => {
          if (type === 'DELETED') this.byName.delete(object.metadata.name);
          else this.byName.set(object.metadata.name, trimmed(object));
        },
      },
      { onLost, maxBackoff: MINUTE / 2 },
    );
  }

  run(stopping: AbortSignal): Promise<void> {
    return this.watch.run(stopping);
  }

  reload(): void {
    this.watch.reload();
  }

  named(name: string): Volume | undefined {
    return this.byName.get(name);
  }

  graced(): Graced[] {
    return gracedAmong(this.all());
  }

  hasAnyFor(namespace: string): boolean {
    return this.all().some(
      ({ spec, status }) => status?.phase === 'Bound' && spec?.claimRef?.namespace === namespace,
    );
  }

  hasFreeOne(storageClass: string): boolean {
    return this.all().some(
      ({ spec }) => !spec?.claimRef && (spec?.storageClassName ?? '') === storageClass,
    );
  }

  private all(): Volume[] {
    return [...this.byName.values()];
  }

  private async load(): Promise<bigint> {
    const byName = new Map<string | undefined, Volume>();
    let version = 0n;
    for await (const page of listPages<Volume>(this.api, volumePath())) {
      for (const volume of page.items) byName.set(volume.metadata.name, trimmed(volume));
      version = versionOf(page);
    }
    this.byName = byName;
    return version;
  }
}
