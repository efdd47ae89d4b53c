import { objectKey, type ObjectRef } from '../../model/objects';
import { type Discovery, locate } from '../../kube/discovery';
import type { History } from '../../sources/helm/history';
import { helmCommand } from '../../model/finding';
import type { NamedRelease } from '../../sources/helm/release-lookup';

/**
 * The old release lets go first. The other order is less safe: if the new release's atomic install
 * failed, the guard would take that for giving the objects up, and let the old release prune them.
 */
export function nextSteps(
  discovery: Discovery,
  from: History | undefined,
  to: NamedRelease | undefined,
  moved: ObjectRef[],
): string[] {
  const movedKeys = new Set(moved.map(objectKey));
  const isMoved = (from?.held ?? [])
    .flatMap((revision) => revision.content?.objects ?? [])
    .map((listed) => {
      const type = discovery.typeOf(listed);
      return (
        type !== undefined &&
        movedKeys.has(objectKey(locate(type, listed.namespace, listed.name).ref))
      );
    });
  const steps: string[] = [];
  if (from && isMoved.includes(true)) {
    steps.push(
      isMoved.includes(false)
        ? `${helmCommand(from, 'upgrade', 'CHART')}  # a chart that no longer lists them; the guard keeps them`
        : `${helmCommand(from, 'uninstall', '--no-hooks')}  # nothing else is left in it; the guard keeps them. Do not pass --wait`,
    );
  }
  if (to)
    steps.push(
      `${helmCommand(to.history ?? to.id, 'upgrade', 'CHART', '--install')}  # a chart that lists them under the same names`,
    );
  return steps;
}
