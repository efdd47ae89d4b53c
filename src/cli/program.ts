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
import { recoverCommand } from './commands/recover';
import { reportCommand } from './commands/report';
import { scanCommand } from './commands/scan';
import { serveCommand } from './commands/serve';
import { transferCommand } from './commands/transfer';
import type { RunServer } from './server-settings';

/** Findings and conflicts exit with 1, so a script can tell them from a command that failed. */
const EXIT_ERROR = 2;

function explain(error: unknown): string {
  if (hasStatus(error, 401)) {
    return (
      'the API server did not accept your credentials; ' +
      'log in again, or check --kubeconfig and --context'
    );
  }
  // An admission webhook can answer 403 too. RBAC's message says what the user "cannot" do.
  if (hasStatus(error, 403) && error.message.includes(' cannot ')) {
    return (
      `a permission is missing: ${printable(error.message)}\n` +
      'Ask a cluster admin for it; docs/commands.md lists what each command needs.'
    );
  }
  if (error instanceof UserError || error instanceof ApiError) return printable(error.message);
  return error instanceof Error ? (error.stack ?? error.message) : String(error);
}

/** kubectl runs a plugin from a file whose name starts with `kubectl-`. */
function programName(argv: string[]): string {
  const fileName = basename(argv[1] ?? '');
  return fileName.startsWith('kubectl-') ? 'kubectl release-guard' : 'release-guard';
}

function buildProgram(name: string, runServer: RunServer): Command {
  const program = new Command(name)
    .description(
      "Stops Helm releases from deleting each other's objects, " +
        'and restores metadata that writes strip.',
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
    recoverCommand(),
    doctorCommand(),
    certsCommand(),
    serveCommand(runServer),
    devCommand(runServer),
  ];
  for (const command of commands) program.addCommand(command.exitOverride());
  return program;
}

/** Returns the exit code. */
function reportFailure(error: unknown): number {
  // Commander has printed its own message. It also throws after --help and --version.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_ERROR;
  console.error(`release-guard: ${explain(error)}`);
  return EXIT_ERROR;
}

export async function runCli(argv: string[], runServer: RunServer): Promise<void> {
  const program = buildProgram(programName(argv), runServer);
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : EXIT_ERROR));
  try {
    await program.parseAsync(argv);
  } catch (error) {
    process.exitCode = reportFailure(error);
  }
  // Open connections and watches would keep a finished command alive, so it exits as soon as its
  // output has been written.
  process.stdout.write('', () => process.exit());
}
