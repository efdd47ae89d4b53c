/**
 * Keeps one GitOps tool's parties fresh. A cluster may lack the tool's CRD, gain it or lose it, and
 * the guard may lack the right to read it. The tool's marks alone then speak for its parties.
 */
import { type Api, hasStatus } from '../../kube/api';
import { Discovery, type ResourceType } from '../../kube/discovery';
import { ListWatch, versionOf } from '../../kube/list-watch';
import { getIfExists, listAll, listPages, pathOf } from '../../kube/requests';
import type { Ledger } from '../../ledger/ledger';
import { type KubeObject, qualifiedKind } from '../../model/objects';
import type { Party } from '../../model/party';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { sharedRuns } from '../../util/parallel';
import { SECOND, sleep, withDeadline } from '../../util/time';
import type { GitOpsParties } from './parties';
import { PARTY_PAGES, resourceNameOf } from './tool';

const LOOK_INTERVAL = 5 * SECOND;
/** Up to this many, listing every party's metadata takes a few milliseconds. */
const MAX_PARTIES_TO_LIST = 200;

export class GitOpsFeed {
  private following: { type: ResourceType; watch: ListWatch } | undefined;
  /** The last look showed that the tool is not installed, or that the guard may not read it. */
  private isOutOfReach = false;
  private lastCause: string | undefined;
  private readonly newestVersion = sharedRuns((type: ResourceType) => this.listNewest(type));

  constructor(
    private readonly api: Api,
    private readonly parties: GitOpsParties,
    private readonly ledger: Ledger,
    private readonly log: Log,
    /** Whether a list may come from the API server's cache. */
    private readonly mayLag = (): boolean => true,
  ) {}

  /** Resolves after the first attempt, whatever came of it: Helm's users must not wait for this. */
  start(stopping: AbortSignal): Promise<void> {
    return new Promise((attempted) => void this.run(stopping, attempted));
  }

  reload(): void {
    this.following?.watch.reload();
  }

  /**
   * Whether the ledger has what these parties wrote before the call. While the tool has few
   * parties, that goes for all of them. The guard writes nothing here, so it reads the versions
   * that it must reach.
   */
  async catchUp(involved: Party[], deadline: number): Promise<boolean> {
    // After any other failure, the tool may have parties of which the ledger knows nothing.
    if (!this.following) return this.isOutOfReach;
    const { type, watch } = this.following;
    try {
      const asking =
        this.parties.count <= MAX_PARTIES_TO_LIST
          ? this.newestVersion(type)
          : this.newestAmong(type, involved);
      const version = await withDeadline(asking, deadline);
      await watch.reach(version, AbortSignal.timeout(Math.max(0, deadline - Date.now())));
      return watch.hasReached(version);
    } catch (error) {
      this.report(error);
      return hasStatus(error, 403, 404);
    }
  }

  private async listNewest(type: ResourceType): Promise<bigint> {
    const all = await listAll(this.api, pathOf(type), { metadataOnly: 'list' });
    return all.map(versionOf).reduce((newest, one) => (one > newest ? one : newest), 0n);
  }

  private async newestAmong(type: ResourceType, all: Party[]): Promise<bigint> {
    let newest = 0n;
    for (const party of all.filter(({ tool }) => tool === this.parties.tool)) {
      const path = pathOf(type, party.storage.namespace, resourceNameOf(party));
      const resource = await getIfExists(this.api, path, { metadataOnly: 'object' });
      if (resource && versionOf(resource) > newest) newest = versionOf(resource);
    }
    return newest;
  }

  private async run(stopping: AbortSignal, attempted: () => void): Promise<void> {
    const { tool } = this.parties;
    while (!stopping.aborted) {
      try {
        const discovery = await Discovery.load(this.api, { groups: [tool.group] });
        const [type] = discovery.typesOf([qualifiedKind(tool)]);
        if (type) await this.follow(type, stopping, attempted);
        this.isOutOfReach = !type;
      } catch (error) {
        this.report(error);
        this.isOutOfReach = hasStatus(error, 403, 404);
      }
      this.following = undefined;
      this.ledger.toolsInSight.delete(tool);
      this.parties.keepOnly(new Set());
      attempted();
      await sleep(LOOK_INTERVAL, stopping);
    }
  }

  /** Goes on until that version of the CRD, or the right to read it, is gone. */
  private follow(type: ResourceType, stopping: AbortSignal, attempted: () => void): Promise<void> {
    const path = pathOf(type);
    const watch = new ListWatch(
      this.api,
      {
        path,
        query: {},
        load: () => this.load(path).finally(attempted),
        accept: ({ type: change, object }) =>
          change === 'DELETED' ? this.parties.remove(object) : void this.put(object),
      },
      {
        onLost: (error, earlierFailures) => {
          // An API server that is starting says both for a moment, and the parties are still there.
          const hasPersisted = earlierFailures > 5 || this.parties.count === 0;
          if (hasStatus(error, 403, 404) && hasPersisted) throw error;
          this.report(error);
        },
      },
    );
    this.following = { type, watch };
    return watch.run(stopping);
  }

  private async load(path: string): Promise<bigint> {
    const { tool } = this.parties;
    const startedAt = Date.now();
    const seen = new Set<string>();
    const version = await this.list(path, (resource) => seen.add(this.put(resource).id));
    this.parties.keepOnly(seen);
    this.ledger.toolsInSight.add(tool);
    this.lastCause = undefined;
    const milliseconds = Date.now() - startedAt;
    this.log.info({ tool: tool.id, parties: seen.size, milliseconds }, 'loaded the GitOps parties');
    return BigInt(version);
  }

  /** Returns the resource version of the list. */
  private async list(path: string, take: (resource: KubeObject) => void): Promise<string> {
    if (this.mayLag()) return this.api.listCached(path, {}, (one) => Promise.resolve(take(one)));
    let version = '0';
    for await (const page of listPages(this.api, path, PARTY_PAGES)) {
      for (const resource of page.items) take(resource);
      version = page.metadata.resourceVersion;
    }
    return version;
  }

  private put(resource: KubeObject): Party {
    const { party, problem } = this.parties.put(resource);
    if (!problem) return party;
    const fields = { party: party.name, problem: problem.message, code: problem.code };
    this.log.warn(fields, 'skipped an unreadable GitOps status');
    return party;
  }

  /** A withheld right lasts, so it is told once. */
  private report(error: unknown): void {
    const cause = messageOf(error);
    if (cause === this.lastCause) return;
    this.lastCause = cause;
    this.log.warn({ tool: this.parties.tool.id, cause }, 'cannot follow the GitOps parties');
  }
}
