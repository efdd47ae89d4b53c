import { type Api, hasStatus, type WatchEvent } from '../kube/api';
import { type Follower, ListWatch } from '../kube/list-watch';
import { type DecisionFilter, listDecisions, matchesFilter } from './query';
import { type DecisionResource, decisionsPath, type StoredDecision } from './stored-decision';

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
