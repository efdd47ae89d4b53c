import { Command } from 'commander';
import { UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { scan } from '../../inspect/scan';
import { POLICY_HELP, viewCluster } from '../../inspect/cluster-view';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printLines,
  printNote,
  Table,
} from '../output';
import { withProgress } from '../progress';
import { openSession, type SessionOptions, withSessionOptions } from '../session';

async function runScan(
  options: SessionOptions & { policy?: string; output: Format },
): Promise<void> {
  const session = await openSession(options);
  const namespace = options.allNamespaces ? undefined : session.namespace;
  const { findings, gaps } = await withProgress(async (progress) => {
    const { ledger, discovery } = await viewCluster(session, options, progress);
    return scan(session.api, ledger, discovery, namespace, progress);
  });
  if (options.output === 'json') printJson(findings);
  else
    printLines(
      new Table().lines(
        findings.flatMap(({ type, message, fix }) => [
          [type, message],
          [' ', `fix: ${fix}`],
        ]),
      ),
    );
  printNote(
    `${plural(findings.length, 'finding')} in ${namespace ? `namespace ${namespace}; -A scans all` : 'the cluster'}.`,
  );
  if (gaps.length) throw new UserError(`the scan is incomplete: ${gaps.join('; ')}`);
  if (findings.length) process.exitCode = EXIT_FINDINGS;
}

export function scanCommand(): Command {
  return withSessionOptions(new Command('scan'))
    .description('find ownership trouble before it does harm; needs no installed guard')
    .option('-A, --all-namespaces', 'every namespace')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runScan);
}
