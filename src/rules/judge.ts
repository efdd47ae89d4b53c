/** The one way into the rules, for the server and for the commands that predict it. */
import type { Claims } from '../model/claims';
import type { MarkedObject } from '../model/marks';
import type { NoteChanges } from '../model/notes';
import { isContainer } from '../model/objects';
import type { Party } from '../model/party';
import type { GuardedRequest } from '../model/request';
import type { Survey } from '../model/survey';
import type { Policy } from '../policy/policy';
import { isByGitOps } from './delete/by-gitops';
import { suspectsOf } from './delete/suspects';
import { decideDelete } from './delete/table';
import { applyMode, type Judgement } from './mode';
import { decideUpdate } from './update/table';

export interface Knowledge {
  policy: Policy;
  guardNamespace: string;
  ledger: { claims(target: MarkedObject, now: number, survey?: Survey): Claims };
}

interface Listings {
  kindsListedBy(party: Party): string[];
  kindsInside(namespace: string): string[];
}

/**
 * What a tool that runs in another cluster deploys is in no inventory here, so these are guessed.
 */
const COMMON_KINDS = ['ConfigMap', 'Secret', 'Service', 'Deployment.apps', 'StatefulSet.apps'];

/** The verdict on the ledger as it stands. It has no side effect. */
export function judge(
  knowledge: Knowledge,
  request: GuardedRequest,
  now: number,
  survey?: Survey,
): Judgement {
  const { policy, guardNamespace, ledger } = knowledge;
  const known = { claims: ledger.claims(request.stored, now, survey), policy, guardNamespace, now };
  const decisions =
    request.operation === 'DELETE'
      ? [decideDelete({ ...known, request })]
      : decideUpdate({ ...known, request });
  return applyMode({ ...known, request }, decisions);
}

/** What must change in the guard's notes before the client is answered. */
export function noteChangesOf({ situation, mode, outcomes }: Judgement): NoteChanges {
  const decisions = situation.request.dryRun ? [] : outcomes.map(({ decision }) => decision);
  return {
    store: mode === 'enforce' ? decisions.flatMap((decision) => decision.notes ?? []) : [],
    forget: decisions.flatMap((decision) => decision.voidNotes ?? []),
  };
}

/** The kinds to list in a Namespace or CRD that a party may be deleting. Undefined otherwise. */
export function kindsToSurvey(
  { situation, outcomes }: Judgement,
  ledger: Listings,
): string[] | undefined {
  const { request } = situation;
  if (request.operation !== 'DELETE' || !isContainer(request.ref)) return undefined;
  if (outcomes.every(({ decision }) => decision.freshness === 'any')) return undefined;
  const deleting = { ...situation, request };
  const suspects = suspectsOf(deleting);
  if (suspects.length > 0) return suspects.flatMap(({ party }) => ledger.kindsListedBy(party));
  return isByGitOps(deleting) ? kindsForGitOps(ledger, request.ref.name) : undefined;
}

/** Only an object's own metadata tells whether a release that lists it was left behind. */
export function kindsForGitOps(ledger: Listings, namespace: string): string[] {
  return [...ledger.kindsInside(namespace), ...COMMON_KINDS];
}
