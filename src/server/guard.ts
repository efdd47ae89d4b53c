/** The flow of a request: judge it, look closer and judge again if need be, store notes, answer. */
import type { AuditEntry } from '../audit/entry';
import { mayPass } from '../kube/api';
import type { Ledger } from '../ledger/ledger';
import type { Survey } from '../model/marks';
import type { NoteChanges } from '../model/notes';
import { isContainer, isNamespace } from '../model/objects';
import { describeParty, type Party } from '../model/party';
import type { GuardedRequest } from '../model/request';
import { isGitOpsAccount } from '../rules/delete/gitops-senders';
import {
  kindsToSurvey,
  needsCatchUp,
  whileBehind,
  whileNotesAreUnstored,
} from '../rules/inquiries';
import { judge, type Knowledge, noteChangesOf } from '../rules/judge';
import type { Judgement } from '../rules/judgement';
import { isSharedWithGitOps, releasesOfUnknownTenure } from '../sources/helm/watch/past-reader';
import { dependsOn, type SlowRelease } from '../sources/helm/watch/slow-releases';
import type { Surveyor } from '../sources/surveyor';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { SECOND, withDeadline } from '../util/time';
import { type KnownVolumes, Origins } from './grace/origins';
import { NotebookFull } from './notebook';
import { answerProbe, isProbe, type Writers } from './probe-answer';
import { type AdmissionResponse, allowed, answer } from './response';
import type { Review } from './review';
import { timeToAnswer } from './time-to-answer';

/** As long as a barrier waits for a watch. */
const GITOPS_PATIENCE = SECOND;
const SLOW_RELEASE_PATIENCE = SECOND;

export interface GuardParts extends Knowledge {
  ledger: Ledger;
  feed: Writers['feed'] & {
    readonly isLive: boolean;
    readonly slowReleases: SlowRelease[];
    catchUp(): Promise<boolean>;
    catchUpGitOps(involved: Party[], deadline: number): Promise<boolean>;
  };
  pastReader: { read(releases: Party[]): Promise<void> };
  servedTypes: { learnUnknown(deadline: number): Promise<void> };
  volumes: KnownVolumes;
  surveyor: Pick<Surveyor, 'survey'>;
  notebook: Writers['notebook'] & { write(changes: NoteChanges): Promise<void> };
  trail: { report(entry: AuditEntry, isSilent: boolean): void };
  store: Writers['store'];
  log: Log;
  now(): number;
}

export class Guard {
  private readonly origins: Origins;

  constructor(private readonly parts: GuardParts) {
    this.origins = new Origins(parts.volumes, (origin) => this.conclude(origin));
  }

  /** Each route judges one operation, and lets any other pass. */
  async admit(
    review: Review,
    operation: GuardedRequest['operation'],
    timeout?: number,
  ): Promise<AdmissionResponse> {
    const { uid, request } = review;
    if (request?.operation !== operation) return allowed(uid);
    const { parts } = this;
    const deadline = Date.now() + timeToAnswer(timeout);
    if (isProbe(request, parts.guardNamespace)) {
      return { ...allowed(uid), warnings: await answerProbe(request, parts, deadline) };
    }

    let judgement = judge(parts, request, parts.now());
    if (needsCatchUp(judgement, parts.feed)) {
      judgement = await this.judgeAfresh(judgement, deadline);
    }
    const changes = noteChangesOf(judgement);
    if (changes.store.length > 0 || changes.forget.length > 0) {
      judgement = await this.writeNotes(judgement, changes, deadline);
    }
    return this.conclude(this.origins.noting(judgement));
  }

  /** Judges again, once the ledger has all that the verdict depends on. It has no side effect. */
  async judgeAfresh(first: Judgement, deadline: number): Promise<Judgement> {
    const { parts } = this;
    const { request } = first.situation;
    const judgeNow = (survey?: Survey): Judgement => judge(parts, request, parts.now(), survey);
    if (!(await this.catchUp(first, deadline))) return whileBehind(judgeNow());
    // What is inside a Namespace depends on which kinds are namespaced.
    if (isNamespace(request.ref)) await parts.servedTypes.learnUnknown(deadline);

    let judgement = judgeNow();
    const kinds = kindsToSurvey(judgement, parts.ledger);
    const survey = kinds && (await parts.surveyor.survey(request.stored, kinds, deadline));
    if (survey) judgement = judgeNow(survey);

    const { facts } = judgement.situation;
    const releases = releasesOfUnknownTenure(parts.ledger, request.stored, facts);
    if (releases.length === 0) return judgement;
    try {
      await withDeadline(parts.pastReader.read(releases), deadline);
      return judgeNow(survey);
    } catch (error) {
      parts.log.warn({ cause: messageOf(error) }, 'could not read the past revisions of a release');
      return whileBehind(judgement);
    }
  }

  /** Whether the ledger has come to know, in time, all that the verdict depends on. */
  private async catchUp(first: Judgement, deadline: number): Promise<boolean> {
    try {
      const both = Promise.all([this.parts.feed.catchUp(), this.catchUpGitOps(first)]);
      if ((await withDeadline(both, deadline)).includes(false)) return false;
      const patience = Math.min(deadline, Date.now() + SLOW_RELEASE_PATIENCE);
      await this.awaitSlowReleases(first.situation.request, patience);
      return true;
    } catch (error) {
      this.parts.log.warn({ cause: messageOf(error) }, 'could not catch up in time for a verdict');
      return false;
    }
  }

  /** What one release turns out to list can make the verdict depend on another. */
  private async awaitSlowReleases(request: GuardedRequest, deadline: number): Promise<void> {
    for (let next = this.nextAwaited(request); next; next = this.nextAwaited(request)) {
      const { party, done } = next;
      await withDeadline(done, deadline).catch(() => {
        throw new Error(`the records of ${describeParty(party)} are still being read`);
      });
      // A new list abandons the reads under way, so their end would prove nothing.
      if (!this.parts.feed.isLive) throw new Error('the watch on release records was lost');
    }
  }

  private nextAwaited(request: GuardedRequest): SlowRelease | undefined {
    const { parts } = this;
    const { slowReleases } = parts.feed;
    if (slowReleases.length === 0) return undefined;
    const { situation, outcomes } = judge(parts, request, parts.now());
    const hasActor = outcomes.some(({ decision }) => decision.actor);
    const question = { request, facts: situation.facts, hasActor };
    return slowReleases.find((release) => dependsOn(release, parts.ledger, question));
  }

  /** False only if a GitOps tool itself asks: a broken one must not hold up Helm's users. */
  private async catchUpGitOps({ situation }: Judgement): Promise<boolean> {
    const { request, facts } = situation;
    const isAsking = isGitOpsAccount(situation);
    const isConcerned = isContainer(request.ref) || isSharedWithGitOps(request.stored, facts);
    if (!isAsking && !isConcerned) return true;
    const trackers = facts.trackers.flatMap(({ name }) => this.parts.ledger.partiesNamed(name));
    const involved = [...trackers, ...facts.holders];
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
      const isPassing = mayPass(error) && !(error instanceof NotebookFull);
      return isPassing ? whileNotesAreUnstored(judgement) : judgement;
    }
  }

  /** Puts the decisions on the trail, and gives the answer. */
  conclude(judgement: Judgement): AdmissionResponse {
    const { response, reports } = answer(judgement);
    if (judgement.situation.request.dryRun) return response;
    for (const { decision, entry } of reports) {
      this.parts.trail.report(entry, decision.action === 'allow' && decision.notice === 'silent');
    }
    return response;
  }
}
