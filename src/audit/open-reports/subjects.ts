/** What the two reports are about: the recent decisions, and the findings. */
import type { Api } from '../../kube/api';
import { getIfExists } from '../../kube/requests';
import type { Finding } from '../../model/finding';
import { DECISIONS_REPORT, FINDINGS_REPORT } from '../../model/names';
import { namespaceOf } from '../../model/objects';
import { namespaceOfRelease } from '../../model/party';
import { groupBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';
import { DAY, SECOND } from '../../util/time';
import { listRetained, mostWantedFirst, type Retained } from '../retention';
import type { Readings } from '../sinks/metrics';
import { type DecisionResource, decisionsPath } from '../stored-decision';
import type { Subject } from './publisher';
import { digestOf, type Draft, type Drafts, MAX_RESULTS, type Result } from './report';
import { findingId, resultOfDecision, resultOfFinding } from './results';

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

/** The watches normally hear something every 10 s. */
const LONGEST_SILENCE = 30 * SECOND;
/** In milliseconds. Looking for findings walks the whole ledger. */
const REST_PER_RELEASE = 50;

export type FindingReader = () => Finding[] | Promise<Finding[]>;

/** A finding with no object is about one Helm release. */
function homeOf({ object, releases: [release = ''] }: Finding): string {
  return object ? namespaceOf(object) : namespaceOfRelease(release);
}

/**
 * One order on every replica, whatever order each read the records in. Contested objects come last,
 * since they can be thousands and must not crowd out a broken release.
 */
function inOrder(findings: Finding[]): Finding[] {
  const keyed = findings.map((finding) => {
    const rank = finding.type === 'contested' ? 1 : 0;
    return { finding, key: `${rank} ${findingId(finding)}` };
  });
  keyed.sort((left, right) => (left.key < right.key ? -1 : 1));
  return keyed.map(({ finding }) => finding);
}

function draftOfFindings(findings: Finding[]): Draft {
  const shown = inOrder(findings).slice(0, MAX_RESULTS);
  const omitted = findings.length - shown.length;
  return {
    digest: digestOf([shown, omitted]),
    omitted,
    results: () => Promise.resolve(shown.map((one) => resultOfFinding(one, Date.now()))),
  };
}

/** The findings that the ledger gives by itself. Every replica has the same ledger. */
export class FindingSubject implements Subject {
  readonly name = FINDINGS_REPORT;
  private drafted = '';

  constructor(
    private readonly findings: FindingReader,
    private readonly readings: Pick<Readings, 'releases' | 'ledgerSilence'>,
  ) {}

  async hasChanged(): Promise<boolean> {
    return digestOf(await this.findings()) !== this.drafted;
  }

  async drafts(): Promise<Drafts | undefined> {
    // A replica that has lost its watch would undo what the others have published since.
    if (this.readings.ledgerSilence() > LONGEST_SILENCE) return undefined;
    const findings = await this.findings();
    this.drafted = digestOf(findings);
    const groups = [...groupBy(findings, homeOf)];
    return new Map(groups.map(([namespace, all]) => [namespace, draftOfFindings(all)]));
  }

  rest(): number {
    return this.readings.releases() * REST_PER_RELEASE;
  }
}
