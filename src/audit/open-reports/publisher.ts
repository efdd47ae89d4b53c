/**
 * Keeps one subject's reports equal to its drafts. Every replica does so, and none leads: they make
 * the same drafts, so whichever comes second finds nothing to write.
 */
import { type Api, type ApiError, hasStatus } from '../../kube/api';
import { ignoring, mergePatch } from '../../kube/requests';
import type { ObjectMeta } from '../../model/objects';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { backoff, HOUR, MINUTE, SECOND, sleep } from '../../util/time';
import { ALL_REPORTS, DIGEST, type Draft, type Drafts, reportOf, reportPath } from './report';

/** What one family of reports is about. Every replica must make the same drafts of it. */
export interface Subject {
  /** The name of its report in each namespace. */
  readonly name: string;
  /** Whether this replica knows of a change since the last drafts. It costs no request. */
  hasChanged(): boolean | Promise<boolean>;
  /** Undefined while this replica cannot tell what the reports should hold. */
  drafts(): Promise<Drafts | undefined>;
  /** A further wait between two looks, which grows with what a look costs. */
  rest(): number;
}

const SHORTEST_WAIT = 5 * SECOND;
const LONGEST_BACKOFF = MINUTE;
/** For what no replica is told of: a decision grew old, or someone deleted a report. */
const RECHECK_INTERVAL = 10 * MINUTE;
/** With these, the API server refuses one report and would refuse it again. */
const REFUSALS = [400, 403, 404, 413, 422];
const REFUSAL_REMEMBERED_FOR = HOUR;

class NotServed extends Error {}

/** Decisions outlive their namespace, so this is no fault. */
function isNamespaceGone({ status, message }: ApiError): boolean {
  return status === 404 || message.includes('being terminated');
}

export class Publisher {
  private nextRecheck = 0;
  private failures = 0;
  private lastCause = '';
  /** By namespace: the draft that was refused, which is not tried again at every change. */
  private readonly refused = new Map<string, { digest: string; until: number }>();

  constructor(
    private readonly api: Api,
    private readonly subject: Subject,
    private readonly log: Log,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      await this.publishIfDue(stopping).catch((error) => this.noteFailure(error));
      const wait = Math.max(SHORTEST_WAIT, backoff(this.failures, LONGEST_BACKOFF));
      await sleep(Math.min(wait + this.subject.rest(), RECHECK_INTERVAL), stopping);
    }
  }

  private async publishIfDue(stopping: AbortSignal): Promise<void> {
    const isDue = Date.now() >= this.nextRecheck || (await this.subject.hasChanged());
    if (!isDue) return;
    this.nextRecheck = 0;
    const isComplete = await this.publish(stopping);
    if (isComplete) this.nextRecheck = Date.now() + RECHECK_INTERVAL;
    this.failures = 0;
    this.lastCause = '';
  }

  /** A cause is logged once, for as long as it lasts. */
  private noteFailure(error: unknown): void {
    this.failures++;
    const cause = messageOf(error);
    if (cause === this.lastCause) return;
    this.lastCause = cause;
    const report = this.subject.name;
    // The first list of a new CRD gets a 429, while the API server fills its cache.
    const isExpected = error instanceof NotServed || hasStatus(error, 429);
    if (isExpected) this.log.info({ report, cause }, 'the reports must wait');
    else this.log.warn({ report, cause }, 'could not publish the reports');
  }

  /** Returns false if another pass is needed. */
  private async publish(stopping: AbortSignal): Promise<boolean> {
    // The reports are listed before the drafts are made, and each write names the version that was
    // listed. So a slow replica gets a conflict, and cannot replace a newer report with its own.
    const published = await this.listPublished();
    const drafts = await this.subject.drafts();
    if (!drafts) return false;
    this.forgetOldRefusals();
    let isComplete = true;
    for (const namespace of new Set([...drafts.keys(), ...published.keys()])) {
      if (stopping.aborted) return false;
      const isDone = await this.update(namespace, drafts.get(namespace), published.get(namespace));
      if (!isDone) isComplete = false;
    }
    return isComplete;
  }

  /** Other tools can keep a report for every object, so this asks the API server's cache. */
  private async listPublished(): Promise<Map<string, ObjectMeta>> {
    const published = new Map<string, ObjectMeta>();
    const query = { fieldSelector: `metadata.name=${this.subject.name}` };
    for (const path of ALL_REPORTS) {
      const listing = this.api.listCached(path, { query, metadataOnly: 'list' }, ({ metadata }) => {
        published.set(metadata.namespace ?? '', metadata);
        return Promise.resolve();
      });
      if ((await ignoring([404], listing)) === undefined) {
        throw new NotServed('the cluster does not serve openreports.io/v1alpha1');
      }
    }
    return published;
  }

  /** Returns false if another replica got in between. A refusal here stops no other namespace. */
  private async update(namespace: string, draft?: Draft, report?: ObjectMeta): Promise<boolean> {
    const digest = draft?.digest ?? 'none';
    if (this.isSettled(namespace, digest, report)) return true;
    try {
      await this.write(namespace, draft, report?.resourceVersion);
    } catch (error) {
      if (hasStatus(error, 409) || (report && hasStatus(error, 404))) return false;
      if (!hasStatus(error, ...REFUSALS)) throw error;
      this.noteRefusal(namespace, digest, error);
    }
    return true;
  }

  private isSettled(namespace: string, digest: string, report?: ObjectMeta): boolean {
    return (
      report?.annotations?.[DIGEST] === digest || this.refused.get(namespace)?.digest === digest
    );
  }

  private async write(namespace: string, draft?: Draft, resourceVersion?: string): Promise<void> {
    const { name } = this.subject;
    const path = reportPath(namespace, name);
    if (!draft) {
      await this.api.call('DELETE', path, { body: { preconditions: { resourceVersion } } });
      return;
    }
    const body = await reportOf(draft, { namespace, name, resourceVersion });
    // A patch leaves the labels and annotations of others in place.
    if (resourceVersion) await mergePatch(this.api, path, body);
    else await this.api.call('POST', reportPath(namespace), { body });
  }

  private noteRefusal(namespace: string, digest: string, error: ApiError): void {
    this.refused.set(namespace, { digest, until: Date.now() + REFUSAL_REMEMBERED_FOR });
    if (isNamespaceGone(error)) return;
    const fields = { report: this.subject.name, namespace, cause: error.message };
    this.log.warn(fields, 'could not publish a report');
  }

  private forgetOldRefusals(): void {
    for (const [namespace, { until }] of this.refused) {
      if (until <= Date.now()) this.refused.delete(namespace);
    }
  }
}
