import type { Api } from '../../kube/api';
import { getIfExists } from '../../kube/requests';
import { DECISIONS_REPORT } from '../../model/names';
import { groupBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';
import { DAY } from '../../util/time';
import { listRetained, mostWantedFirst, type Retained } from '../retention';
import { type DecisionResource, decisionsPath } from '../stored-decision';
import type { Subject } from './publisher';
import { digestOf, type Draft, type Drafts, MAX_RESULTS, type Result } from './report';
import { resultOfDecision } from './results';

const SHOWN_FOR = 7 * DAY;
const PARALLEL_READS = 4;
// In milliseconds. On average, a replica lists at most 200 decisions a second, and reads 10.
const REST_PER_LISTED = 5;
const REST_PER_READ = 100;

/**
 * The recent decisions. They are read back from the store, which every replica shares, so that a
 * report also holds what other replicas decided, and outlives a restart.
 */
export class DecisionSubject implements Subject {
  readonly name = DECISIONS_REPORT;
  private isChanged = false;
  private restOwed = 0;

  constructor(
    private readonly api: Api,
    private readonly guardNamespace: string,
  ) {}

  /** For when this replica has stored or removed a decision. */
  noteChange(): void {
    this.isChanged = true;
  }

  hasChanged(): boolean {
    return this.isChanged;
  }

  async drafts(): Promise<Drafts> {
    this.isChanged = false;
    const stored = await listRetained(this.api, this.guardNamespace);
    this.restOwed += stored.length * REST_PER_LISTED;
    const recent = stored.filter(({ lastSeen }) => Date.now() - lastSeen <= SHOWN_FOR);
    const byNamespace = groupBy(recent.sort(mostWantedFirst), ({ namespace }) => namespace);
    return new Map([...byNamespace].map(([namespace, all]) => [namespace, this.draftOf(all)]));
  }

  rest(): number {
    const rest = this.restOwed;
    this.restOwed = 0;
    return rest;
  }

  private draftOf(decisions: Retained[]): Draft {
    const shown = decisions.slice(0, MAX_RESULTS);
    const omitted = decisions.length - shown.length;
    const versions = shown.map(({ name, resourceVersion }) => [name, resourceVersion]);
    return { digest: digestOf([versions, omitted]), omitted, results: () => this.read(shown) };
  }

  private async read(decisions: Retained[]): Promise<Result[]> {
    this.restOwed += decisions.length * REST_PER_READ;
    const resources = await mapParallel(decisions, PARALLEL_READS, ({ name }) =>
      getIfExists<DecisionResource>(this.api, decisionsPath(this.guardNamespace, name)),
    );
    return resources.flatMap((resource) => (resource ? [resultOfDecision(resource.spec)] : []));
  }
}
