import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { version } from '../../package.json';
import { codeOf, UserError } from '../util/errors';
import { printable } from '../util/text';
import { ApiError, hasStatus } from '../kube/api';
import { auditCommand } from './commands/audit';
import { certsCommand } from './commands/certs';
import { checkCommand } from './commands/check';
import { devCommand } from './commands/dev';
import { doctorCommand } from './commands/doctor';
import { explainCommand } from './commands/explain';
import { overrideCommand } from './commands/override';
import { planCommand } from './commands/plan';
import { reportCommand } from './commands/report';
import { scanCommand } from './commands/scan';
import { serveCommand } from './commands/serve';
import { transferCommand } from './commands/transfer';
import type { RunServer } from './server-settings';

/** 1 is kept for findings and conflicts, so that a script can tell them from a command that did not work. */
const EXIT_ERROR = 2;

function explain(error: unknown): string {
  if (hasStatus(error, 401))
    return 'the API server did not accept your credentials; log in again, or check --kubeconfig and --context';
  if (hasStatus(error, 403) && error.message.includes(' cannot ')) {
    return `a permission is missing: ${printable(error.message)}\nAsk a cluster admin for it; docs/commands.md lists what each command needs.`;
  }
  if (error instanceof UserError || error instanceof ApiError) return printable(error.message);
  return error instanceof Error ? (error.stack ?? error.message) : String(error);
}

export async function runCli(argv: string[], runServer: RunServer): Promise<void> {
  const program = new Command(
    basename(argv[1] ?? '').startsWith('kubectl-') ? 'kubectl release-guard' : 'release-guard',
  )
    .description(
      "Stops Helm releases from deleting each other's objects, and restores metadata that writes strip.",
    )
    .version(version)
    .exitOverride();
  const commands = [
    scanCommand(),
    auditCommand(),
    explainCommand(),
    reportCommand(),
    checkCommand(),
    overrideCommand(),
    planCommand(),
    transferCommand(),
    doctorCommand(),
    certsCommand(),
    serveCommand(runServer),
    devCommand(runServer),
  ];
  for (const command of commands) program.addCommand(command.exitOverride());
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : EXIT_ERROR));
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) console.error(`release-guard: ${explain(error)}`);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT_ERROR;
  }
  // Open connections and watches must not keep a finished command alive, but its output must get out.
  process.stdout.write('', () => process.exit());
}
