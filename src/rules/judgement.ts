/** What a verdict depends on, and what becomes of it. */
import type { Decision, Refuse, Verdict } from '../model/decision';
import type { Facts } from '../model/facts';
import { namespaceOf } from '../model/objects';
import type { DeleteRequest, GuardedRequest, UpdateRequest } from '../model/request';
import type { KnownTools } from '../model/tool';
import { modeIn, type Mode, type Policy } from '../policy/policy';

/** Everything that a verdict depends on. */
export interface Situation<Request extends GuardedRequest = GuardedRequest> {
  request: Request;
  facts: Facts;
  policy: Policy;
  tools: KnownTools;
  guardNamespace: string;
  now: number;
}

export type Deleting = Situation<DeleteRequest>;
export type Updating = Situation<UpdateRequest>;

/** A decision after the mode has had its say. */
export interface Outcome {
  decision: Decision;
  verdict: Verdict;
  /** The status with which the request is really refused. */
  code: number | undefined;
}

export interface Judgement {
  situation: Situation;
  mode: Mode;
  /** One for a DELETE. One write can bring several, such as a transfer and a restore. */
  outcomes: Outcome[];
}

function verdictOf(decision: Decision, mode: Mode): Verdict {
  if (decision.action === 'allow') {
    return decision.notice === 'warned' && mode !== 'audit' ? 'warn' : 'allow';
  }
  if (decision.action === 'refuse' && decision.code === 503) return 'retry';
  return mode === 'enforce' ? decision.action : `would-${decision.action}`;
}

/**
 * Only `enforce` acts. `warn` tells the client what it would have done, and `audit` tells only the
 * audit trail.
 */
export function applyMode(
  situation: Situation,
  decisions: Decision[],
  mode = modeIn(situation.policy, namespaceOf(situation.request.ref)),
): Judgement {
  const outcomes = decisions.map((decision) => ({
    decision,
    verdict: verdictOf(decision, mode),
    code: decision.action === 'refuse' && mode === 'enforce' ? decision.code : undefined,
  }));
  return { situation, mode, outcomes };
}

export function refusalIn({ outcomes }: Judgement): Refuse | undefined {
  return outcomes.map(({ decision }) => decision).find((one) => one.action === 'refuse');
}
