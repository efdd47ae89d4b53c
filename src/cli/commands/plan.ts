import { Command, InvalidArgumentError, Option } from 'commander';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { describeObject } from '../../model/objects';
import { plural } from '../../util/text';
import { MAX_INFLATED_MIB } from '../../sources/helm/formats/limits';
import { readRendered } from '../../sources/helm/formats/rendered';
import { type Change, plan } from '../../inspect/plan';
import { lookUpRelease } from '../../sources/helm/release-lookup';
import { POLICY_HELP, viewCluster } from '../../inspect/cluster-view';
import { whyUnguarded } from '../../inspect/enforcement';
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

interface PlanOptions extends SessionOptions {
  filename?: string;
  rollback?: number;
  uninstall?: boolean;
  policy?: string;
  output: Format;
}

function revision(text: string): number {
  if (!/^\d{1,9}$/.test(text))
    throw new InvalidArgumentError('It must be a revision number, or 0 for the previous one.');
  return Number(text);
}

async function readChange({ filename, rollback, uninstall }: PlanOptions): Promise<Change> {
  if (uninstall) return { kind: 'uninstall' };
  if (rollback !== undefined) return { kind: 'rollback', version: rollback };
  if (!filename && process.stdin.isTTY)
    throw new UserError(
      'pipe in the output of helm template, or pass -f FILE, --rollback N or --uninstall',
    );
  const path = filename ?? '-';
  return {
    kind: 'manifest',
    rendered: readRendered(
      await readTextFile(path, MAX_INFLATED_MIB),
      path === '-' ? 'standard input' : path,
    ),
  };
}

async function runPlan(name: string, options: PlanOptions): Promise<void> {
  const change = await readChange(options);
  const session = await openSession(options);
  const view = await withProgress((progress) => viewCluster(session, options, progress));
  const note = (text: string): void => printNote(`Note: ${text}.`);
  const release = lookUpRelease(view.ledger, name, session.namespace);
  if (change.kind === 'manifest' && !release.history?.held.length)
    note(`there is no release ${release.id} yet, so this plans an install`);
  const steps = await withProgress(() =>
    plan({ ...view, api: session.api, note }, release, change, Date.now()),
  );
  if (options.output === 'json') printJson(steps);
  else if (steps.length)
    printLines(
      new Table().lines([
        ['ACTION', 'OBJECT', 'WHY'],
        ...steps.map(({ action, object, message }) => [action, describeObject(object), message]),
      ]),
    );

  const kept = steps.filter(({ action }) => action === 'keep').map(({ object }) => object);
  const unguarded = kept.length ? await whyUnguarded(session, view.policy, kept) : undefined;
  if (unguarded) printNote(`WARNING: ${unguarded}, so what is shown as kept would be DELETED.`);
  const conflicts = steps.filter((step) => step.conflict).length;
  printNote(
    steps.length ? `${plural(conflicts, 'conflict')}.` : 'Nothing would be deleted or taken.',
  );
  if (conflicts) process.exitCode = EXIT_FINDINGS;
}

export function planCommand(): Command {
  return withSessionOptions(new Command('plan'))
    .description(
      'say what a Helm operation would delete, what the guard would keep, and what would be taken',
    )
    .argument('<release>', 'NAME or NAMESPACE/NAME')
    .addOption(
      new Option(
        '-f, --filename <file>',
        'the rendered manifest of an upgrade or install (default: standard input)',
      ).conflicts(['rollback', 'uninstall']),
    )
    .addOption(
      new Option('--rollback <revision>', 'plan a rollback to this revision')
        .argParser(revision)
        .conflicts('uninstall'),
    )
    .option('--uninstall', 'plan an uninstall')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runPlan);
}
