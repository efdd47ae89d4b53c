/**
 * Finds what is marked for a release and missing from its chart. After a transfer that is an object
 * which the new chart names otherwise, so Helm would make an empty one beside it.
 */
import type { ResourceType } from '../../kube/discovery';
import type { MarkedObject } from '../../model/marks';
import { hasController, objectKey } from '../../model/objects';
import { MANAGED_BY, splitReleaseName } from '../../sources/helm/marks';
import { isKeptOnPurpose } from '../../sources/marks';
import { mapParallel } from '../../util/parallel';
import { summarise } from '../../util/text';
import { wasTransferred } from '../shared/transferred';
import {
  FORBIDDEN,
  joined,
  keysOf,
  PARALLEL_READS,
  searchKind,
  unansweredApis,
  type Found,
  type Planning,
  type Search,
} from './planning';
import { newStep, type PlanStep, withConcern } from './step';

function searchForStrays({ view, rehearsal }: Planning): Search {
  const { inventory, applied, previous, hooks } = rehearsal;
  const anyHooks = inventory.items.filter((item) => item.hook).map((item) => item.object);
  // What the operation drops has a step of its own.
  const accountedFor = keysOf(view, [...applied, ...previous, ...hooks, ...anyHooks]);
  const isUpgrade = previous.length > 0;
  const isWanted = (target: MarkedObject): boolean => {
    const { ref, object, marks } = target;
    if (marks.owner !== inventory.party.name || accountedFor.has(objectKey(ref))) return false;
    // What an earlier upgrade left on purpose would otherwise fail the gate for ever.
    const isKept = isKeptOnPurpose(object.metadata) || view.policy.protect.mayKeep(ref);
    if (isUpgrade && isKept && !wasTransferred(target)) return false;
    // Controllers copy marks to what they make.
    return !hasController(object.metadata) && !object.metadata.deletionTimestamp;
  };
  return { namespace: undefined, query: { labelSelector: `${MANAGED_BY}=Helm` }, isWanted };
}

/** Whoever may not list a kind everywhere may still list it in the release's namespace. */
async function searchWidely(
  { view, rehearsal }: Planning,
  type: ResourceType,
  search: Search,
): Promise<Found> {
  const found = await searchKind(view, type, search);
  if (!type.namespaced || !found.unlisted.some(({ why }) => why === FORBIDDEN)) return found;
  const { namespace } = splitReleaseName(rehearsal.inventory.party.name);
  return searchKind(view, type, { ...search, namespace });
}

export async function straySteps(planning: Planning): Promise<PlanStep[]> {
  const { view, change } = planning;
  if (change.kind !== 'manifest') return [];
  const search = searchForStrays(planning);
  const parts = await mapParallel(view.discovery.lastingTypes(), PARALLEL_READS, (type) =>
    searchWidely(planning, type, search),
  );
  const { objects, unlisted } = joined([...parts, unansweredApis(view)]);
  if (unlisted.length > 0) {
    const kinds = summarise(unlisted.map(({ kind }) => kind));
    planning.onNote(`${kinds} could not be listed, so a stray object may be missed`);
  }
  const message = 'it is marked for this release, but the chart does not list it';
  return objects.map((object) => withConcern(newStep('stray', object, message), 'stray'));
}
