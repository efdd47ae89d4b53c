/** A DELETE names no release, but Helm stores its intent first: the actor is a release that this user is dropping the object from. */
import type { Claims, Dropper } from '../../model/claims';
import type { ReleaseId } from '../../sources/helm/marks';

// A failed operation has usually stopped, so it must not lend its rights to one that is still running.
const PHASE_RANK = { 'in-flight': 0, failed: 1, stale: 2 };

export function findActor(
  { droppers, holders }: Claims,
  user: string,
  owner: ReleaseId | undefined,
): Dropper | undefined {
  return droppers
    .filter((dropper) => dropper.user === undefined || dropper.user === user)
    .sort(
      (left, right) =>
        PHASE_RANK[left.phase] - PHASE_RANK[right.phase] ||
        // Blaming a release that still holds the object would hide its own claim, and so allow the delete.
        Number(holders.includes(left.release)) - Number(holders.includes(right.release)) ||
        Number(right.release === owner) - Number(left.release === owner) ||
        right.writtenAt - left.writtenAt ||
        // Replicas must agree even on a tie.
        (left.release < right.release ? -1 : 1),
    )[0];
}
