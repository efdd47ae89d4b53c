/** Helm may take a refused delete for one that worked, and then does not expect the object. */
import type { Caveats } from '../../../model/inventory';
import type { Party } from '../../../model/party';
import { helmCommand } from '../advice';
import type { Operation } from './operations';

const WAITS_IN_VAIN =
  'With --wait, Helm waits for this object until its timeout, and then reports a failure.';

export function caveatsOf(release: Party, { verb, sources }: Operation): Caveats | undefined {
  // A 403 ends an uninstall before it waits.
  if (verb === 'uninstall') return { 404: WAITS_IN_VAIN };
  const [source] = sources;
  if (verb !== 'upgrade' || !source) return undefined;
  // With no revision named, the second rollback would go to the broken one.
  const rollback = helmCommand(release, 'rollback', String(source.header.version));
  const failsRollback =
    'Helm 3 fails its first rollback onto a kept object, even under --atomic. ' +
    `If that happens, a second one mends it: ${rollback}`;
  // Helm 3 goes on with an upgrade after either answer.
  return { 403: failsRollback, 404: failsRollback };
}
