/** The flow of a request: claims, rules, mode, response, audit. */
import type { AuditEntry } from '../audit/entry';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { POLICY_NAME, PROBE_ANSWER } from '../model/names';
import type { KubeObject, ObjectRef } from '../model/objects';
import type { Claims } from '../model/claims';
import type { ReleaseId } from '../sources/helm/marks';
import type { Policy } from '../policy/policy';
import type { Decision, Refuse } from '../model/decision';
import { decideDelete } from '../rules/delete/table';
import type { DeleteRequest, GuardedRequest, Situation, UpdateRequest } from '../model/request';
import { decideUpdate } from '../rules/update/table';
import { ledgerBehind, mustWait, needsCatchUp } from '../rules/freshness';
import { applyMode, modeOf, type Outcome } from '../rules/mode';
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

/** The owner that gives the object up in this refused request, unless that is already known. */
function newSurrender({ surrender, owner }: Refuse, claims: Claims): ReleaseId | undefined {
  return surrender && claims.surrenderedBy !== owner ? owner : undefined;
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
    const { request, claims, now } = situation;
    const { uid } = request.oldObject.metadata;
    if (!uid) return;
    const { surrenders } = this.parts.feed;
    for (const decision of decisions) {
      if (decision.action === 'refuse' && modeOf(situation) === 'enforce') {
        const release = newSurrender(decision, claims);
        if (release) await surrenders.note(uid, { release, object: request.ref, at: now });
      } else if (decision.rule === 'transfer' && claims.surrenderedBy) {
        // Should the object return to that owner, it is a new claim.
        await surrenders.forget([uid]);
      }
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
