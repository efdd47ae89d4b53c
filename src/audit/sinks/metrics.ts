import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { REFUSING_RULES } from '../../model/decision';
import { SECOND } from '../../util/time';
import type { AuditEntry } from '../entry';
import type { Sink } from './sink';

/** The values of the label `sink`. `records` is the released name for stored decisions. */
const LOSSY_SINKS = ['records', 'events', 'notifications'] as const;

/** Read at each scrape. */
export interface Readings {
  releases(): number;
  ledgerSilence(): number;
  isBarrierFailing(): boolean;
  ledgerFullness(): number;
  findings(): Promise<Record<string, number>>;
  certificateExpiry(): number | undefined;
  auditBacklog(): number;
  /** In bytes, of each volume that is retained after its claim has gone. */
  retainedSizes(): number[];
}

interface Description {
  name: string;
  help: string;
  registers: Registry[];
}

/** Every label has a fixed set of values: no user, release or object name is ever one. */
export class Metrics implements Sink {
  readonly registry = new Registry();
  private readonly decisions = this.counter('decisions_total', 'Decisions, by rule and verdict.', [
    'rule',
    'verdict',
  ]);
  private readonly failures = this.counter(
    'request_errors_total',
    'Requests answered with an HTTP error, which the failurePolicy then decided.',
    ['route', 'code'],
  );
  private readonly unauthenticated = this.counter(
    'unauthenticated_calls_total',
    "Calls that were refused, because they lacked the secret in the hooks' path.",
  );
  private readonly dropped = this.counter(
    'audit_dropped_total',
    'Decisions that did not reach a sink. The log has them all.',
    ['sink'],
  );
  private readonly evicted = this.counter(
    'audit_evicted_total',
    'Stored decisions that this replica removed under the retention limits.',
  );
  private readonly duration = new Histogram({
    ...this.describe('request_duration_seconds', 'Time to answer a review.'),
    labelNames: ['route'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.3, 1, 3],
  });

  constructor(readings: Readings) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.startCountersAtZero();
    this.addGauges(readings);
  }

  add({ rule, verdict }: AuditEntry): void {
    this.decisions.inc({ rule, verdict });
  }

  /** Prometheus fetches the metrics, so nothing waits to be sent. */
  flush(): Promise<void> {
    return Promise.resolve();
  }

  countDropped(sink: (typeof LOSSY_SINKS)[number], count = 1): void {
    this.dropped.inc({ sink }, count);
  }

  /** These gauges exist only where notifications are on. */
  watchNotifier(notifier: { backlog: number; isFailing: boolean }): void {
    this.gauge('notify_backlog', 'Decisions that wait to be posted.', () => notifier.backlog);
    this.gauge(
      'notify_failing',
      '1 while a notification is being retried.',
      () => notifier.isFailing,
    );
  }

  countEvicted(): void {
    this.evicted.inc();
  }

  countUnauthenticated(): void {
    this.unauthenticated.inc();
  }

  observeRequest(route: string, code: number, seconds: number): void {
    if (code === 200) this.duration.observe({ route }, seconds);
    else this.failures.inc({ route, code });
  }

  /** A counter that first appears at 1 shows no increase, so an alert would miss its first step. */
  private startCountersAtZero(): void {
    for (const rule of REFUSING_RULES) {
      this.decisions.inc({ rule, verdict: 'refuse' }, 0);
      this.decisions.inc({ rule, verdict: 'would-refuse' }, 0);
    }
    // In audit mode a warning is not shown, and its verdict is `allow`.
    for (const rule of ['protected', 'override-set', 'no-grace']) {
      this.decisions.inc({ rule, verdict: 'warn' }, 0);
      this.decisions.inc({ rule, verdict: 'allow' }, 0);
    }
    this.decisions.inc({ rule: 'override', verdict: 'allow' }, 0);
    for (const sink of LOSSY_SINKS) this.dropped.inc({ sink }, 0);
  }

  private addGauges(readings: Readings): void {
    this.gauge('ledger_releases', 'Releases in the ledger.', () => readings.releases());
    this.gauge(
      'ledger_silence_seconds',
      'Time since the watches last heard from the API server. Normally under 10.',
      () => readings.ledgerSilence() / SECOND,
    );
    this.gauge(
      'ledger_fullness_ratio',
      'How much of its share of the memory limit the ledger takes. At 1 it skips records.',
      () => readings.ledgerFullness(),
    );
    this.gauge('barrier_failing', '1 while this replica cannot write its barrier.', () =>
      readings.isBarrierFailing(),
    );
    this.gauge(
      'retained_volumes',
      'Volumes of deleted claims that a grace retains.',
      () => readings.retainedSizes().length,
    );
    this.gauge('retained_volume_bytes', 'The capacity of those volumes.', () =>
      readings.retainedSizes().reduce((sum, bytes) => sum + bytes, 0),
    );
    this.gauge('audit_backlog', 'Decisions that wait to be stored.', () => readings.auditBacklog());
    this.gauge(
      'certificate_expiry_timestamp_seconds',
      'When the serving certificate expires.',
      () => (readings.certificateExpiry() ?? 0) / SECOND,
    );
    new Gauge({
      ...this.describe('findings', 'Findings of scan that need only the ledger.'),
      labelNames: ['type'],
      async collect() {
        const counts = await readings.findings();
        for (const [type, count] of Object.entries(counts)) this.set({ type }, count);
      },
    });
  }

  private describe(name: string, help: string): Description {
    return { name: `release_guard_${name}`, help, registers: [this.registry] };
  }

  private counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ ...this.describe(name, help), labelNames });
  }

  private gauge(name: string, help: string, read: () => number | boolean): void {
    new Gauge({
      ...this.describe(name, help),
      collect() {
        this.set(Number(read()));
      },
    });
  }
}
