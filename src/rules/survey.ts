/** Which deletes need a look into a Namespace or CRD first, and at which kinds. */
import { isContainer } from '../model/objects';
import type { Party } from '../model/party';
import { operationsOf } from './delete/sender';
import { sendersOf } from './delete/senders';
import type { Judgement } from './mode';

interface Listings {
  kindsListedBy(party: Party): string[];
  kindsInside(namespace: string): string[];
}

/**
 * What a tool that runs in another cluster deploys is in no inventory here, so these are guessed.
 */
const COMMON_KINDS = ['ConfigMap', 'Secret', 'Service', 'Deployment.apps', 'StatefulSet.apps'];

/** The kinds to list in a Namespace or CRD that a party may be deleting. Undefined otherwise. */
export function kindsToSurvey(
  { situation, outcomes }: Judgement,
  ledger: Listings,
): string[] | undefined {
  const { request } = situation;
  if (request.operation !== 'DELETE' || !isContainer(request.ref)) return undefined;
  if (outcomes.every(({ decision }) => decision.freshness === 'any')) return undefined;
  const { possible, isByGitOps } = sendersOf({ ...situation, request });
  if (possible.length === 0 && !isByGitOps) return undefined;
  const listed = operationsOf(possible).flatMap(({ party }) => ledger.kindsListedBy(party));
  return isByGitOps ? [...listed, ...kindsForGitOps(ledger, request.ref.name)] : listed;
}

/** Only an object's own metadata tells whether a release that lists it was left behind. */
export function kindsForGitOps(ledger: Listings, namespace: string): string[] {
  return [...ledger.kindsInside(namespace), ...COMMON_KINDS];
}
