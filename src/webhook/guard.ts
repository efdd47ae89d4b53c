/** The flow of a request: judge it, look closer and judge again if need be, store notes, answer. */
import type { AuditEntry } from '../audit/entry';
import { ApiError } from '../kube/api';
import type { Ledger } from '../ledger/ledger';
import { POLICY_NAME, PROBE_ANSWER } from '../model/names';
import type { NoteChanges } from '../model/notes';
import { isNamespace } from '../model/objects';
import type { GuardedRequest } from '../model/request';
import { needsCatchUp, whileBehind, whileNotesAreUnstored } from '../rules/freshness';
import { judge, type Knowledge, noteChangesOf, partiesToSurveyFor } from '../rules/judge';
import type { Judgement } from '../rules/mode';
import type { Surveyor } from '../sources/surveyor';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { SECOND, withDeadline } from '../util/time';
import { NotebookFull } from './notebook';
import { type AdmissionResponse, allowed, answer } from './response';
import type { Review } from './review';

/** The API server waits for 3 s, and then the hook's failurePolicy decides in the guard's place. */
const TIME_TO_ANSWER = 2.5 * SECOND;

export interface GuardParts extends Knowledge {
  ledger: Ledger;
  feed: { readonly isLive: boolean; catchUp(): Promise<boolean> };
  servedTypes: { learnUnknown(deadline: number): Promise<void> };
  surveyor: Pick<Surveyor, 'survey'>;
  notebook: { write(changes: NoteChanges): Promise<void> };
  trail: { report(entry: AuditEntry, isSilent: boolean): void };
  log: Log;
  now(): number;
}

/** A client gives up after ten retries, so it is asked for one only if that can help. */
function isPassing(error: unknown): boolean {
  if (error instanceof NotebookFull) return false;
  return !(error instanceof ApiError) || error.status >= 500 || [409, 429].includes(error.status);
}

export class Guard {
  constructor(private readonly parts: GuardParts) {}

  /** Each route judges one operation, and lets any other pass. */
  async admit(review: Review, operation: GuardedRequest['operation']): Promise<AdmissionResponse> {
    const { uid, request } = review;
    if (request?.operation !== operation) return allowed(uid);
    if (this.isProbe(request)) return { ...allowed(uid), warnings: [PROBE_ANSWER] };

    const { parts } = this;
    const deadline = Date.now() + TIME_TO_ANSWER;
    let judgement = judge(parts, request, parts.now());
    if (needsCatchUp(judgement, parts.feed.isLive)) {
      judgement = await this.judgeAfresh(request, deadline);
    }
    const changes = noteChangesOf(judgement);
    if (changes.store.length > 0 || changes.forget.length > 0) {
      judgement = await this.writeNotes(judgement, changes, deadline);
    }
    return this.conclude(judgement);
  }

  /** A dry run on the policy's ConfigMap is how `doctor` and `dev` learn that requests arrive. */
  private isProbe({ dryRun, ref }: GuardedRequest): boolean {
    return dryRun && ref.name === POLICY_NAME && ref.namespace === this.parts.guardNamespace;
  }

  private async judgeAfresh(request: GuardedRequest, deadline: number): Promise<Judgement> {
    const { parts } = this;
    if (!(await parts.feed.catchUp())) return whileBehind(judge(parts, request, parts.now()));
    // What is inside a Namespace depends on which kinds are namespaced.
    if (isNamespace(request.ref)) await parts.servedTypes.learnUnknown(deadline);
    const judgement = judge(parts, request, parts.now());

    const parties = partiesToSurveyFor(judgement);
    if (parties.length === 0) return judgement;
    const inventories = parties.flatMap((party) => parts.ledger.inventoryOf(party) ?? []);
    const survey = await parts.surveyor.survey(request.stored, inventories, deadline);
    return judge(parts, request, parts.now(), survey);
  }

  /** Before the answer, so that the client's next request finds the notes on any replica. */
  private async writeNotes(
    judgement: Judgement,
    changes: NoteChanges,
    deadline: number,
  ): Promise<Judgement> {
    try {
      await withDeadline(this.parts.notebook.write(changes), deadline);
      return judgement;
    } catch (error) {
      this.parts.log.error({ cause: messageOf(error) }, 'could not store a note');
      return isPassing(error) ? whileNotesAreUnstored(judgement) : judgement;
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
