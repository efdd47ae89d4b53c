import { Command, InvalidArgumentError, Option } from 'commander';
import { MAX_INFLATED_MIB } from '../../sources/helm/format/limits';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { openView, POLICY_HELP } from '../shared/cluster-view';
import { lookUpRelease } from '../shared/helm/release-lookup';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printAside,
  printJson,
  printNote,
  withProgress,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { printSteps, printWarnings, summaryOf } from './output';
import { plan } from './plan';
import type { Change } from './rehearsal';
import { readRendered } from './rendered';
import { type Concern, CONCERNS, type PlanStep } from './step';

interface PlanOptions extends SessionOptions {
  filename?: string;
  rollback?: number;
  uninstall?: boolean;
  policy?: string;
  acceptTransfers?: boolean;
  failOn?: Concern[];
  output: Format;
}

function revision(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a revision number, or 0 for the previous one.');
}

function concerns(text: string, earlier: Concern[] = []): Concern[] {
  const named = text.split(',').map((word) => {
    const concern = CONCERNS.find((known) => known === word.trim());
    if (!concern) throw new InvalidArgumentError(`It takes any of ${CONCERNS.join(', ')}.`);
    return concern;
  });
  return [...earlier, ...named];
}

async function readChange({ filename, rollback, uninstall }: PlanOptions): Promise<Change> {
  if (uninstall) return { kind: 'uninstall' };
  if (rollback !== undefined) return { kind: 'rollback', version: rollback };
  if (!filename && process.stdin.isTTY) {
    throw new UserError(
      'pipe in the output of helm template, or pass -f FILE, --rollback N or --uninstall',
    );
  }
  const path = filename ?? '-';
  const text = await readTextFile(path, MAX_INFLATED_MIB);
  return { kind: 'manifest', rendered: readRendered(text, path === '-' ? 'standard input' : path) };
}

function failsGate(step: PlanStep, { failOn = [] }: PlanOptions): boolean {
  return step.conflict || step.concerns.some((concern) => failOn.includes(concern));
}

async function runPlan(name: string, options: PlanOptions): Promise<void> {
  const change = await readChange(options);
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, options, progress));
  const release = lookUpRelease(view.releases, name, session.namespace);
  if (change.kind === 'manifest' && !release.history?.held.length) {
    printAside(`there is no release ${release.party.name} yet, so this plans an install`);
  }
  const result = await withProgress(() => plan(view, release, change, Date.now(), options));
  for (const note of result.notes) printAside(note);
  if (options.output === 'json') printJson(result.steps);
  else printSteps(result.steps);
  printWarnings(result);
  printNote(summaryOf(result));
  if (result.steps.some((step) => failsGate(step, options))) process.exitCode = EXIT_FINDINGS;
}

export function planCommand(): Command {
  const filename = new Option(
    '-f, --filename <file>',
    'the rendered manifest of an upgrade or install (default: standard input)',
  );
  const rollback = new Option('--rollback <revision>', 'plan a rollback to this revision');
  return withSessionOptions(new Command('plan'))
    .description('say what a Helm operation would delete or take, and what the guard would keep')
    .argument('<release>', 'NAME or NAMESPACE/NAME')
    .addOption(filename.conflicts(['rollback', 'uninstall']))
    .addOption(rollback.argParser(revision).conflicts('uninstall'))
    .option('--uninstall', 'plan an uninstall')
    .option('--fail-on <concerns>', `also exit with 1 on any of: ${CONCERNS.join(',')}`, concerns)
    .option('--accept-transfers', 'count no conflict for a transferred object that the guard keeps')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runPlan);
}
