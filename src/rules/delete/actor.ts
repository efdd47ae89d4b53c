/**
 * A DELETE names no party. But a deployer stores its intent before it acts, so the actor is a
 * party that is dropping the object in an operation of this user's.
 */
import type { Claims, Dropper } from '../../model/claims';
import { compareParties, includesParty } from '../../model/party';
import type { Deleting } from '../situation';

/** A failed operation has usually stopped, so it must not lend its rights to a running one. */
const PHASE_RANK = { 'in-flight': 0, failed: 1, stale: 2 };

/** Sorts the likeliest first. */
function compareCandidates({ holders, owner }: Claims, left: Dropper, right: Dropper): number {
  // Blaming a party that still holds the object would hide its hold, and so allow the delete.
  const holds = ({ party }: Dropper): number => Number(includesParty(holders, party));
  const owns = ({ party }: Dropper): number => Number(party.name === owner);
  return (
    PHASE_RANK[left.phase] - PHASE_RANK[right.phase] ||
    holds(left) - holds(right) ||
    owns(right) - owns(left) ||
    right.writtenAt - left.writtenAt ||
    compareParties(left.party, right.party)
  );
}

export function findActor({ request, claims }: Deleting): Dropper | undefined {
  const candidates = claims.droppers.filter(
    ({ user }) => user === undefined || user === request.user,
  );
  candidates.sort((left, right) => compareCandidates(claims, left, right));
  return candidates[0];
}
