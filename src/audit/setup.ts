/** Builds the sinks, and tells each one where to count what it loses. */
import type { Api } from '../kube/api';
import type { Policy } from '../policy/policy';
import type { AuditOptions } from './options';
import { Retention } from './retention';
import { EventSink } from './sinks/events';
import { type GuardLog, LogSink } from './sinks/log';
import { Metrics, type Readings } from './sinks/metrics';
import { DecisionStore, type StoreListener } from './sinks/store';
import { Trail } from './trail';

export interface AuditSettings {
  api: Api;
  guardNamespace: string;
  options: AuditOptions;
  policy: Policy;
  log: GuardLog;
  /** What the metrics show of the rest of the server. */
  readings: Omit<Readings, 'auditBacklog'>;
}

export interface Audit {
  trail: Trail;
  metrics: Metrics;
  /** Starts the background work, once the replica is ready. */
  start(stopping: AbortSignal): void;
}

export function setUpAudit({ api, guardNamespace, options, log, readings }: AuditSettings): Audit {
  const metrics = new Metrics({ ...readings, auditBacklog: (): number => store.backlog });
  const retention = new Retention(api, guardNamespace, options, () => metrics.countEvicted());
  const listener: StoreListener = {
    dropped: (count) => metrics.countDropped('records', count),
    created: () => retention.noteCreated(),
  };
  const store = new DecisionStore(api, guardNamespace, listener, log);
  const events = new EventSink(api, () => metrics.countDropped('events'), log);
  const trail = new Trail([new LogSink(log), metrics, store, events]);
  return { trail, metrics, start: (stopping) => void retention.run(log, stopping) };
}
