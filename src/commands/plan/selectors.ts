/** Finds the workloads whose selector a manifest would change, which the API server refuses. */
import { isDeepStrictEqual } from 'node:util';
import { getIfExists } from '../../kube/requests';
import { describeObject, objectKey, type ObjectRef } from '../../model/objects';
import { splitReleaseName } from '../../sources/helm/marks';
import { isWorkload, type Selector, selectorOf, selectorsIn } from './workloads';
import { mapParallel } from '../../util/parallel';
import { PARALLEL_READS, type Planning } from './planning';

function describeSelector({ labels, expressions }: Selector): string {
  return [...labels, ...expressions].join(',');
}

function describeChange(live: Selector, wanted: Selector): string | undefined {
  if (isDeepStrictEqual(live, wanted)) return undefined;
  const change =
    'its selector is immutable, and Helm would fail to change it ' +
    `from ${describeSelector(live)} to ${describeSelector(wanted)}`;
  // A server-side apply replaces a selector whole, where a patch merges it.
  const onlyLeavesOut =
    wanted.labels.every((label) => live.labels.includes(label)) &&
    (wanted.expressions.length === 0 || isDeepStrictEqual(wanted.expressions, live.expressions));
  if (!onlyLeavesOut) return change;
  return `${change} (Helm 3 passes, unless this release's last revision set what is left out)`;
}

/** By the object's key, why Helm would fail on it. */
export async function selectorChanges(
  planning: Planning,
  existing: ObjectRef[],
): Promise<Map<string, string>> {
  const { view, rehearsal } = planning;
  const changes = new Map<string, string>();
  const workloads = existing.filter(isWorkload).flatMap((ref) => view.discovery.locate(ref) ?? []);
  if (workloads.length === 0) return changes;

  const { namespace } = splitReleaseName(rehearsal.inventory.party.name);
  const selectors = selectorsIn(rehearsal.manifest, namespace);
  await mapParallel(workloads, PARALLEL_READS, async ({ ref, path }) => {
    const wanted = selectors.get(objectKey(ref));
    if (!wanted) {
      planning.onNote(`no selector was found for ${describeObject(ref)}, so it is not compared`);
      return;
    }
    const live = selectorOf(await getIfExists(view.api, path));
    const change = live && describeChange(live, wanted);
    if (change) changes.set(objectKey(ref), change);
  });
  return changes;
}
