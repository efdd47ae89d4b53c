import { writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import { listDecisions, NoTrail } from '../../audit/query';
import { messageOf, UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { hasStatus } from '../../kube/api';
import { renderReport } from '../../inspect/report/page';
import { scan, type ScanResult } from '../../inspect/scan';
import { viewCluster } from '../../inspect/cluster-view';
import { since } from '../options';
import { printLines, printNote } from '../output';
import { type Progress, withProgress } from '../progress';
import { openSession, type Session, type SessionOptions, withSessionOptions } from '../session';

/** An auditor's role reads the trail but no Secret, and still gets the rest of the report. */
async function scanIfAllowed(
  session: Session,
  namespace: string | undefined,
  progress: Progress,
): Promise<ScanResult> {
  try {
    const { ledger, discovery } = await viewCluster(
      session,
      { allNamespaces: !namespace },
      progress,
    );
    return await scan(session.api, ledger, discovery, namespace, progress);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { findings: [], gaps: [`no scan was made: ${error.message}`] };
  }
}

async function report(options: SessionOptions & { out: string; since?: number }): Promise<void> {
  const session = await openSession(options);
  const namespace = options.allNamespaces ? undefined : options.namespace;
  const gaps: string[] = [];
  const [{ records }, scanned] = await withProgress((progress) =>
    Promise.all([
      listDecisions(session.api, session.guardNamespace, { namespace, since: options.since }).catch(
        (error: unknown) => {
          if (!(error instanceof NoTrail)) throw error;
          gaps.push(error.message);
          return { records: [] };
        },
      ),
      scanIfAllowed(session, namespace, progress),
    ]),
  );
  gaps.push(...scanned.gaps);
  const page = renderReport({
    records,
    findings: scanned.findings,
    gaps,
    context: session.context,
    namespace,
    since: options.since,
    now: Date.now(),
  });
  await writeFile(options.out, page).catch((error: unknown) =>
    Promise.reject(new UserError(`cannot write ${options.out}: ${messageOf(error)}`)),
  );
  for (const gap of gaps) printNote(`Note: ${gap}.`);
  printLines([
    `Wrote ${options.out}: ${plural(records.length, 'record')}, ${plural(scanned.findings.length, 'finding')}.`,
  ]);
}

export function reportCommand(): Command {
  return withSessionOptions(new Command('report'), 'one namespace (default: all)')
    .description('write the decisions and the findings as one self-contained HTML page')
    .requiredOption('--out <file>', 'the page to write')
    .option('-A, --all-namespaces', 'every namespace, which is the default here')
    .option('--since <when>', 'a duration such as 7d, a date, or an RFC 3339 time', since)
    .action(report);
}
