import { Command, Option } from 'commander';
import type { ClusterView } from '../../inspect/cluster-view';
import { whyUnguarded } from '../../inspect/enforcement';
import { describeObject } from '../../model/objects';
import type { Selection } from '../../operate/transfer/selection';
import {
  carryOutTransfer,
  type MovingObject,
  prepareTransfer,
  type Transfer,
} from '../../operate/transfer/transfer';
import { UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { reason } from '../options';
import { EXIT_FINDINGS, indented, printLines, printNote, Table } from '../output';
import { withProgress } from '../progress';
import { openSession, type SessionOptions, withSessionOptions } from '../session';
import { openView } from '../view';

interface TransferOptions extends SessionOptions, Selection {
  from: string;
  to?: string;
  disown?: boolean;
  all?: boolean;
  reason?: string;
  dryRun?: boolean;
}

function checkUsage(names: string[], options: TransferOptions): void {
  if (options.to === undefined && !options.disown) {
    throw new UserError('pass --to RELEASE, or --disown');
  }
  const isSelecting = Boolean(options.selector || options.subchart || options.all);
  const isNaming = names.length > 0;
  if (isSelecting === isNaming) {
    throw new UserError(
      'name the objects as KIND/NAME, or choose them with --selector, --subchart or --all, ' +
        'but not both',
    );
  }
}

function describeState(object: MovingObject): string {
  if (object.state === 'refused') return `REFUSED: ${object.why}`;
  return object.state === 'pending' ? 'to be marked' : 'already marked';
}

function printPlan({ move, objects }: Transfer): void {
  const destination = move.to ? `to release ${move.to}` : 'out of Helm';
  const rows = objects.map((object) => [describeObject(object.located.ref), describeState(object)]);
  printLines([`From release ${move.from} ${destination}:`, ...indented(new Table().lines(rows))]);
}

async function markObjects(view: ClusterView, transfer: Transfer): Promise<void> {
  const total = transfer.objects.length;
  let marked = 0;
  try {
    await withProgress((progress) =>
      carryOutTransfer(view, transfer, () => {
        marked += 1;
        progress(`Marked ${marked} of ${total}`);
      }),
    );
  } catch (error) {
    const needsReason = view.policy.transfers === 'deny' && !transfer.move.reason;
    const hint = needsReason ? '; the policy denies transfers without --reason' : '';
    printNote(`Stopped with ${marked} of ${total} marked. It is safe to run again${hint}.`);
    throw error;
  }
  printLines(['', `${plural(marked, 'object')} marked; none was recreated.`]);
}

async function printNextSteps(view: ClusterView, transfer: Transfer): Promise<void> {
  if (transfer.nextSteps.length > 0) {
    printLines(['To finish the move, with your usual values:', ...indented(transfer.nextSteps)]);
  }
  const refs = transfer.objects.map(({ located }) => located.ref);
  const unguarded = await whyUnguarded(view, refs);
  if (!unguarded) return;
  const danger = `release ${transfer.move.from} will DELETE these objects when it drops them`;
  printNote(`WARNING: ${unguarded}. Until it enforces, ${danger}.`);
}

async function runTransfer(names: string[], options: TransferOptions): Promise<void> {
  checkUsage(names, options);
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, {}, progress));
  const request = { ...options, names, namespace: session.namespace };
  const transfer = await withProgress(() => prepareTransfer(view, request));

  printPlan(transfer);
  if (transfer.objects.some(({ state }) => state === 'refused')) {
    printNote('Nothing was changed.');
    process.exitCode = EXIT_FINDINGS;
    return;
  }
  if (options.dryRun) printLines(['', 'Dry run: nothing was changed.']);
  else await markObjects(view, transfer);
  await printNextSteps(view, transfer);
}

export function transferCommand(): Command {
  const to = new Option('--to <release>', 'the release that will; it need not exist yet');
  const all = new Option('--all', "all of the release's objects, as for a rename");
  return withSessionOptions(new Command('transfer'))
    .description('mark objects for another release without recreating them')
    .argument('[kind/name...]', 'the objects')
    .requiredOption('--from <release>', 'the release that owns them, as NAME or NAMESPACE/NAME')
    .addOption(to.conflicts('disown'))
    .option('--disown', 'hand them out of Helm altogether')
    .option('-l, --selector <selector>', "those of the release's objects with these labels")
    .option('--subchart <name>', 'those that this subchart rendered')
    .addOption(all.conflicts(['selector', 'subchart']))
    .option('--reason <text>', 'pass a policy that denies transfers; it is audited', reason)
    .option('--dry-run', 'show the plan and change nothing')
    .action(runTransfer);
}
