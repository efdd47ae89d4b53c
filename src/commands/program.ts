import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { version } from '../../package.json';
import { codeOf, messageOf, UserError } from '../util/errors';
import { printable } from '../util/text';
import { ApiError, hasStatus } from '../kube/api';
import { auditCommand } from './audit/command';
import { certsCommand } from './certs/command';
import { checkCommand } from './check/command';
import { devCommand } from './dev/command';
import { doctorCommand } from './doctor/command';
import { explainCommand } from './explain/command';
import { overrideCommand } from './override/command';
import { planCommand } from './plan/command';
import { recoverCommand } from './recover/command';
import { reportCommand } from './report/command';
import { scanCommand } from './scan/command';
import { serveCommand } from './serve/command';
import { transferCommand } from './transfer/command';
import { volumesCommand } from './volumes/command';
import type { RunServer } from '../server/settings';

/** Findings and conflicts exit with 1, so a script can tell them from a command that failed. */
const EXIT_ERROR = 2;
/** What a write fails with when a pipe, or a socket in its place, has been closed. */
const READER_LEFT = ['EPIPE', 'ECONNRESET'];

function explain(error: unknown): string {
  if (hasStatus(error, 401)) {
    return (
      'the API server did not accept your credentials; ' +
      'log in again, or check --kubeconfig and --context'
    );
  }
  if (hasStatus(error, 429)) {
    return `the API server is too busy, and retrying did not help: ${printable(error.message)}`;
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
    volumesCommand(),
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

/**
 * A reader such as `head` may leave early. The command goes on unheard, so that its writes to the
 * cluster are not cut short and its exit code still tells what it found.
 */
function outliveReaders(): void {
  process.stderr.on('error', () => undefined);
  process.stdout.on('error', (error) => {
    if (READER_LEFT.includes(String(codeOf(error)))) return;
    process.exit(reportFailure(new UserError(`cannot write the output: ${messageOf(error)}`)));
  });
}

export async function runCli(argv: string[], runServer: RunServer): Promise<void> {
  const program = buildProgram(programName(argv), runServer);
  outliveReaders();
  try {
    await program.parseAsync(argv);
  } catch (error) {
    process.exitCode = reportFailure(error);
  }
  // Open connections and watches would keep a finished command alive, so it exits as soon as its
  // output has been written. A failed write is reported just after its callback, hence the wait.
  process.stdout.write('', () => setImmediate(() => process.exit()));
}
