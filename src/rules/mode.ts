/** Only `enforce` acts. `warn` tells the client what it would have done, and `audit` only records it. */
import { type AuditEntry, decisionId, SCHEMA_VERSION, type Verdict } from '../audit/entry';
import { namespaceOf } from '../model/objects';
import { type Mode, modeIn } from '../policy/policy';
import type { Decision } from '../model/decision';
import type { GuardedRequest, Situation } from '../model/request';
import { describeField } from './update/table';

/** A decision after the mode has had its say. */
export interface Outcome {
  decision: Decision;
  entry: AuditEntry;
}

export function modeOf({ policy, request }: Situation<GuardedRequest>): Mode {
  return modeIn(policy, namespaceOf(request.ref));
}

function verdictOf(decision: Decision, mode: Mode): Verdict {
  if (decision.action === 'allow')
    return decision.notice === 'warned' && mode !== 'audit' ? 'warn' : 'allow';
  if (decision.rule === 'ledger-behind') return 'retry';
  return mode === 'enforce' ? decision.action : `would-${decision.action}`;
}

export function applyMode(situation: Situation<GuardedRequest>, decision: Decision): Outcome {
  const { request, claims, now } = situation;
  const { group, kind, namespace, name } = request.ref;
  const mode = modeOf(situation);
  const entry: AuditEntry = {
    schema: SCHEMA_VERSION,
    id: undefined,
    requestId: request.id,
    operation: request.operation,
    rule: decision.rule,
    verdict: verdictOf(decision, mode),
    mode,
    object: {
      group,
      version: request.version,
      kind,
      namespace,
      name,
      uid: request.oldObject.metadata.uid,
    },
    owner: decision.owner ?? null,
    actor: decision.actor ?? null,
    holders: claims.holders,
    user: request.user,
    code: decision.action === 'refuse' && mode === 'enforce' ? decision.code : undefined,
    restored: decision.action === 'restore' ? decision.fields.map(describeField) : undefined,
    reason: decision.reason,
    message: decision.message,
  };
  const joinsTrail =
    decision.action !== 'allow' || decision.notice === 'recorded' || decision.notice === 'warned';
  if (joinsTrail && !request.dryRun) entry.id = decisionId(entry, now);
  return { decision, entry };
}
