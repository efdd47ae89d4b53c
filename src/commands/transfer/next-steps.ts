import { isCrd, objectKey, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import type { Scopes } from '../../model/scopes';
import { helmCommand } from '../../sources/helm/advice';
import type { History } from '../../sources/helm/model/history';
import { splitReleaseName } from '../../sources/helm/marks';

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

/**
 * The old release lets go first. The other order is less safe: if the new release's atomic install
 * failed, the guard would take that for giving the objects up, and let the old release prune them.
 */
export function nextSteps(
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
