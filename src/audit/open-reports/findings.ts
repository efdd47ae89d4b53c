import type { Finding } from '../../model/finding';
import { FINDINGS_REPORT } from '../../model/names';
import { namespaceOf } from '../../model/objects';
import { namespaceOfRelease } from '../../model/party';
import { groupBy } from '../../util/groups';
import { SECOND } from '../../util/time';
import type { Readings } from '../sinks/metrics';
import type { Subject } from './publisher';
import { digestOf, type Draft, type Drafts, MAX_RESULTS } from './report';
import { findingId, resultOfFinding } from './results';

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

function draftOf(findings: Finding[]): Draft {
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
    return new Map(groups.map(([namespace, all]) => [namespace, draftOf(all)]));
  }

  rest(): number {
    return this.readings.releases() * REST_PER_RELEASE;
  }
}
