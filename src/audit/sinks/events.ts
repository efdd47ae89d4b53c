import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { GUARD } from '../../model/names';
import { apiVersionOf } from '../../model/objects';
import { printable, truncate } from '../../util/text';
import { formatTime, MINUTE, SECOND } from '../../util/time';
import type { Api } from '../../kube/api';
import { resourcePath } from '../../kube/requests';
import { type AuditEntry, isOnTrail } from '../entry';
import type { Sink } from './sink';

const BURST = 50;
const PER_SECOND = 5;
const QUIET_PERIOD = 5 * MINUTE;
const MAX_MESSAGE = 1000;
const WRITE_TIMEOUT = 3 * SECOND;

const REASONS = {
  allow: 'GuardAllowed',
  warn: 'GuardWarned',
  restore: 'GuardRestored',
  refuse: 'GuardRefused',
  'would-restore': 'GuardWouldRestore',
  'would-refuse': 'GuardWouldRefuse',
  retry: 'GuardBehind',
};

interface Telling {
  object: AuditEntry['object'];
  reason: string;
  text: string;
  /** The start of the Event's name. */
  prefix: string;
}

/**
 * Puts a decision where `kubectl describe` shows it. The log and the stored decisions are the
 * evidence, so Events are limited in rate and never retried.
 */
export class EventSink implements Sink {
  private tokens = BURST;
  private refilledAt = 0;
  /** When each id was last sent, oldest first. The rate limit bounds its size. */
  private readonly sentAt = new Map<string, number>();
  private readonly sending = new Set<Promise<unknown>>();

  constructor(
    private readonly api: Api,
    private readonly onDropped: () => void,
    private readonly log: Log,
  ) {}

  add(entry: AuditEntry): void {
    if (!isOnTrail(entry)) return;
    const now = Date.now();
    if (this.wasSentLately(entry.id, now)) return;
    const { id, verdict, object, user, message } = entry;
    const text = `[${id}] ${message} (user ${user})`;
    if (this.tell(object, REASONS[verdict], text, id)) this.sentAt.set(id, now);
  }

  /** Writes one Event. Returns false if the rate limit drops it. */
  tell(object: AuditEntry['object'], reason: string, text: string, prefix = GUARD): boolean {
    const now = Date.now();
    if (!this.takeToken(now)) {
      this.onDropped();
      return false;
    }
    // The answer goes out in this turn of the event loop, and must not wait for a new request.
    const sent: Promise<unknown> = nextTurn()
      .then(() => this.send({ object, reason, text, prefix }, now))
      .catch((error) => {
        this.onDropped();
        this.log.debug({ id: prefix, cause: messageOf(error) }, 'could not write an Event');
      })
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
    return true;
  }

  async flush(): Promise<void> {
    await Promise.all(this.sending);
  }

  private wasSentLately(id: string, now: number): boolean {
    for (const [sentId, time] of this.sentAt) {
      if (now - time < QUIET_PERIOD) break;
      this.sentAt.delete(sentId);
    }
    return this.sentAt.has(id);
  }

  /** Each Event costs a token. Tokens come back at a steady rate, up to the size of a burst. */
  private takeToken(now: number): boolean {
    const earned = ((now - this.refilledAt) / SECOND) * PER_SECOND;
    this.tokens = Math.min(BURST, this.tokens + earned);
    this.refilledAt = now;
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }

  private send({ object, reason, text, prefix }: Telling, now: number): Promise<unknown> {
    const { kind, namespace, name, uid } = object;
    const body = {
      metadata: { generateName: `${prefix}-` },
      involvedObject: { apiVersion: apiVersionOf(object), kind, namespace, name, uid },
      type: reason === REASONS.allow ? 'Normal' : 'Warning',
      reason,
      message: truncate(printable(text), MAX_MESSAGE),
      source: { component: GUARD },
      firstTimestamp: formatTime(now),
      lastTimestamp: formatTime(now),
      count: 1,
    };
    // Kubernetes keeps the Events of cluster-scoped objects in `default`.
    return this.api.call('POST', resourcePath('v1', 'events', namespace || 'default'), {
      body,
      timeout: WRITE_TIMEOUT,
    });
  }
}
