/** Reads stored decisions back. */
import { type Api, hasStatus, type WatchEvent } from '../kube/api';
import { type Follower, ListWatch } from '../kube/list-watch';
import { listPages } from '../kube/requests';
import { namespaceOf, qualifiedKind } from '../model/objects';
import { UserError } from '../util/errors';
import { SECOND, sleep } from '../util/time';
import {
  decisionsPath,
  partiesOf,
  type DecisionResource,
  type StoredDecision,
} from './stored-decision';

/** A replica gathers decisions for a second before it writes them. The rest is for the writes. */
const STORING_TIME = 5 * SECOND;

export interface DecisionFilter {
  id?: string;
  namespace?: string;
  /** The span includes `since` and leaves out `until`, so that adjoining spans do not overlap. */
  since?: number;
  until?: number;
  /** `name` or `namespace/name`. */
  release?: string;
  user?: string;
  verdict?: string;
  rule?: string;
  object?: { kind?: string; name: string };
}

function matchesExactFields(decision: StoredDecision, filter: DecisionFilter): boolean {
  const fields = ['id', 'user', 'verdict', 'rule'] as const;
  return fields.every((field) => !filter[field] || decision[field] === filter[field]);
}

function matchesNamespace(decision: StoredDecision, { namespace }: DecisionFilter): boolean {
  if (!namespace) return true;
  const tenant = namespaceOf(decision.object);
  if (tenant) return tenant === namespace;
  // A cluster-scoped object concerns the namespaces of the releases that contest it.
  return partiesOf(decision).some((party) => party.startsWith(`${namespace}/`));
}

/**
 * A stored decision folds a day's repeats, and keeps the times of only the first and the latest
 * ones. The others lie somewhere between, so it also matches a span that one of those could be in.
 */
function matchesSpan(decision: StoredDecision, filter: DecisionFilter): boolean {
  const { since = -Infinity, until = Infinity } = filter;
  if (filter.since === undefined && filter.until === undefined) return true;
  const first = Date.parse(decision.firstSeen);
  const last = Date.parse(decision.lastSeen);
  if (last < since) return false;
  const recent = decision.recent.map(({ time }) => Date.parse(time));
  if ([first, ...recent, last].some((time) => time >= since && time < until)) return true;
  const hasForgottenTimes = decision.count > recent.length + 1;
  const oldestRecent = recent[0] ?? last;
  return hasForgottenTimes && first < until && oldestRecent >= since;
}

function matchesRelease(decision: StoredDecision, { release }: DecisionFilter): boolean {
  if (!release) return true;
  return partiesOf(decision).some(
    (party) => party === release || party.endsWith(`/${release}`) || party.endsWith(`:${release}`),
  );
}

function matchesObject(decision: StoredDecision, { object }: DecisionFilter): boolean {
  if (!object) return true;
  if (decision.object.name !== object.name) return false;
  if (!object.kind) return true;
  const wantedKind = object.kind.toLowerCase();
  const spellings = [decision.object.kind, qualifiedKind(decision.object)];
  return spellings.some((kind) => kind.toLowerCase() === wantedKind);
}

export function matchesFilter(decision: StoredDecision, filter: DecisionFilter): boolean {
  return (
    matchesExactFields(decision, filter) &&
    matchesNamespace(decision, filter) &&
    matchesSpan(decision, filter) &&
    matchesRelease(decision, filter) &&
    matchesObject(decision, filter)
  );
}

/** The guard answers first and stores later, so a list made at once would miss the latest. */
export async function waitForStoring({ until = Infinity }: DecisionFilter): Promise<void> {
  const now = Date.now();
  const remaining = Math.min(until, now) + STORING_TIME - now;
  if (remaining > 0) await sleep(remaining);
}

export class NoTrail extends UserError {}

/** Returns the matching resources, and the version from which to watch for more. */
export async function listResources(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  onProgress?: (read: number) => void,
): Promise<{ resources: DecisionResource[]; version: string }> {
  const resources: DecisionResource[] = [];
  let version = '';
  let read = 0;
  const path = decisionsPath(guardNamespace);
  const query = { fieldSelector: filter.id && `metadata.name=${filter.id}` };
  try {
    for await (const page of listPages<DecisionResource>(api, path, { query })) {
      // These take more memory than the decision itself.
      for (const { metadata } of page.items) delete metadata.managedFields;
      resources.push(...page.items.filter(({ spec }) => matchesFilter(spec, filter)));
      version = page.metadata.resourceVersion;
      read += page.items.length;
      onProgress?.(read);
    }
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    throw new NoTrail(
      'this cluster has no audit trail: release-guard has never been installed in it',
    );
  }
  return { resources, version };
}

export function oldestFirst(resources: DecisionResource[]): StoredDecision[] {
  const decisions = resources.map(({ spec }) => spec);
  return decisions.sort((left, right) => left.lastSeen.localeCompare(right.lastSeen));
}

/** As `listResources`, but only the decisions, oldest first. */
export async function listDecisions(
  ...question: Parameters<typeof listResources>
): Promise<{ decisions: StoredDecision[]; version: string }> {
  const { resources, version } = await listResources(...question);
  return { decisions: oldestFirst(resources), version };
}

/** An API server that is starting refuses for a moment, before it knows the roles. */
const REFUSALS_TO_BEAR = 5;

type Show = (decisions: StoredDecision[]) => void;

/** Remembers what it has shown, so that a new list repeats nothing. */
class DecisionFollower implements Follower<DecisionResource> {
  readonly path: string;
  readonly query = {};
  hasListed = false;
  private readonly shownCounts = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly guardNamespace: string,
    private readonly filter: DecisionFilter,
    private readonly show: Show,
  ) {
    this.path = decisionsPath(guardNamespace);
  }

  async load(): Promise<bigint> {
    const { decisions, version } = await listDecisions(this.api, this.guardNamespace, this.filter);
    this.hasListed = true;
    this.showNews(decisions);
    return BigInt(version);
  }

  accept({ type, object }: WatchEvent<DecisionResource>): void {
    if (type === 'DELETED') this.shownCounts.delete(object.spec.id);
    else if (matchesFilter(object.spec, this.filter)) this.showNews([object.spec]);
  }

  private showNews(decisions: StoredDecision[]): void {
    const news = decisions.filter(({ id, count }) => this.shownCounts.get(id) !== count);
    for (const { id, count } of news) this.shownCounts.set(id, count);
    this.show(news);
  }
}

/** Shows the decisions so far, and then each new one or repeat, across lost connections. */
export function followDecisions(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  show: Show,
  stopping: AbortSignal,
): Promise<void> {
  const follower = new DecisionFollower(api, guardNamespace, filter, show);
  const watch = new ListWatch(api, follower, {
    onLost(error, earlierFailures) {
      const isRefusedForGood = hasStatus(error, 401, 403) && earlierFailures > REFUSALS_TO_BEAR;
      if (!follower.hasListed || isRefusedForGood) throw error;
    },
  });
  return watch.run(stopping);
}
