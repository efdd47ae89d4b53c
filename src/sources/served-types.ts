import type { Api } from '../kube/api';
import { Discovery, type ResourceType } from '../kube/discovery';
import type { Ledger } from '../ledger/ledger';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { MINUTE, SECOND, sleep } from '../util/time';

/** Looking for a new kind in the ledger costs no request, so it can be done often. */
const CHECK_INTERVAL = 2 * SECOND;
/** A missing CRD may be installed, and any CRD replaced by one of another scope. */
const REFRESH_INTERVAL = 10 * MINUTE;
/** A kind is often listed a moment before its CRD is served, so it is asked for again soon. */
const RETRY_INTERVAL = 30 * SECOND;

function groupOfKind(kind: string): string {
  return kind.split('.').slice(1).join('.');
}

/** Asks the API server about the kinds that the parties list, and tells the ledger their scopes. */
export class ServedTypes {
  private readonly types = new Map<string, ResourceType>();
  private readonly askedAt = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly log: Log,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      await this.ask(this.ledger.listedKinds().filter((kind) => this.isDue(kind)));
      await sleep(CHECK_INTERVAL, stopping);
    }
  }

  /** For a verdict that cannot wait for the next check. */
  learnUnknown(timeout: number): Promise<void> {
    const unknown = this.ledger.listedKinds().filter((kind) => !this.types.has(kind));
    return this.ask(unknown, timeout);
  }

  private isDue(kind: string): boolean {
    const age = Date.now() - (this.askedAt.get(kind) ?? 0);
    return age > (this.types.has(kind) ? REFRESH_INTERVAL : RETRY_INTERVAL);
  }

  /** After a failure a kind still counts as namespaced, which keeps more objects and loses none. */
  private async ask(kinds: string[], timeout?: number): Promise<void> {
    if (kinds.length === 0) return;
    for (const kind of kinds) this.askedAt.set(kind, Date.now());
    try {
      const groups = kinds.map(groupOfKind);
      const discovery = await Discovery.load(this.api, { groups, timeout });
      for (const [kind, type] of discovery.types) {
        this.types.set(kind, type);
        this.ledger.scopes.learn(kind, type.namespaced);
      }
    } catch (error) {
      this.log.warn({ cause: messageOf(error) }, 'could not ask which kinds are cluster-scoped');
    }
  }
}
