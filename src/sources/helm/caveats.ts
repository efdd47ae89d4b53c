/** Helm takes the guard's 404 for a delete that worked, and so does not expect the object again. */
import type { Party } from '../../model/party';
import { helmCommand } from './advice';
import type { Operation } from './operations';

export function caveatOf(release: Party, { verb, sources }: Operation): string | undefined {
  if (verb === 'uninstall') {
    return 'With --wait, Helm waits for this object until its timeout, and then reports a failure.';
  }
  const [source] = sources;
  if (verb !== 'upgrade' || !source) return undefined;
  // With no revision named, the second rollback would go to the broken one.
  const rollback = helmCommand(release, 'rollback', String(source.header.version));
  return (
    'Helm 3 fails its first rollback onto a kept object, even under --atomic. ' +
    `If that happens, a second one mends it: ${rollback}`
  );
}
