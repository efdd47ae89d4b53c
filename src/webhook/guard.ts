/** The flow of a request: judge it, look closer and judge again if need be, store notes, answer. */
import type { AuditEntry } from '../audit/entry';
import { ApiError } from '../kube/api';
import type { Ledger } from '../ledger/ledger';
import { POLICY_NAME, PROBE_ANSWER } from '../model/names';
import type { NoteChanges } from '../model/notes';
import { isContainer, isNamespace } from '../model/objects';
import type { Party } from '../model/party';
import type { GuardedRequest } from '../model/request';
import type { Survey } from '../model/survey';
import { isByGitOps } from '../rules/delete/by-gitops';
import { needsCatchUp, whileBehind, whileNotesAreUnstored } from '../rules/freshness';
import { judge, type Knowledge, noteChangesOf } from '../rules/judge';
import type { Judgement } from '../rules/mode';
import { kindsToSurvey } from '../rules/survey';
import { isSharedWithGitOps, releasesOfUnknownTenure } from '../sources/closer-look';
import type { Surveyor } from '../sources/surveyor';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { SECOND, withDeadline } from '../util/time';
import { NotebookFull } from './notebook';
import { type AdmissionResponse, allowed, answer } from './response';
import type { Review } from './review';

/** The API server waits for 3 s, and then the hook's failurePolicy decides in the guard's place. */
const TIME_TO_ANSWER = 2.5 * SECOND;
/** As long as a barrier may take. */
const GITOPS_PATIENCE = SECOND;

export interface GuardParts extends Knowledge {
  ledger: Ledger;
  feed: {
    readonly isLive: boolean;
    catchUp(): Promise<boolean>;
    catchUpGitOps(involved: Party[], deadline: number): Promise<boolean>;
  };
  pastReader: { read(releases: Party[]): Promise<void> };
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
      judgement = await this.judgeAfresh(judgement, deadline);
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

  private async judgeAfresh(first: Judgement, deadline: number): Promise<Judgement> {
    const { parts } = this;
    const { request } = first.situation;
    const judgeNow = (survey?: Survey): Judgement => judge(parts, request, parts.now(), survey);
    const caughtUp = await Promise.all([parts.feed.catchUp(), this.catchUpGitOps(first)]);
    if (caughtUp.includes(false)) return whileBehind(judgeNow());
    // What is inside a Namespace depends on which kinds are namespaced.
    if (isNamespace(request.ref)) await parts.servedTypes.learnUnknown(deadline);

    let judgement = judgeNow();
    const kinds = kindsToSurvey(judgement, parts.ledger);
    const survey = kinds && (await parts.surveyor.survey(request.stored, kinds, deadline));
    if (survey) judgement = judgeNow(survey);

    const { claims } = judgement.situation;
    const releases = releasesOfUnknownTenure(parts.ledger, request.stored, claims);
    if (releases.length === 0) return judgement;
    try {
      await withDeadline(parts.pastReader.read(releases), deadline);
      return judgeNow(survey);
    } catch (error) {
      parts.log.warn({ cause: messageOf(error) }, 'could not read the past revisions of a release');
      return whileBehind(judgement);
    }
  }

  /** False only if a GitOps tool itself asks: a broken one must not hold up Helm's users. */
  private async catchUpGitOps({ situation }: Judgement): Promise<boolean> {
    const { request, claims } = situation;
    const isAsking = isByGitOps(situation);
    const isConcerned = isContainer(request.ref) || isSharedWithGitOps(request.stored, claims);
    if (!isAsking && !isConcerned) return true;
    const trackers = claims.trackers.flatMap((name) => this.parts.ledger.gitOpsNamed(name));
    const involved = [...trackers, ...claims.holders];
    const isCurrent = await this.parts.feed.catchUpGitOps(involved, Date.now() + GITOPS_PATIENCE);
    return isCurrent || !isAsking;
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
