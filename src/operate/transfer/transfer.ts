/** Moves objects to another release in two steps, so that a caller can show the plan first. */
import type { ClusterView } from '../../inspect/cluster-view';
import type { LocatedRef } from '../../kube/discovery';
import { requireLiveObject } from '../../kube/live-object';
import { surrendersIn } from '../../model/claims';
import { objectKey } from '../../model/objects';
import {
  lookUpRelease,
  type NamedRelease,
  requireHistory,
} from '../../sources/helm/release-lookup';
import { UserError } from '../../util/errors';
import { mapParallel } from '../../util/parallel';
import { Notebook } from '../../webhook/notebook';
import { type Move, moveObject, type MoveState, stateOf } from './marking';
import { nextSteps } from './next-steps';
import { selectObjects, type Selection } from './selection';

const PARALLEL_READS = 8;
const PARALLEL_WRITES = 4;

/** As the user wrote it. */
export interface TransferRequest extends Selection {
  from: string;
  /** Undefined hands the objects out of Helm. */
  to?: string;
  /** KIND/NAME of each object. With none, the selection decides. */
  names: string[];
  namespace: string;
  reason?: string;
}

export type MovingObject = MoveState & { located: LocatedRef; uid: string };

export interface Transfer {
  move: Move;
  objects: MovingObject[];
  /** The Helm commands that finish the move. */
  nextSteps: string[];
}

async function chooseObjects(
  view: ClusterView,
  from: NamedRelease,
  request: TransferRequest,
): Promise<LocatedRef[]> {
  const chosen =
    request.names.length > 0
      ? request.names.map((name) => view.discovery.resolve(name, request.namespace))
      : await selectObjects(view, requireHistory(view.releases, from), request);
  if (chosen.length === 0) throw new UserError(`no object of release ${from.party.name} matches`);
  const byKey = new Map(chosen.map((located) => [objectKey(located.ref), located]));
  return [...byKey.values()];
}

/** It changes nothing. */
export async function prepareTransfer(
  view: ClusterView,
  request: TransferRequest,
): Promise<Transfer> {
  const lookUp = (text: string): NamedRelease =>
    lookUpRelease(view.releases, text, request.namespace);
  const from = lookUp(request.from);
  const to = request.to === undefined ? undefined : lookUp(request.to).party;
  if (from.party.name === to?.name) throw new UserError('--from and --to are the same release');

  const move = { from: from.party.name, to: to?.name, reason: request.reason };
  const chosen = await chooseObjects(view, from, request);
  const objects = await mapParallel(chosen, PARALLEL_READS, async (located) => {
    const { metadata } = await requireLiveObject(view.api, located);
    return { located, uid: metadata.uid ?? '', ...stateOf(metadata, move) };
  });
  const refs = chosen.map((located) => located.ref);
  return { move, objects, nextSteps: nextSteps(view.ledger.scopes, from.history, to, refs) };
}

export async function carryOutTransfer(
  { api, ledger, guardNamespace }: ClusterView,
  { move, objects }: Transfer,
  onMarked: () => void,
): Promise<void> {
  // An earlier, failed attempt by the new release may have left a note that it gave them up.
  const notes = objects.flatMap(({ uid }) => ledger.notes.about(uid));
  const forget = surrendersIn({ notes }).filter((note) => note.owner === move.to);
  await new Notebook(api, ledger, guardNamespace).write({ store: [], forget });
  await mapParallel(objects, PARALLEL_WRITES, async ({ located }) => {
    await moveObject(api, located, move);
    onMarked();
  });
}
