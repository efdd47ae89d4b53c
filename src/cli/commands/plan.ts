import { Command, InvalidArgumentError, Option } from 'commander';
import type { ClusterView } from '../../inspect/cluster-view';
import { whyUnguarded } from '../../inspect/enforcement';
import { plan, type PlanStep } from '../../inspect/plan';
import { describeObject } from '../../model/objects';
import { MAX_INFLATED_MIB } from '../../sources/helm/formats/limits';
import { readRendered } from '../../sources/helm/formats/rendered';
import type { Change } from '../../sources/helm/rehearsal';
import { lookUpRelease } from '../../sources/helm/release-lookup';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { plural, summarise } from '../../util/text';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printAside,
  printJson,
  printNote,
  printTable,
} from '../output';
import { withProgress } from '../progress';
import { openSession, type SessionOptions, withSessionOptions } from '../session';
import { openView, POLICY_HELP } from '../view';

interface PlanOptions extends SessionOptions {
  filename?: string;
  rollback?: number;
  uninstall?: boolean;
  policy?: string;
  output: Format;
}

function revision(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a revision number, or 0 for the previous one.');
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

function printSteps(steps: PlanStep[], format: Format): void {
  if (format === 'json') return printJson(steps);
  const rows = steps.map(({ action, object, message }) => [
    action,
    describeObject(object),
    message,
  ]);
  if (rows.length > 0) printTable([['ACTION', 'OBJECT', 'WHY'], ...rows]);
}

async function warnIfUnguarded(view: ClusterView, steps: PlanStep[]): Promise<void> {
  const kept = steps.filter(({ action }) => action === 'keep').map(({ object }) => object);
  const unguarded = kept.length > 0 && (await whyUnguarded(view, kept));
  if (unguarded) printNote(`WARNING: ${unguarded}, so what is shown as kept would be DELETED.`);
}

async function runPlan(name: string, options: PlanOptions): Promise<void> {
  const change = await readChange(options);
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, options, progress));
  const release = lookUpRelease(view.releases, name, session.namespace);
  if (change.kind === 'manifest' && !release.history?.held.length) {
    printAside(`there is no release ${release.party.name} yet, so this plans an install`);
  }
  const { steps, unservedKinds } = await withProgress(() =>
    plan(view, release, change, Date.now()),
  );
  if (unservedKinds.length > 0) {
    const advice = 'check the spelling, unless the chart brings the CRD';
    printAside(`the cluster serves no ${summarise(unservedKinds)}; ${advice}`);
  }
  printSteps(steps, options.output);
  await warnIfUnguarded(view, steps);

  const conflicts = steps.filter((step) => step.conflict).length;
  const hasSteps = steps.length > 0;
  printNote(hasSteps ? `${plural(conflicts, 'conflict')}.` : 'Nothing would be deleted or taken.');
  if (conflicts > 0) process.exitCode = EXIT_FINDINGS;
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
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runPlan);
}
