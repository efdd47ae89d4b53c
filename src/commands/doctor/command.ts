import { Command } from 'commander';
import { type CheckResult, diagnose, undiagnosed } from './diagnose';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printLines,
  Table,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';

interface DoctorOptions extends SessionOptions {
  output: Format;
}

function cellsOf({ status, check, detail }: CheckResult): string[] {
  return [status === 'failed' ? 'FAILED' : status, check, detail];
}

/** A fix is long, so it goes under its row and not into a column. */
function resultLines(results: CheckResult[]): string[] {
  const rows = new Table().lines(results.map(cellsOf));
  return rows.flatMap((row, index) => {
    const fix = results[index]?.fix;
    return fix ? [row, `    fix: ${fix}`] : [row];
  });
}

function print(results: CheckResult[], output: Format): void {
  if (output === 'json') printJson(results);
  else printLines(resultLines(results));
}

async function doctor(options: DoctorOptions): Promise<void> {
  // Looking the namespace up shows whether the cluster answers at all, so that is always done.
  const session = await openSession({ ...options, guardNamespace: undefined }).catch((error) => {
    print(undiagnosed(), options.output);
    throw error;
  });
  const namespace = options.guardNamespace ?? options.namespace ?? session.guardNamespace;
  const results = await diagnose(session.api, namespace);
  print(results, options.output);
  if (results.some((result) => result.status === 'failed')) process.exitCode = EXIT_FINDINGS;
}

export function doctorCommand(): Command {
  return withSessionOptions(new Command('doctor'), 'the same as --guard-namespace')
    .description('check the installation, and that requests reach the guard')
    .addOption(outputOption('table', 'json'))
    .action(doctor);
}
