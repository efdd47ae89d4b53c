/**
 * Lists all that would go with a Namespace or CRD. The guard looks only at the few kinds that can
 * change its verdict, but a person wants to see the rest too.
 */
import type { MarkedObject } from '../../model/marks';
import { definedKind, isNamespace, objectKey, qualifiedKind } from '../../model/objects';
import { isFurniture } from '../../rules/delete/loss';
import { isControllersOwn } from '../../rules/scope';
import { mapParallel } from '../../util/parallel';
import type { ClusterView } from '../shared/cluster-view';
import { joined, PARALLEL_READS, searchKind, unansweredApis, type Found } from './planning';
import type { StepContents } from './step';

const CLAIM_KIND = 'PersistentVolumeClaim';

/** What Kubernetes or a controller made, and would make again. A claim's data would not return. */
function isNoise(target: MarkedObject): boolean {
  const kind = qualifiedKind(target.ref);
  if (target.marks.owner || kind === CLAIM_KIND) return false;
  // Endpoints mirror their Service, but name no owner.
  return kind === 'Endpoints' || isControllersOwn(target) || isFurniture(target.ref);
}

async function namespaceContents(view: ClusterView, namespace: string): Promise<Found> {
  const types = view.discovery.lastingTypes().filter((type) => type.namespaced);
  const search = { namespace, isWanted: (target: MarkedObject) => !isNoise(target) };
  const parts = await mapParallel(types, PARALLEL_READS, (type) => searchKind(view, type, search));
  return joined([...parts, unansweredApis(view)]);
}

async function instancesOf(view: ClusterView, { ref, object }: MarkedObject): Promise<Found> {
  const kind = definedKind(ref, object) ?? ref.name;
  const type = view.discovery.types.get(kind);
  if (!type) return { objects: [], unlisted: [{ kind, why: 'the cluster does not serve it' }] };
  return searchKind(view, type, { namespace: undefined, isWanted: () => true });
}

export async function listContents(
  view: ClusterView,
  container: MarkedObject,
): Promise<StepContents> {
  const { objects, unlisted } = isNamespace(container.ref)
    ? await namespaceContents(view, container.ref.name)
    : await instancesOf(view, container);
  objects.sort((left, right) => objectKey(left).localeCompare(objectKey(right)));
  return { objects, unlisted };
}

/** Whether a kind that counts as state could not be listed. */
export function mayHideState({ ref }: MarkedObject, { unlisted }: StepContents): boolean {
  return unlisted.some(({ kind }) => !isNamespace(ref) || kind === CLAIM_KIND);
}
