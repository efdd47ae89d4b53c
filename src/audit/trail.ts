import type { Api } from '../kube/api';
import { type AuditEntry, isOnTrail } from './entry';
import { EventSink } from './sinks/events';
import type { GuardLog } from './sinks/log';
import type { Metrics } from './sinks/metrics';
import { Retention, type RetentionLimits } from './retention';
import { DecisionStore } from './sinks/store';

/** Hands each decision to every sink. None of them makes the request wait for the cluster. */
export class Trail {
  private readonly store: DecisionStore;
  private readonly events: EventSink;
  private readonly retention: Retention;

  constructor(
    api: Api,
    namespace: string,
    limits: RetentionLimits,
    private readonly metrics: Metrics,
    private readonly log: GuardLog,
  ) {
    this.retention = new Retention(api, namespace, limits, () => metrics.countEvicted());
    this.store = new DecisionStore(
      api,
      namespace,
      {
        dropped: (count) => metrics.countDropped('records', count),
        created: () => this.retention.noteCreated(),
      },
      log,
    );
    this.events = new EventSink(api, () => metrics.countDropped('events'), log);
  }

  get backlog(): number {
    return this.store.backlog;
  }

  startRetention(stopping: AbortSignal): void {
    void this.retention.run(this.log, stopping);
  }

  report(entry: AuditEntry, silent: boolean): void {
    this.log.decision(entry, silent);
    this.metrics.countDecision(entry);
    if (!isOnTrail(entry)) return;
    this.store.add(entry, Date.now());
    this.events.add(entry, Date.now());
  }

  async flush(): Promise<void> {
    await Promise.all([this.store.flush(), this.events.flush()]);
  }
}
