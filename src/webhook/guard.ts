/** The flow of a request: judge it, catch up and judge again if need be, store notes, answer. */
import type { AuditEntry } from '../audit/entry';
import { POLICY_NAME, PROBE_ANSWER } from '../model/names';
import type { NoteChanges } from '../model/notes';
import { isNamespace } from '../model/objects';
import type { GuardedRequest } from '../model/request';
import { needsCatchUp, whileBehind } from '../rules/freshness';
import { judge, type Knowledge, noteChangesOf } from '../rules/judge';
import type { Judgement } from '../rules/mode';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { SECOND } from '../util/time';
import { type AdmissionResponse, allowed, answer } from './response';
import type { Review } from './review';

/** For each of two calls, so that a barrier still fits into the webhook's timeout of 3 s. */
const DISCOVERY_TIMEOUT = 0.4 * SECOND;

export interface GuardParts extends Knowledge {
  feed: { readonly isLive: boolean; catchUp(): Promise<boolean> };
  servedTypes: { learnUnknown(timeout: number): Promise<void> };
  notebook: { write(changes: NoteChanges): Promise<void> };
  trail: { report(entry: AuditEntry, isSilent: boolean): void };
  log: Log;
  now(): number;
}

export class Guard {
  constructor(private readonly parts: GuardParts) {}

  /** Each route judges one operation, and lets any other pass. */
  async admit(review: Review, operation: GuardedRequest['operation']): Promise<AdmissionResponse> {
    const { uid, request } = review;
    if (request?.operation !== operation) return allowed(uid);
    if (this.isProbe(request)) return { ...allowed(uid), warnings: [PROBE_ANSWER] };

    const { parts } = this;
    let judgement = judge(parts, request, parts.now());
    if (needsCatchUp(judgement, parts.feed.isLive)) judgement = await this.judgeAfresh(request);
    const changes = noteChangesOf(judgement);
    if (changes.store.length > 0 || changes.forget.length > 0) await this.writeNotes(changes);
    return this.conclude(judgement);
  }

  /** A dry run on the policy's ConfigMap is how `doctor` and `dev` learn that requests arrive. */
  private isProbe({ dryRun, ref }: GuardedRequest): boolean {
    return dryRun && ref.name === POLICY_NAME && ref.namespace === this.parts.guardNamespace;
  }

  private async judgeAfresh(request: GuardedRequest): Promise<Judgement> {
    const { parts } = this;
    const isCurrent = await parts.feed.catchUp();
    // What is inside a Namespace depends on which kinds are namespaced.
    if (isCurrent && isNamespace(request.ref)) {
      await parts.servedTypes.learnUnknown(DISCOVERY_TIMEOUT);
    }
    const judgement = judge(parts, request, parts.now());
    return isCurrent ? judgement : whileBehind(judgement);
  }

  /** Before the answer, so that the client's next request finds the notes on any replica. */
  private async writeNotes(changes: NoteChanges): Promise<void> {
    try {
      await this.parts.notebook.write(changes);
    } catch (error) {
      this.parts.log.error({ cause: messageOf(error) }, 'could not update the surrenders');
    }
  }

  private conclude(judgement: Judgement): AdmissionResponse {
    const { response, reports } = answer(judgement);
    if (judgement.situation.request.dryRun) return response;
    for (const { decision, entry } of reports) {
      this.parts.trail.report(entry, decision.action === 'allow' && decision.notice === 'silent');
    }
    return response;
  }
}
