/** The watch can lag. This says when a verdict must not rest on that, and what to do if the ledger cannot catch up. */
import { describeObject, isContainer } from '../model/objects';
import type { Claims } from '../model/claims';
import { ownerOf } from '../sources/helm/marks';
import type { Decision, Refuse } from '../model/decision';
import { lostMarks } from './update/marks';
import type { DeleteRequest, GuardedRequest, Situation, UpdateRequest } from '../model/request';

export function needsCatchUp(
  { request, claims }: Situation<GuardedRequest>,
  decisions: Decision[],
  isLive: boolean,
): boolean {
  const [first] = decisions;
  if (!first || first.rule === 'exempt' || first.rule === 'override') return false;
  if (decisions.some((decision) => decision.action === 'refuse')) return true;
  if (request.operation === 'DELETE') return deleteNeedsCatchUp(request, claims, first, isLive);
  return updateNeedsCatchUp(request, claims, decisions);
}

function deleteNeedsCatchUp(
  request: DeleteRequest,
  claims: Claims,
  decision: Decision,
  isLive: boolean,
): boolean {
  if (isContainer(request.ref)) return true;
  if (decision.action === 'allow' && decision.routine) return !isLive;
  return decision.owner !== undefined || claims.holders.length > 0;
}

/** These verdicts would differ if a holder or a surrender had appeared a moment ago. */
function updateNeedsCatchUp(
  request: UpdateRequest,
  claims: Claims,
  decisions: Decision[],
): boolean {
  const { metadata } = request.oldObject;
  if (metadata.deletionTimestamp) return false;
  return (
    decisions.some(
      ({ rule }) => rule === 'transfer' || (rule === 'finalizer-removal' && !claims.holders.length),
    ) ||
    (!claims.holders.includes(ownerOf(metadata) ?? '') &&
      lostMarks(metadata, request.object.metadata).length > 0)
  );
}

/** An update that the old ledger allows goes ahead: the mutating hook fails open too. */
export function mustWait({ request }: Situation<GuardedRequest>, decisions: Decision[]): boolean {
  return (
    request.operation === 'DELETE' || decisions.some((decision) => decision.action === 'refuse')
  );
}

export function ledgerBehind(
  { request }: Situation<GuardedRequest>,
  owner: string | undefined,
): Refuse {
  const message = `cannot judge ${describeObject(request.ref)} until it has caught up with Helm's records`;
  return {
    action: 'refuse',
    code: 503,
    rule: 'ledger-behind',
    message,
    advice: 'Try again, or run release-guard doctor',
    owner,
  };
}
