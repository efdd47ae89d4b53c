import type { Api } from '../kube/api';
import { Discovery, type ResourceType } from '../kube/discovery';
import type { Ledger } from '../ledger/ledger';
import { groupOfKind } from '../model/objects';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { sharedRuns } from '../util/parallel';
import { MINUTE, SECOND, sleep, withDeadline } from '../util/time';

/** Looking for a new kind in the ledger costs no request, so it can be done often. */
const CHECK_INTERVAL = 2 * SECOND;
/** A missing CRD may be installed, and any CRD replaced by one of another scope. */
const REFRESH_INTERVAL = 10 * MINUTE;
/** A kind is often listed a moment before its CRD is served, so it is asked for again soon. */
const RETRY_INTERVAL = 30 * SECOND;

/** Asks the API server about the kinds that the parties list, and tells the ledger their scopes. */
export class ServedTypes {
  private readonly types = new Map<string, ResourceType>();
  private readonly askedAt = new Map<string, number>();
  private readonly discoverAll = sharedRuns<void, Discovery>(() => Discovery.load(this.api));

  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly log: Log,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      const due = this.ledger.listedKinds().filter((kind) => this.isDue(kind));
      await this.tryToAsk(due, Date.now() + RETRY_INTERVAL);
      await sleep(CHECK_INTERVAL, stopping);
    }
  }

  /** Makes it ask about every kind again: a restore of etcd may have brought other CRDs back. */
  expire(): void {
    this.askedAt.clear();
  }

  /** For a verdict that cannot wait for the next check. */
  learnUnknown(deadline: number): Promise<void> {
    return this.tryToAsk(this.unknownAmong(this.ledger.listedKinds()), deadline);
  }

  async typesOf(kinds: string[], deadline: number): Promise<ResourceType[]> {
    const known = kinds.flatMap((kind) => this.types.get(kind) ?? []);
    const unknown = this.unknownAmong(kinds);
    if (unknown.length === 0) return known;
    const discovery = await this.ask(unknown, deadline);
    return [...known, ...discovery.typesOf(unknown)];
  }

  /** It asks afresh, because a kind that was installed a moment ago may already hold data. */
  async allTypes(deadline: number): Promise<ResourceType[]> {
    const discovery = await withDeadline(this.discoverAll(), deadline);
    this.learn(discovery);
    return discovery.allTypes();
  }

  private unknownAmong(kinds: string[]): string[] {
    return kinds.filter((kind) => !this.types.has(kind));
  }

  private isDue(kind: string): boolean {
    const age = Date.now() - (this.askedAt.get(kind) ?? 0);
    return age > (this.types.has(kind) ? REFRESH_INTERVAL : RETRY_INTERVAL);
  }

  /** After a failure a kind still counts as namespaced, which keeps more objects and loses none. */
  private async tryToAsk(kinds: string[], deadline: number): Promise<void> {
    if (kinds.length === 0) return;
    try {
      await this.ask(kinds, deadline);
    } catch (error) {
      this.log.warn({ cause: messageOf(error) }, 'could not ask which kinds are cluster-scoped');
    }
  }

  private async ask(kinds: string[], deadline: number): Promise<Discovery> {
    for (const kind of kinds) this.askedAt.set(kind, Date.now());
    const loading = Discovery.load(this.api, { groups: kinds.map(groupOfKind) });
    const discovery = await withDeadline(loading, deadline);
    this.learn(discovery);
    return discovery;
  }

  private learn({ types }: Discovery): void {
    for (const [kind, type] of types) {
      this.types.set(kind, type);
      this.ledger.scopes.learn(kind, type.namespaced);
    }
  }
}
