/** Reads stored decisions back. */
import { UserError } from '../util/errors';
import { namespaceOf, qualifiedKind } from '../model/objects';
import { backoff, sleep } from '../util/time';
import { type Api, hasStatus } from '../kube/api';
import { listPages } from '../kube/requests';
import { type DecisionRecord, decisionsPath, type StoredDecision } from './stored-decision';

export interface DecisionFilter {
  id?: string;
  namespace?: string;
  since?: number;
  /** `name` or `namespace/name`. */
  release?: string;
  user?: string;
  verdict?: string;
  rule?: string;
  object?: { kind?: string; name: string };
}

/** The releases that a decision names. */
function partiesOf({ owner, actor, holders }: DecisionRecord): string[] {
  return [owner, actor, ...holders].filter((party) => typeof party === 'string');
}

function matchesExactFields(decision: DecisionRecord, filter: DecisionFilter): boolean {
  const fields = ['id', 'user', 'verdict', 'rule'] as const;
  return fields.every((field) => !filter[field] || decision[field] === filter[field]);
}

function matchesNamespace(decision: DecisionRecord, { namespace }: DecisionFilter): boolean {
  if (!namespace) return true;
  const tenant = namespaceOf(decision.object);
  if (tenant) return tenant === namespace;
  // A cluster-scoped object concerns the namespaces of the releases that contest it.
  return partiesOf(decision).some((party) => party.startsWith(`${namespace}/`));
}

function matchesSince(decision: DecisionRecord, { since }: DecisionFilter): boolean {
  return !since || Date.parse(decision.lastSeen) >= since;
}

function matchesRelease(decision: DecisionRecord, { release }: DecisionFilter): boolean {
  if (!release) return true;
  return partiesOf(decision).some(
    (party) => party === release || party.endsWith(`/${release}`) || party.endsWith(`:${release}`),
  );
}

function matchesObject(decision: DecisionRecord, { object }: DecisionFilter): boolean {
  if (!object) return true;
  if (decision.object.name !== object.name) return false;
  if (!object.kind) return true;
  const wantedKind = object.kind.toLowerCase();
  const spellings = [decision.object.kind, qualifiedKind(decision.object)];
  return spellings.some((kind) => kind.toLowerCase() === wantedKind);
}

export function matchesFilter(decision: DecisionRecord, filter: DecisionFilter): boolean {
  return (
    matchesExactFields(decision, filter) &&
    matchesNamespace(decision, filter) &&
    matchesSince(decision, filter) &&
    matchesRelease(decision, filter) &&
    matchesObject(decision, filter)
  );
}

export class NoTrail extends UserError {}

/** Oldest first, and the version to follow on from. */
export async function listDecisions(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  onProgress?: (read: number) => void,
): Promise<{ records: DecisionRecord[]; version: string }> {
  const records: DecisionRecord[] = [];
  let version = '';
  let read = 0;
  try {
    const query = { fieldSelector: filter.id && `metadata.name=${filter.id}` };
    for await (const page of listPages<StoredDecision>(api, decisionsPath(guardNamespace), 500, {
      query,
    })) {
      records.push(
        ...page.items.map((item) => item.spec).filter((record) => matchesFilter(record, filter)),
      );
      version = page.metadata.resourceVersion;
      onProgress?.((read += page.items.length));
    }
  } catch (error) {
    throw hasStatus(error, 404)
      ? new NoTrail('this cluster has no audit trail: release-guard has never been installed in it')
      : error;
  }
  return {
    records: records.sort((left, right) => left.lastSeen.localeCompare(right.lastSeen)),
    version,
  };
}

/** Remembers how far the trail has been read, so that a new connection repeats nothing. */
class Follower {
  private readonly shownCounts = new Map<string, number>();
  private version: string | undefined;

  constructor(
    private readonly api: Api,
    private readonly guardNamespace: string,
    private readonly filter: DecisionFilter,
  ) {}

  async list(): Promise<DecisionRecord[]> {
    const listed = await listDecisions(this.api, this.guardNamespace, this.filter);
    this.version = listed.version;
    return this.takeNews(listed.records);
  }

  /** Follows the trail for the life of one connection. */
  async *watch(stopping: AbortSignal): AsyncGenerator<DecisionRecord[]> {
    if (this.version === undefined) yield await this.list();
    const events = this.api.watch<StoredDecision>(
      decisionsPath(this.guardNamespace),
      { resourceVersion: this.version },
      stopping,
    );
    for await (const { type, object } of events) {
      this.version = object.metadata.resourceVersion;
      if (type === 'DELETED') this.shownCounts.delete(object.spec.id);
      else if (type !== 'BOOKMARK' && matchesFilter(object.spec, this.filter))
        yield this.takeNews([object.spec]);
    }
  }

  /** Makes the next watch begin with a list. */
  forgetVersion(): void {
    this.version = undefined;
  }

  private takeNews(decisions: DecisionRecord[]): DecisionRecord[] {
    const news: DecisionRecord[] = [];
    for (const decision of decisions) {
      if (this.shownCounts.get(decision.id) === decision.count) continue;
      this.shownCounts.set(decision.id, decision.count);
      news.push(decision);
    }
    return news;
  }
}

/** The decisions so far, and then each new one or repeat, across lost connections. */
export async function* followDecisions(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  stopping: AbortSignal,
): AsyncGenerator<DecisionRecord[]> {
  const follower = new Follower(api, guardNamespace, filter);
  yield await follower.list();
  let failures = 0;
  while (!stopping.aborted) {
    try {
      yield* follower.watch(stopping);
      failures = 0;
    } catch (error) {
      // An API server that is starting refuses for a moment before it knows the roles.
      if (hasStatus(error, 401, 403) && failures > 5) throw error;
      if (hasStatus(error, 410)) follower.forgetVersion();
      await sleep(backoff(failures++), stopping);
    }
  }
}
