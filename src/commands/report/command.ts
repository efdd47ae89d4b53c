import { Command } from 'commander';
import {
  type DecisionFilter,
  listDecisions,
  matchesFilter,
  NoTrail,
  oldestFirst,
} from '../../audit/query';
import { listRuns, type Run } from '../../audit/runs/store';
import { parsePublicKey, readEvidence } from '../../audit/seals/evidence';
import { type Verification, verifyTrail } from '../../audit/seals/verify';
import type { StoredDecision } from '../../audit/stored-decision';
import { hasStatus } from '../../kube/api';
import { ignoring } from '../../kube/requests';
import { listVolumes } from '../../kube/volumes';
import { gracedAmong, isWaiting, ofClaimsIn, type Graced } from '../../model/grace';
import { writeTextFile } from '../../util/files';
import { plural } from '../../util/text';
import { scan, type ScanResult } from '../scan/scan';
import { openView } from '../shared/cluster-view';
import { since } from '../shared/options';
import { printAside, printLines, type Progress, withProgress } from '../shared/output';
import {
  openSession,
  type Session,
  type SessionOptions,
  withSessionOptions,
} from '../shared/session';
import { renderReport } from './page';

interface ReportOptions extends SessionOptions {
  out: string;
  since?: number;
}

/** An auditor's role reads the trail but no Secret, and still gets the rest of the report. */
async function scanIfAllowed(
  session: Session,
  namespace: string | undefined,
  progress: Progress,
): Promise<ScanResult> {
  try {
    const view = await openView(session, { allNamespaces: !namespace }, progress);
    return await scan(view, namespace, progress);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { findings: [], gaps: [`no scan was made: ${error.message}`] };
  }
}

interface Trail {
  decisions: StoredDecision[];
  verification?: Verification;
  gaps: string[];
}

async function readTrail({ api, guardNamespace }: Session, filter: DecisionFilter): Promise<Trail> {
  const evidence = await ignoring([403], readEvidence(api, guardNamespace));
  if (!evidence) return { ...(await listDecisions(api, guardNamespace, filter)), gaps: [] };
  const decisions = oldestFirst(evidence.decisions).filter((one) => matchesFilter(one, filter));
  const verification = verifyTrail(evidence, parsePublicKey(evidence.publicKey));
  return { decisions, verification, gaps: [] };
}

/** A cluster without the guard has no trail, and still has findings. */
async function readTrailIfAny(session: Session, filter: DecisionFilter): Promise<Trail> {
  try {
    return await readTrail(session, filter);
  } catch (error) {
    if (!(error instanceof NoTrail)) throw error;
    return { decisions: [], gaps: [error.message] };
  }
}

async function readRetained(
  { api }: Session,
  namespace: string | undefined,
): Promise<Graced[] | undefined> {
  const volumes = await ignoring([403], listVolumes(api));
  return volumes && ofClaimsIn(namespace, gracedAmong(volumes)).filter(isWaiting);
}

/** A user who may not read the runs still gets the rest. */
async function readRunsIfAllowed({
  api,
  guardNamespace,
}: Session): Promise<{ runs: Run[] | undefined; gaps: string[] }> {
  try {
    const { runs, unreadable } = await listRuns(api, guardNamespace);
    if (unreadable === 0) return { runs, gaps: [] };
    const cause = `${plural(unreadable, 'run')} of the guard could not be read`;
    return { runs, gaps: [`${cause}, so some guarded time may be shown as not running`] };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { runs: undefined, gaps: [`you may not read when the guard ran: ${error.message}`] };
  }
}

async function runReport(options: ReportOptions): Promise<void> {
  const session = await openSession(options);
  const namespace = options.allNamespaces ? undefined : options.namespace;
  const scope = { namespace, since: options.since };
  // A scan can take minutes. Measured against its end, a running replica would seem silent.
  const now = Date.now();
  const [record, trail, scanned, retained] = await withProgress((progress) =>
    Promise.all([
      readRunsIfAllowed(session),
      readTrailIfAny(session, scope),
      scanIfAllowed(session, namespace, progress),
      readRetained(session, namespace),
    ]),
  );
  const { decisions, verification } = trail;
  const { findings } = scanned;
  const { runs } = record;
  const gaps = [...trail.gaps, ...record.gaps, ...scanned.gaps];
  const { context } = session;
  const page = renderReport({
    decisions,
    verification,
    retained,
    findings,
    runs,
    gaps,
    context,
    ...scope,
    now,
  });
  await writeTextFile(options.out, page);

  for (const gap of gaps) printAside(gap);
  const counts = [plural(decisions.length, 'stored decision'), plural(findings.length, 'finding')];
  printLines([`Wrote ${options.out}: ${counts.join(', ')}.`]);
}

export function reportCommand(): Command {
  return withSessionOptions(new Command('report'), 'one namespace (default: all)')
    .description('write the decisions, the findings and when the guard ran as one HTML page')
    .requiredOption('--out <file>', 'the page to write')
    .option('-A, --all-namespaces', 'every namespace, which is the default here')
    .option('--since <when>', 'a duration such as 7d, a date, or an RFC 3339 time', since)
    .action(runReport);
}
