/** The flow of a request: claims, rules, mode, response, audit. */
import type { AuditEntry } from '../audit/entry';
import { messageOf } from '../common/errors';
import type { Log } from '../common/log';
import { POLICY_NAME, PROBE_ANSWER } from '../common/names';
import type { KubeObject, ObjectRef } from '../common/objects';
import type { Claims } from '../helm/claims';
import type { ReleaseId } from '../helm/marks';
import type { Policy } from '../policy/policy';
import type { Decision } from '../rules/decision';
import { decideDelete } from '../rules/delete';
import type { DeleteRequest, GuardedRequest, Situation, UpdateRequest } from '../rules/request';
import { decideUpdate } from '../rules/update';
import { ledgerBehind, mustWait, needsCatchUp } from './freshness';
import { applyMode, modeOf, type Outcome } from './mode';
import { type AdmissionResponse, allowed, respond } from './response';
import type { Review } from './review';

export interface Knowledge {
  policy: Policy;
  guardNamespace: string;
  ledger: { claims(ref: ObjectRef, object: KubeObject, now: number): Claims };
}

export interface GuardParts extends Knowledge {
  feed: {
    readonly isLive: boolean;
    catchUp(): Promise<boolean>;
    surrenders: {
      note(
        uid: string,
        surrender: { release: ReleaseId; object: ObjectRef; at: number },
      ): Promise<void>;
      forget(uids: string[]): Promise<void>;
    };
  };
  record(entry: AuditEntry, silent: boolean): void;
  log: Log;
  now(): number;
}

interface Judgement {
  situation: Situation<GuardedRequest>;
  decisions: Decision[];
}

function isDeleting(situation: Situation<GuardedRequest>): situation is Situation<DeleteRequest> {
  return situation.request.operation === 'DELETE';
}

function judge(
  { policy, guardNamespace, ledger }: Knowledge,
  request: GuardedRequest,
  now: number,
): Judgement {
  const situation = {
    request,
    claims: ledger.claims(request.ref, request.oldObject, now),
    policy,
    guardNamespace,
    now,
  };
  return {
    situation,
    decisions: isDeleting(situation)
      ? [decideDelete(situation)]
      : decideUpdate(situation as Situation<UpdateRequest>),
  };
}

/** The server's verdict on a ledger that is taken to be current, with no side effect. */
export function evaluate(knowledge: Knowledge, request: GuardedRequest, now: number): Outcome[] {
  const { situation, decisions } = judge(knowledge, request, now);
  return decisions.map((decision) => applyMode(situation, decision));
}

export class Guard {
  constructor(private readonly parts: GuardParts) {}

  /** Answers without a promise unless it has to wait for the cluster. */
  admit(
    { uid, request }: Review,
    operation: GuardedRequest['operation'],
  ): AdmissionResponse | Promise<AdmissionResponse> {
    if (request?.operation !== operation) return allowed(uid);
    const { parts } = this;
    if (
      request.dryRun &&
      request.ref.name === POLICY_NAME &&
      request.ref.namespace === parts.guardNamespace
    )
      return { ...allowed(uid), warnings: [PROBE_ANSWER] };
    const judgement = judge(parts, request, parts.now());
    return needsCatchUp(judgement.situation, judgement.decisions, parts.feed.isLive)
      ? this.admitCarefully(request)
      : this.conclude(judgement);
  }

  private async admitCarefully(request: GuardedRequest): Promise<AdmissionResponse> {
    const isCurrent = await this.parts.feed.catchUp();
    const { situation, decisions } = judge(this.parts, request, this.parts.now());
    if (!isCurrent && modeOf(situation) === 'enforce' && mustWait(situation, decisions)) {
      return this.conclude({
        situation,
        decisions: [ledgerBehind(situation, decisions[0]?.owner)],
      });
    }
    if (!request.dryRun) {
      await this.updateSurrenders(situation, decisions).catch((error) =>
        this.parts.log.error({ cause: messageOf(error) }, 'could not update the surrenders'),
      );
    }
    return this.conclude({ situation, decisions });
  }

  /** Before the answer, so that the client's next request finds the note on any replica. */
  private async updateSurrenders(
    situation: Situation<GuardedRequest>,
    decisions: Decision[],
  ): Promise<void> {
    const {
      request: {
        ref,
        oldObject: {
          metadata: { uid },
        },
      },
      claims,
      now,
    } = situation;
    const { surrenders } = this.parts.feed;
    for (const decision of uid ? decisions : []) {
      const isRefused = decision.action === 'refuse' && modeOf(situation) === 'enforce';
      if (
        isRefused &&
        decision.surrender &&
        decision.owner &&
        claims.surrenderedBy !== decision.owner
      ) {
        await surrenders.note(uid ?? '', { release: decision.owner, object: ref, at: now });
      }
      // Should the object return to that owner, it is a new claim.
      if (!isRefused && decision.rule === 'transfer' && claims.surrenderedBy)
        await surrenders.forget([uid ?? '']);
    }
  }

  private conclude({ situation, decisions }: Judgement): AdmissionResponse {
    const outcomes = decisions.map((decision) => applyMode(situation, decision));
    const response = respond(situation.request, outcomes);
    if (situation.request.dryRun) return response;
    for (const { decision, entry } of outcomes)
      this.parts.record(entry, decision.action === 'allow' && decision.notice === 'silent');
    return response;
  }
}
