/** Moves objects to another release in two steps, so that a caller can show the plan first. */
import type { LocatedRef } from '../../kube/discovery';
import { requireLiveObject } from '../../kube/requests';
import { surrendersIn } from '../../model/facts';
import type { Note } from '../../model/notes';
import { isCrd, objectKey, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import type { Scopes } from '../../model/scopes';
import { Notebook } from '../../server/notebook';
import { splitReleaseName } from '../../sources/helm/marks';
import type { History } from '../../sources/helm/model/history';
import { helmCommand } from '../../sources/helm/tool';
import { withMarks } from '../../sources/marks';
import { UserError } from '../../util/errors';
import { distinctBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';
import type { ClusterView } from '../shared/cluster-view';
import { lookUpRelease, type NamedRelease, requireHistory } from '../shared/helm/release-lookup';
import { type Move, type MoveStatus, statusOf } from './eligibility';
import { moveObject } from './marking';
import { selectInCluster, type Selection, selectObjects } from './selection';

const PARALLEL_READS = 8;
const PARALLEL_WRITES = 4;

/** As the user wrote it. */
export interface TransferRequest extends Selection {
  /** Undefined adopts objects that have no owner. */
  from?: string;
  /** Undefined hands the objects out of Helm. */
  to?: string;
  /** KIND/NAME of each object. With none, the selection decides. */
  names: string[];
  namespace: string;
  reason?: string;
  acrossNamespaces?: boolean;
}

export type MovingObject = MoveStatus & { located: LocatedRef; notes: Note[] };

export interface Transfer {
  move: Move;
  objects: MovingObject[];
  /** The Helm commands that finish the move. */
  nextSteps: string[];
}

async function findObjects(
  view: ClusterView,
  from: NamedRelease | undefined,
  request: TransferRequest,
): Promise<LocatedRef[]> {
  const { names, namespace } = request;
  if (names.length > 0) return names.map((name) => view.discovery.resolve(name, namespace));
  if (!from) return selectInCluster(view, namespace, request);
  return selectObjects(view, requireHistory(view.releases, from), request);
}

async function chooseObjects(
  view: ClusterView,
  from: NamedRelease | undefined,
  request: TransferRequest,
): Promise<LocatedRef[]> {
  const chosen = await findObjects(view, from, request);
  if (chosen.length === 0) {
    throw new UserError(`no object ${from ? `of release ${from.party.name} ` : ''}matches`);
  }
  return distinctBy(chosen, ({ ref }) => objectKey(ref));
}

function describeNewChart(to: Party, moved: ObjectRef[]): string {
  const { namespace } = splitReleaseName(to.name);
  const isElsewhere = moved.some((ref) => ref.namespace && ref.namespace !== namespace);
  const identity = isElsewhere ? 'names and namespaces' : 'names';
  // What a chart has in crds/ is no part of its release.
  const folder = moved.some(isCrd) ? ', with the CRDs in templates/' : '';
  return `a chart that lists them under the same ${identity}${folder}`;
}

function lettingGo(scopes: Scopes, from: History, moved: ObjectRef[]): string[] {
  const movedKeys = new Set(moved.map(objectKey));
  const isMoved = (ref: ObjectRef): boolean => movedKeys.has(objectKey(scopes.resolve(ref)));
  const listed = from.held.flatMap((revision) => revision.content?.objects ?? []);
  if (!listed.some(isMoved)) return [];
  if (listed.every(isMoved)) {
    const uninstall = helmCommand(from.party, 'uninstall', '--no-hooks');
    return [`${uninstall}  # nothing else is left in it; the guard keeps them. Do not pass --wait`];
  }
  const upgrade = helmCommand(from.party, 'upgrade', 'CHART');
  return [`${upgrade}  # a chart that no longer lists them; the guard keeps them`];
}

/** The old release lets go first: while it lists the objects, its next upgrade takes them back. */
function nextSteps(
  scopes: Scopes,
  from: History | undefined,
  to: Party | undefined,
  moved: ObjectRef[],
): string[] {
  const steps = from ? lettingGo(scopes, from, moved) : [];
  if (to) {
    const install = helmCommand(to, 'upgrade', 'CHART', '--install');
    steps.push(`${install}  # ${describeNewChart(to, moved)}`);
  }
  return steps;
}

/** It changes nothing. */
export async function prepareTransfer(
  view: ClusterView,
  request: TransferRequest,
): Promise<Transfer> {
  const lookUp = (text: string | undefined): NamedRelease | undefined =>
    text === undefined ? undefined : lookUpRelease(view.releases, text, request.namespace);
  const from = lookUp(request.from);
  const to = lookUp(request.to)?.party;
  const move = {
    from: from?.party.name,
    to: to?.name,
    reason: request.reason,
    isAcrossNamespaces: request.acrossNamespaces ?? false,
  };
  if (move.from === move.to) throw new UserError('--from and --to are the same release');

  const chosen = await chooseObjects(view, from, request);
  const objects = await mapParallel(chosen, PARALLEL_READS, async (located) => {
    const object = await requireLiveObject(view.api, located);
    const status = statusOf(view.ledger, withMarks(located.ref, object), move);
    return { located, notes: view.ledger.notes.about(located.ref, object.metadata), ...status };
  });
  const refs = chosen.map((located) => located.ref);
  return { move, objects, nextSteps: nextSteps(view.ledger.scopes, from?.history, to, refs) };
}

export async function carryOutTransfer(
  { api, ledger, guardNamespace }: ClusterView,
  { move, objects }: Transfer,
  onMarked: () => void,
): Promise<void> {
  // An earlier, failed attempt by the new release may have left a note that it gave them up.
  const notes = objects.flatMap((object) => object.notes);
  const forget = surrendersIn({ notes }).filter((note) => note.owner === move.to);
  await new Notebook(api, ledger, guardNamespace).write({ store: [], forget });
  await mapParallel(objects, PARALLEL_WRITES, async ({ located }) => {
    await moveObject({ api, ledger }, located, move);
    onMarked();
  });
}
