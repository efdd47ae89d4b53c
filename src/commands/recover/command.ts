import { Command } from 'commander';
import { describeObject } from '../../model/objects';
import { describeRelease } from '../../model/party';
import { UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { openView } from '../shared/cluster-view';
import { readTrail } from '../shared/deletion';
import { EXIT_FINDINGS, indented, printLines, withProgress } from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { type Outcome, recover } from './recover';

interface RecoverOptions extends SessionOptions {
  release?: string;
  volume?: string;
  dryRun?: boolean;
}

const NOT_BROUGHT_BACK = [
  'Only what the manifest says comes back. These do not: status, data and edits that were written',
  "later, and values that the cluster generated, such as a Service's address or a token.",
];

function checkUsage(names: string[], { release, volume }: RecoverOptions): void {
  if (names.length === 0 && release === undefined) {
    throw new UserError('name the objects as KIND/NAME, or pass --release for all that it misses');
  }
  if (volume !== undefined && names.length !== 1) {
    throw new UserError('with --volume, name exactly one claim');
  }
}

function describeStatus({ status, source }: Outcome, { dryRun }: RecoverOptions): string {
  if (source) {
    const origin = `from revision ${source.revision} of ${describeRelease(source.release)}`;
    return dryRun ? `would be recovered ${origin}` : `recovered ${origin}`;
  }
  if (status === 'recovered') return dryRun ? 'would be recovered' : 'recovered';
  if (status === 'exists') return 'exists, and is left as it is';
  return status === 'skipped' ? 'skipped' : 'NOT RECOVERED';
}

function summaryLines(outcomes: Outcome[], { dryRun }: RecoverOptions): string[] {
  const count = (status: Outcome['status']): number =>
    outcomes.filter((outcome) => outcome.status === status).length;
  const objects = plural(count('recovered'), 'object');
  const done = dryRun ? `Dry run: ${objects} would be recovered` : `${objects} recovered`;
  const failed = count('failed') > 0 ? `, ${count('failed')} not` : '';
  const summary = `${done}${failed}; ${count('exists')} not missing.`;
  return outcomes.some(({ source }) => source) ? [summary, ...NOT_BROUGHT_BACK] : [summary];
}

async function runRecover(names: string[], options: RecoverOptions): Promise<void> {
  checkUsage(names, options);
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, {}, progress));
  const decisions = await readTrail(session, 'stored decisions are not used');
  const request = { ...options, names, namespace: session.namespace };
  const outcomes: Outcome[] = [];
  await recover(view, decisions, request, (outcome) => {
    outcomes.push(outcome);
    const isUnremarkable = outcome.status === 'exists' && outcome.remarks.length === 0;
    if (isUnremarkable && names.length === 0) return;
    const heading = `${describeObject(outcome.ref)}: ${describeStatus(outcome, options)}`;
    printLines([heading, ...indented(outcome.remarks)]);
  });
  printLines(summaryLines(outcomes, options));
  if (outcomes.some(({ status }) => status === 'failed')) process.exitCode = EXIT_FINDINGS;
}

export function recoverCommand(): Command {
  return withSessionOptions(new Command('recover'))
    .description(
      "make deleted objects again from their release's stored manifest, or a claim's volume",
    )
    .argument('[kind/name...]', 'the objects (default: all that the release is missing)')
    .option('--release <release>', 'the release, as NAME or NAMESPACE/NAME')
    .option('--volume <name>', 'the retained volume for the claim, if several could be it')
    .option('--dry-run', 'say what would come back, and change nothing')
    .action(runRecover);
}
