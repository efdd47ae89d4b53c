import { Command, Option } from 'commander';
import { UserError } from '../../util/errors';
import { describeObject, objectKey } from '../../model/objects';
import { mapParallel } from '../../util/parallel';
import { plural } from '../../util/text';
import type { LocatedRef } from '../../kube/discovery';
import { SurrenderBook } from '../../webhook/notebook';
import { nextSteps } from '../../operate/transfer/next-steps';
import {
  lookUpRelease,
  type NamedRelease,
  requireHistory,
} from '../../sources/helm/release-lookup';
import { selectObjects, type Selection } from '../../operate/transfer/selection';
import { type Move, moveObject, stateOf } from '../../operate/transfer/marking';
import { requireLiveObject } from '../../kube/live-object';
import { type ClusterView, viewCluster } from '../../inspect/cluster-view';
import { whyUnguarded } from '../../inspect/enforcement';
import { reason } from '../options';
import { EXIT_FINDINGS, printLines, printNote, Table } from '../output';
import { withProgress } from '../progress';
import { openSession, type Session, type SessionOptions, withSessionOptions } from '../session';

interface TransferOptions extends SessionOptions, Selection {
  from: string;
  to?: string;
  disown?: boolean;
  all?: boolean;
  reason?: string;
  dryRun?: boolean;
}

function checkUsage(
  names: string[],
  { to, disown, selector, subchart, all }: TransferOptions,
): void {
  if (to === undefined && !disown) throw new UserError('pass --to RELEASE, or --disown');
  const isSelecting = Boolean(selector || subchart || all);
  if (isSelecting === names.length > 0)
    throw new UserError(
      'name the objects as KIND/NAME, or choose them with --selector, --subchart or --all, but not both',
    );
}

async function chooseObjects(
  session: Session,
  view: ClusterView,
  from: NamedRelease,
  names: string[],
  selection: Selection,
): Promise<LocatedRef[]> {
  const chosen = names.length
    ? names.map((name) => view.discovery.resolve(name, session.namespace))
    : await selectObjects(
        session.api,
        view.discovery,
        requireHistory(view.ledger, from),
        selection,
      );
  if (!chosen.length) throw new UserError(`no object of release ${from.id} matches`);
  return [...new Map(chosen.map((located) => [objectKey(located.ref), located])).values()];
}

async function transfer(names: string[], options: TransferOptions): Promise<void> {
  checkUsage(names, options);
  const session = await openSession(options);
  const { api } = session;
  const view = await withProgress((progress) => viewCluster(session, {}, progress));
  const from = lookUpRelease(view.ledger, options.from, session.namespace);
  const to =
    options.to === undefined
      ? undefined
      : lookUpRelease(view.ledger, options.to, session.namespace);
  if (from.id === to?.id) throw new UserError('--from and --to are the same release');
  const move: Move = { from: from.id, to: to?.id, reason: options.reason };
  const objects = await withProgress(async () =>
    mapParallel(await chooseObjects(session, view, from, names, options), 8, async (located) => {
      const { metadata } = await requireLiveObject(api, located);
      return { located, uid: metadata.uid ?? '', ...stateOf(metadata, move) };
    }),
  );

  const destination = to ? `to release ${to.id}` : 'out of Helm';
  printLines([
    `From release ${from.id} ${destination}:`,
    ...new Table().lines(
      objects.map((object) => [
        `  ${describeObject(object.located.ref)}`,
        object.state === 'refused'
          ? `REFUSED: ${object.why}`
          : { pending: 'to be marked', done: 'already marked' }[object.state],
      ]),
    ),
  ]);
  if (objects.some(({ state }) => state === 'refused')) {
    printNote('Nothing was changed.');
    process.exitCode = EXIT_FINDINGS;
    return;
  }

  if (options.dryRun) printLines(['', 'Dry run: nothing was changed.']);
  else {
    // An earlier, failed attempt by the new release may have left a note that it gave them up.
    await new SurrenderBook(api, session.guardNamespace).forget(
      objects
        .filter(({ uid }) => to && view.ledger.surrenders.get(uid)?.release === to.id)
        .map(({ uid }) => uid),
    );
    let moved = 0;
    await withProgress((progress) =>
      mapParallel(objects, 4, async ({ located }) => {
        await moveObject(api, located, move);
        progress(`Marked ${++moved} of ${objects.length}`);
      }),
    ).catch((error: unknown) => {
      printNote(
        `Stopped with ${moved} of ${objects.length} marked. It is safe to run again${view.policy.transfers === 'deny' && !move.reason ? '; the policy denies transfers without --reason' : ''}.`,
      );
      throw error;
    });
    printLines(['', `${plural(moved, 'object')} marked; none was recreated.`]);
  }

  const refs = objects.map(({ located }) => located.ref);
  const steps = nextSteps(view.discovery, from.history, to, refs);
  if (steps.length)
    printLines([
      'To finish the move, with your usual values:',
      ...steps.map((step) => `  ${step}`),
    ]);
  const unguarded = await whyUnguarded(session, view.policy, refs);
  if (unguarded)
    printNote(
      `WARNING: ${unguarded}. Until it enforces, release ${from.id} will DELETE these objects when it drops them.`,
    );
}

export function transferCommand(): Command {
  return withSessionOptions(new Command('transfer'))
    .description('mark objects for another release without recreating them')
    .argument('[kind/name...]', 'the objects')
    .requiredOption('--from <release>', 'the release that owns them, as NAME or NAMESPACE/NAME')
    .addOption(
      new Option('--to <release>', 'the release that will; it need not exist yet').conflicts(
        'disown',
      ),
    )
    .option('--disown', 'hand them out of Helm altogether')
    .option(
      '-l, --selector <selector>',
      "those of the release's objects that match this label selector",
    )
    .option('--subchart <name>', 'those that this subchart rendered')
    .addOption(
      new Option('--all', "all of the release's objects, as for a rename").conflicts([
        'selector',
        'subchart',
      ]),
    )
    .option('--reason <text>', 'pass a policy that denies transfers, on the record', reason)
    .option('--dry-run', 'show the plan and change nothing')
    .action(transfer);
}
