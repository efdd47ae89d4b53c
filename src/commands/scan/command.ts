import { Command } from 'commander';
import type { Finding } from '../../model/finding';
import { UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { openView, POLICY_HELP } from '../shared/cluster-view';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printNote,
  printTable,
  withProgress,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { scan } from './scan';

interface ScanOptions extends SessionOptions {
  policy?: string;
  output: Format;
}

function rowsOf({ type, message, fix }: Finding): string[][] {
  return [
    [type, message],
    [' ', `fix: ${fix}`],
  ];
}

async function runScan(options: ScanOptions): Promise<void> {
  const session = await openSession(options);
  const namespace = options.allNamespaces ? undefined : session.namespace;
  const { findings, gaps } = await withProgress(async (progress) => {
    const view = await openView(session, options, progress);
    return scan(view, namespace, progress);
  });
  if (options.output === 'json') printJson(findings);
  else printTable(findings.flatMap(rowsOf));

  const where = namespace ? `namespace ${namespace}; -A scans all` : 'the cluster';
  printNote(`${plural(findings.length, 'finding')} in ${where}.`);
  if (gaps.length > 0) throw new UserError(`the scan is incomplete: ${gaps.join('; ')}`);
  if (findings.length > 0) process.exitCode = EXIT_FINDINGS;
}

export function scanCommand(): Command {
  return withSessionOptions(new Command('scan'))
    .description('find ownership trouble before it does harm; needs no installed guard')
    .option('-A, --all-namespaces', 'every namespace')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runScan);
}
