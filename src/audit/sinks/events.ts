import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { GUARD } from '../../model/names';
import { apiVersionOf } from '../../model/objects';
import { printable, truncate } from '../../util/text';
import { formatTime, MINUTE, SECOND } from '../../util/time';
import type { Api } from '../../kube/api';
import { resourcePath } from '../../kube/requests';
import type { TrailEntry } from '../entry';

const BURST = 50;
const PER_SECOND = 5;
const QUIET_PERIOD = 5 * MINUTE;
const MAX_MESSAGE = 1000;

const REASONS = {
  allow: 'GuardAllowed',
  warn: 'GuardWarned',
  restore: 'GuardRestored',
  refuse: 'GuardRefused',
  'would-restore': 'GuardWouldRestore',
  'would-refuse': 'GuardWouldRefuse',
  retry: 'GuardBehind',
};

/** Puts a decision where `kubectl describe` shows it. Events are a courtesy: limited, and never retried. */
export class EventSink {
  private tokens = BURST;
  private refilledAt = 0;
  /** In order of time. The rate limit bounds its size. */
  private readonly sentAt = new Map<string, number>();
  private readonly sending = new Set<Promise<unknown>>();

  constructor(
    private readonly api: Api,
    private readonly onDropped: () => void,
    private readonly log: Log,
  ) {}

  add(entry: TrailEntry, now: number): void {
    for (const [id, time] of this.sentAt) {
      if (now - time < QUIET_PERIOD) break;
      this.sentAt.delete(id);
    }
    if (this.sentAt.has(entry.id)) return;
    this.tokens = Math.min(BURST, this.tokens + ((now - this.refilledAt) / SECOND) * PER_SECOND);
    this.refilledAt = now;
    if (this.tokens < 1) return this.onDropped();
    this.tokens--;
    this.sentAt.set(entry.id, now);
    const sent: Promise<unknown> = this.send(entry, now)
      .catch((error) => {
        this.onDropped();
        this.log.debug({ id: entry.id, cause: messageOf(error) }, 'could not write an Event');
      })
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
  }

  async flush(): Promise<void> {
    await Promise.all(this.sending);
  }

  private send({ id, verdict, object, user, message }: TrailEntry, now: number): Promise<unknown> {
    const { kind, namespace, name, uid } = object;
    const body = {
      metadata: { generateName: `${id}-` },
      involvedObject: { apiVersion: apiVersionOf(object), kind, namespace, name, uid },
      type: verdict === 'allow' ? 'Normal' : 'Warning',
      reason: REASONS[verdict],
      message: truncate(printable(`[${id}] ${message} (user ${user})`), MAX_MESSAGE),
      source: { component: GUARD },
      firstTimestamp: formatTime(now),
      lastTimestamp: formatTime(now),
      count: 1,
    };
    // Kubernetes keeps the Events of cluster-scoped objects in `default`.
    return this.api.call('POST', resourcePath('v1', 'events', namespace || 'default'), {
      body,
      timeout: 3 * SECOND,
    });
  }
}
