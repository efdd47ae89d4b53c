import { Command, Option } from 'commander';
import { describeObject } from '../../model/objects';
import { UserError } from '../../util/errors';
import { plural } from '../../util/text';
import { type ClusterView, openView } from '../shared/cluster-view';
import { whyUnguarded } from '../shared/enforcement';
import { reason, repeatable } from '../shared/options';
import {
  EXIT_FINDINGS,
  indented,
  printLines,
  printNote,
  Table,
  withProgress,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { carryOutTransfer, type MovingObject, prepareTransfer, type Transfer } from './transfer';

interface TransferOptions extends SessionOptions {
  from?: string;
  adopt?: boolean;
  to?: string;
  disown?: boolean;
  selector?: string;
  subchart?: string;
  kind?: string[];
  all?: boolean;
  acrossNamespaces?: boolean;
  reason?: string;
  dryRun?: boolean;
}

function checkParties({ from, adopt, to, disown }: TransferOptions): void {
  if (from === undefined && !adopt) throw new UserError('pass --from RELEASE, or --adopt');
  if (to === undefined && !disown) {
    throw new UserError(adopt ? 'pass --to RELEASE' : 'pass --to RELEASE, or --disown');
  }
}

function checkChoice(names: string[], options: TransferOptions): void {
  const { selector, subchart, kind, all, adopt } = options;
  const isSelecting = [selector, subchart, kind, all].some(Boolean);
  const isNaming = names.length > 0;
  if (isSelecting === isNaming) {
    throw new UserError(
      'name the objects as KIND/NAME, or choose them with --kind, --selector, --subchart or ' +
        '--all, but not both',
    );
  }
  // No release narrows this choice, so a kind alone could mean every CRD in the cluster.
  if (adopt && isSelecting && !(kind && selector)) {
    throw new UserError('with --adopt, name the objects, or pass both --kind and --selector');
  }
}

function describeStatus(object: MovingObject): string {
  if (object.status === 'refused') return `REFUSED: ${object.why}`;
  return object.status === 'pending' ? 'to be marked' : 'already marked';
}

function printPlan({ move, objects }: Transfer): void {
  const origin = move.from ? `release ${move.from}` : 'no owner';
  const destination = move.to ? `to release ${move.to}` : 'out of Helm';
  const rows = objects.map((object) => [
    describeObject(object.located.ref),
    describeStatus(object),
  ]);
  printLines([`From ${origin} ${destination}:`, ...indented(new Table().lines(rows))]);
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
  if (transfer.move.from === undefined) return;
  const refs = transfer.objects.map(({ located }) => located.ref);
  const unguarded = await whyUnguarded(view, refs);
  if (!unguarded) return;
  const danger = `release ${transfer.move.from} will DELETE these objects when it drops them`;
  printNote(`WARNING: ${unguarded}. Until it enforces, ${danger}.`);
}

async function runTransfer(names: string[], options: TransferOptions): Promise<void> {
  checkParties(options);
  checkChoice(names, options);
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, {}, progress));
  const kinds = options.kind?.flatMap((list) => list.split(','));
  const request = { ...options, names, kinds, namespace: session.namespace };
  const transfer = await withProgress(() => prepareTransfer(view, request));

  printPlan(transfer);
  if (transfer.objects.some(({ status }) => status === 'refused')) {
    printNote('Nothing was changed.');
    process.exitCode = EXIT_FINDINGS;
    return;
  }
  if (options.dryRun) printLines(['', 'Dry run: nothing was changed.']);
  else await markObjects(view, transfer);
  await printNextSteps(view, transfer);
}

export function transferCommand(): Command {
  const adopt = new Option('--adopt', 'in place of --from: take objects that have no owner');
  const to = new Option('--to <release>', 'the release that will own them; it need not exist yet');
  const all = new Option('--all', "all of the release's objects, as for a rename");
  return withSessionOptions(new Command('transfer'))
    .description('mark objects for another release without recreating them')
    .argument('[kind/name...]', 'the objects')
    .option('--from <release>', 'the release that owns them, as NAME or NAMESPACE/NAME')
    .addOption(adopt.conflicts(['from', 'disown', 'subchart', 'all']))
    .addOption(to.conflicts('disown'))
    .option('--disown', 'hand them out of Helm altogether')
    .option('--kind <kinds>', 'those of these kinds, such as pvc,secret', repeatable)
    .option('-l, --selector <selector>', 'those with these labels')
    .option('--subchart <name>', 'those that this subchart rendered')
    .addOption(all.conflicts(['selector', 'subchart']))
    .option('--across-namespaces', "the new release's chart names the objects' namespace outright")
    .option('--reason <text>', 'pass a policy that denies transfers; it is audited', reason)
    .option('--dry-run', 'show the plan and change nothing')
    .action(runTransfer);
}
