import { Command } from 'commander';
import { diagnose } from '../../operate/doctor';
import { EXIT_FINDINGS, type Format, outputOption, printJson, printLines, Table } from '../output';
import { openSession, type SessionOptions, withSessionOptions } from '../session';

export function doctorCommand(): Command {
  return withSessionOptions(new Command('doctor'), 'the same as --guard-namespace')
    .description('check the installation, and that requests reach the guard')
    .addOption(outputOption('table', 'json'))
    .action(async (options: SessionOptions & { output: Format }) => {
      const { api, guardNamespace } = await openSession({
        ...options,
        guardNamespace: options.guardNamespace ?? options.namespace,
      });
      const results = await diagnose(api, guardNamespace);
      if (options.output === 'json') printJson(results);
      else {
        const rows = new Table().lines(
          results.map(({ status, check, detail }) => [
            status === 'failed' ? 'FAILED' : status,
            check,
            detail,
          ]),
        );
        printLines(
          rows.flatMap((row, index) =>
            results[index]?.fix ? [row, `    fix: ${results[index].fix}`] : [row],
          ),
        );
      }
      if (results.some((result) => result.status === 'failed')) process.exitCode = EXIT_FINDINGS;
    });
}
