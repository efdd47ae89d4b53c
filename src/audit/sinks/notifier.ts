/** Posts the decisions that are worth a notification. */
import { VERDICTS } from '../../model/decision';
import { isWorthAWarning, type Log } from '../../util/log';
import { backoff, MINUTE, SECOND, sleep } from '../../util/time';
import { type AuditEntry, isLoss, isOnTrail, isOverride } from '../entry';
import { CLOUD_EVENTS } from '../notify/cloud-events';
import { Outbox } from '../notify/outbox';
import type { Failure, Message, MessageFormat, Receiver } from '../notify/receiver';
import { SLACK } from '../notify/slack';
import type { Seal } from '../seals/register';
import { type Batch, decisionOf } from '../stored-decision';
import type { Sink } from './sink';

/** Overrides, losses and a grace's end share their verdicts with routine decisions. */
export const TOPICS = [...VERDICTS, 'override', 'loss', 'grace-ending', 'seal'] as const;
export type Topic = (typeof TOPICS)[number];

export const DEFAULT_TOPICS: Topic[] = [
  'refuse',
  'would-refuse',
  'override',
  'grace-ending',
  'seal',
];

function isAbout(entry: AuditEntry, topic: Topic): boolean {
  if (topic === 'override') return isOverride(entry);
  if (topic === 'loss') return isLoss(entry);
  return entry.verdict === topic || (topic === 'grace-ending' && entry.rule === topic);
}

export const NOTIFY_FORMATS = { cloudevents: CLOUD_EVENTS, slack: SLACK };

/** How often an idle notifier looks for work. What came meanwhile is folded. */
const IDLE_TIME = SECOND;
const LONGEST_BACKOFF = 30 * SECOND;
const LONGEST_RETRY_AFTER = 5 * MINUTE;
/** Less than the store's, so that a dead receiver never makes a shutdown the longest it can be. */
const FLUSH_TIMEOUT = 5 * SECOND;
/** An ingress answers 404 while its backend is being replaced. */
const PASSING_CLIENT_ERRORS = [404, 408, 429];
const PATIENCE_WITH_500 = 15 * MINUTE;

export interface NotifierSettings {
  receiver: Pick<Receiver, 'post'>;
  format: MessageFormat;
  topics: Topic[];
  onDropped(count: number): void;
  log: Log;
}

/**
 * How long a message is worth retrying. Messages go out in order, so one that fails for its own
 * content must not hold up the others for ever. A 500 can mean that, or an outage.
 */
function patienceWith({ status = 0 }: Failure): number {
  if (status === 500) return PATIENCE_WITH_500;
  const isRejected = status >= 400 && status < 500 && !PASSING_CLIENT_ERRORS.includes(status);
  return isRejected ? 0 : Infinity;
}

function waitAfter({ retryAfter = 0 }: Failure, failures: number): number {
  return Math.max(backoff(failures, LONGEST_BACKOFF), Math.min(retryAfter, LONGEST_RETRY_AFTER));
}

/** Posts the chosen decisions to a receiver off the request path, one message at a time. */
export class Notifier implements Sink {
  /** Whether a message is being retried. */
  isFailing = false;
  private readonly outbox = new Outbox();
  private readonly flushing = new AbortController();
  private readonly givingUp = new AbortController();
  private readonly finished: Promise<void>;
  private seal: Seal | undefined;
  private sealSentAt = -Infinity;
  private sending = 0;
  private droppedSinceReport = 0;

  constructor(private readonly settings: NotifierSettings) {
    this.finished = this.run();
  }

  get backlog(): number {
    return this.outbox.size + this.sending;
  }

  add(entry: AuditEntry): void {
    if (!isOnTrail(entry)) return;
    if (!this.settings.topics.some((topic) => isAbout(entry, topic))) return;
    const hadRoom = this.outbox.add(entry, Date.now());
    if (!hadRoom) this.drop(1);
  }

  /** A seal covers all that came before it, so it replaces one that still waits. */
  addSeal(seal: Seal): void {
    if (this.settings.topics.includes('seal')) this.seal = seal;
  }

  /** Sends what waits, or counts it as dropped if that takes too long. */
  async flush(): Promise<void> {
    const timer = setTimeout(() => this.givingUp.abort(), FLUSH_TIMEOUT);
    this.outbox.close();
    this.flushing.abort();
    await this.finished;
    clearTimeout(timer);
  }

  private async run(): Promise<void> {
    do {
      await sleep(IDLE_TIME, this.flushing.signal);
      await this.sendWhatIsDue();
      await this.sendSeal();
      this.logDropped();
    } while (!this.flushing.signal.aborted);
    // The flush may have begun just after the last look at the outbox.
    await this.sendWhatIsDue();
    this.logDropped();
  }

  private async sendWhatIsDue(): Promise<void> {
    const { decisionsPerMessage, pause } = this.settings.format;
    const takeNext = (): Batch[] => this.outbox.take(decisionsPerMessage, Date.now());
    for (let batches = takeNext(); batches.length > 0; batches = takeNext()) {
      this.sending = batches.length;
      const isDelivered = await this.deliver(this.messageOf(batches));
      if (!isDelivered) for (const { count } of batches) this.drop(count);
      this.sending = 0;
      this.isFailing = false;
      if (pause > 0) await sleep(pause, this.givingUp.signal);
    }
  }

  /** It gets one try in each round, so that a failure never holds up the decisions for long. */
  private async sendSeal(): Promise<void> {
    const { seal } = this;
    const { format, receiver } = this.settings;
    if (!seal || Date.now() - this.sealSentAt < format.timeBetweenSeals) return;
    const message = {
      contentType: format.contentType,
      body: JSON.stringify(format.sealBody(seal)),
    };
    const failure = await receiver.post(message, this.givingUp.signal);
    const isSettled = !failure || patienceWith(failure) === 0;
    if (isSettled && this.seal === seal) this.seal = undefined;
    if (isSettled) this.sealSentAt = Date.now();
    await sleep(failure ? LONGEST_BACKOFF / 10 : format.pause, this.flushing.signal);
  }

  /** It is made once, so that a receiver can tell a retry from a new event. */
  private messageOf(batches: Batch[]): Message {
    const { format } = this.settings;
    const body = JSON.stringify(format.body(batches.map(decisionOf)));
    return { contentType: format.contentType, body };
  }

  private async deliver(message: Message): Promise<boolean> {
    const { receiver, log } = this.settings;
    const { signal } = this.givingUp;
    const startedAt = Date.now();
    for (let failures = 0; !signal.aborted; failures++) {
      const failure = await receiver.post(message, signal);
      if (!failure) return true;
      this.isFailing = true;
      if (isWorthAWarning(failures)) {
        log.warn({ cause: failure.cause }, 'could not send a notification');
      }
      if (Date.now() - startedAt >= patienceWith(failure)) break;
      await sleep(waitAfter(failure, failures), signal);
    }
    return false;
  }

  private drop(count: number): void {
    this.droppedSinceReport += count;
    this.settings.onDropped(count);
  }

  private logDropped(): void {
    if (this.droppedSinceReport === 0) return;
    this.settings.log.error({ dropped: this.droppedSinceReport }, 'dropped some notifications');
    this.droppedSinceReport = 0;
  }
}
