import { writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import { type DecisionFilter, listDecisions, NoTrail } from '../../audit/query';
import { listRuns, type Run } from '../../audit/runs/store';
import type { StoredDecision } from '../../audit/stored-decision';
import { hasStatus } from '../../kube/api';
import { messageOf, UserError } from '../../util/errors';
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

/** A cluster without the guard has no trail, and still has findings. */
async function readTrailIfAny(
  { api, guardNamespace }: Session,
  filter: DecisionFilter,
): Promise<{ decisions: StoredDecision[]; gaps: string[] }> {
  try {
    const { decisions } = await listDecisions(api, guardNamespace, filter);
    return { decisions, gaps: [] };
  } catch (error) {
    if (!(error instanceof NoTrail)) throw error;
    return { decisions: [], gaps: [error.message] };
  }
}

/** A role from before the record of runs may not read it, and still gets the rest. */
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

async function writePage(path: string, page: string): Promise<void> {
  try {
    await writeFile(path, page);
  } catch (error) {
    throw new UserError(`cannot write ${path}: ${messageOf(error)}`);
  }
}

async function runReport(options: ReportOptions): Promise<void> {
  const session = await openSession(options);
  const namespace = options.allNamespaces ? undefined : options.namespace;
  const scope = { namespace, since: options.since };
  // A scan can take minutes. Measured against its end, a running replica would seem silent.
  const now = Date.now();
  const [record, trail, scanned] = await withProgress((progress) =>
    Promise.all([
      readRunsIfAllowed(session),
      readTrailIfAny(session, scope),
      scanIfAllowed(session, namespace, progress),
    ]),
  );
  const { decisions } = trail;
  const { findings } = scanned;
  const { runs } = record;
  const gaps = [...trail.gaps, ...record.gaps, ...scanned.gaps];
  const { context } = session;
  const page = renderReport({ decisions, findings, runs, gaps, context, ...scope, now });
  await writePage(options.out, page);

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
