/** Builds the sinks, and tells each one where to count what it loses. */
import type { KeyObject } from 'node:crypto';
import type { Api } from '../kube/api';
import type { Policy } from '../policy/policy';
import type { GuardLog } from '../util/log';
import type { Receiver } from './notify/receiver';
import { Publisher } from './open-reports/publisher';
import { DecisionSubject, FindingSubject, type FindingReader } from './open-reports/subjects';
import { Retention, type RetentionLimits } from './retention';
import { HeadWriter } from './seals/head-writer';
import { Sealer } from './seals/sealer';
import { EventSink } from './sinks/events';
import { Metrics, type Readings } from './sinks/metrics';
import { Notifier, NOTIFY_FORMATS, type Topic } from './sinks/notifier';
import { LogSink, Trail } from './sinks/sink';
import { DecisionStore, type StoreListener } from './sinks/store';

/** What the server's flags and environment say about the audit trail. */
export interface AuditOptions extends RetentionLimits {
  /** Without one, no notification is sent. */
  notifyReceiver?: Receiver;
  notifyFormat: keyof typeof NOTIFY_FORMATS;
  notifyOn: Topic[];
  openReports?: boolean;
}

export interface AuditSettings {
  api: Api;
  guardNamespace: string;
  options: AuditOptions;
  policy: Policy;
  log: GuardLog;
  /** What the metrics show of the rest of the server. */
  readings: Omit<Readings, 'auditBacklog'>;
  /** The findings that need no list of live objects. */
  ledgerFindings: FindingReader;
  onStoring: StoreListener['failing'];
}

export interface Audit {
  trail: Trail;
  metrics: Metrics;
  events: EventSink;
  store: DecisionStore;
  /** Starts the background work, once the replica is ready. */
  start(stopping: AbortSignal): void;
  flush(): Promise<void>;
}

function notifierIfAsked({ options, log }: AuditSettings, metrics: Metrics): Notifier[] {
  const { notifyReceiver: receiver, notifyFormat: format, notifyOn: topics } = options;
  if (!receiver) return [];
  const notifier = new Notifier({
    receiver,
    format: NOTIFY_FORMATS[format],
    topics,
    onDropped: (count) => metrics.countDropped('notifications', count),
    log,
  });
  metrics.watchNotifier(notifier);
  log.info({ format, topics }, 'notifications are on');
  return [notifier];
}

function publishersIfAsked(settings: AuditSettings, decisions: DecisionSubject): Publisher[] {
  const { api, options, log, readings, ledgerFindings } = settings;
  if (!options.openReports) return [];
  const findings = new FindingSubject(ledgerFindings, readings);
  return [decisions, findings].map((subject) => new Publisher(api, subject, log));
}

export function setUpAudit(settings: AuditSettings): Audit {
  const { api, guardNamespace, options, log, readings } = settings;
  const metrics = new Metrics({ ...readings, auditBacklog: (): number => store.backlog });
  const reported = new DecisionSubject(api, guardNamespace);
  const notifiers = notifierIfAsked(settings, metrics);
  const head = new HeadWriter(api, guardNamespace, options.retention, (seal) => {
    log.heldAtAnyLevel.info(seal, 'seal');
    log.flush();
    for (const notifier of notifiers) notifier.addSeal(seal);
  });
  const sealer = new Sealer(api, guardNamespace, head, options, log);
  const seals = { sealer, key: (): Promise<KeyObject> => head.key() };
  const retention = new Retention(api, guardNamespace, options, seals, () => {
    metrics.countEvicted();
    reported.noteChange();
  });
  const listener: StoreListener = {
    dropped: (count) => metrics.countDropped('records', count),
    created: () => retention.noteCreated(),
    stored: () => reported.noteChange(),
    signed: (decision) => sealer.add(decision),
    failing: settings.onStoring,
  };
  const store = new DecisionStore(api, guardNamespace, head, listener, log);
  const events = new EventSink(api, () => metrics.countDropped('events'), log);
  const trail = new Trail([new LogSink(log), metrics, store, events, ...notifiers]);

  function start(stopping: AbortSignal): void {
    void retention.run(log, stopping);
    for (const publisher of publishersIfAsked(settings, reported)) void publisher.run(stopping);
  }

  async function flush(): Promise<void> {
    await trail.flush();
    await sealer.flush();
  }

  return { trail, metrics, events, store, start, flush };
}
