/** The one way into the rules, for the server and for the commands that predict it. */
import type { Facts } from '../model/facts';
import type { MarkedObject, Survey } from '../model/marks';
import type { NoteChanges } from '../model/notes';
import type { GuardedRequest } from '../model/request';
import type { KnownTools } from '../model/tool';
import type { Policy } from '../policy/policy';
import { gather } from '../util/groups';
import { decideDelete } from './delete/table';
import { applyMode, type Judgement } from './judgement';
import { decideUpdate } from './update/table';

export interface Knowledge {
  policy: Policy;
  tools: KnownTools;
  guardNamespace: string;
  ledger: { factsAbout(target: MarkedObject, now: number, survey?: Survey): Facts };
}

/** The verdict on the ledger as it stands. It has no side effect. */
export function judge(
  knowledge: Knowledge,
  request: GuardedRequest,
  now: number,
  survey?: Survey,
): Judgement {
  const { policy, tools, guardNamespace, ledger } = knowledge;
  const facts = ledger.factsAbout(request.stored, now, survey);
  if (request.operation === 'DELETE') {
    const deleting = { request, facts, policy, tools, guardNamespace, now };
    return applyMode(deleting, [decideDelete(deleting)]);
  }
  const updating = { request, facts, policy, tools, guardNamespace, now };
  return applyMode(updating, decideUpdate(updating));
}

/** What must change in the guard's notes before the client is answered. */
export function noteChangesOf({ situation, mode, outcomes }: Judgement): NoteChanges {
  const decisions = situation.request.dryRun ? [] : outcomes.map(({ decision }) => decision);
  return {
    store: mode === 'enforce' ? gather(decisions, (decision) => decision.notes) : [],
    forget: gather(decisions, (decision) => decision.voidNotes),
  };
}
