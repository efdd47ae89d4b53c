import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { REFUSING_RULES } from '../../model/decision';
import type { AuditEntry } from '../entry';

/** Read at each scrape. */
export interface Readings {
  releases(): number;
  ledgerSilence(): number;
  findings(): Record<string, number>;
  certificateExpiry(): number | undefined;
  auditBacklog(): number;
}

/** Every label has a fixed set of values: no user, release or object name is ever one. */
export class Metrics {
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
  private readonly dropped = this.counter(
    'audit_dropped_total',
    'Decisions that did not reach a sink. The log has them all.',
    ['sink'],
  );
  private readonly evicted = this.counter(
    'audit_evicted_total',
    'Stored decisions that this replica removed under the retention limits.',
    [],
  );
  private readonly duration = new Histogram({
    name: 'release_guard_request_duration_seconds',
    help: 'Time to answer a review.',
    labelNames: ['route'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.3, 1, 3],
    registers: [this.registry],
  });

  constructor(readings: Readings) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // A counter that first appears at 1 shows no increase, and its alert would miss the first denial.
    for (const rule of REFUSING_RULES)
      for (const verdict of ['refuse', 'would-refuse']) this.decisions.inc({ rule, verdict }, 0);
    for (const sink of ['records', 'events']) this.dropped.inc({ sink }, 0);
    this.gauge('ledger_releases', 'Releases in the ledger.', (gauge) =>
      gauge.set(readings.releases()),
    );
    this.gauge(
      'ledger_silence_seconds',
      'Time since the watches last heard from the API server. Normally under 10.',
      (gauge) => gauge.set(readings.ledgerSilence() / 1000),
    );
    this.gauge('audit_backlog', 'Decisions that wait to be stored.', (gauge) =>
      gauge.set(readings.auditBacklog()),
    );
    this.gauge(
      'certificate_expiry_timestamp_seconds',
      'When the serving certificate expires.',
      (gauge) => gauge.set((readings.certificateExpiry() ?? 0) / 1000),
    );
    this.gauge(
      'findings',
      'Findings of scan that need only the ledger.',
      (gauge) => {
        for (const [type, count] of Object.entries(readings.findings())) gauge.set({ type }, count);
      },
      ['type'],
    );
  }

  countDecision({ rule, verdict }: AuditEntry): void {
    this.decisions.inc({ rule, verdict });
  }

  countDropped(sink: 'records' | 'events', count = 1): void {
    this.dropped.inc({ sink }, count);
  }

  countEvicted(): void {
    this.evicted.inc();
  }

  observeRequest(route: string, code: number, seconds: number): void {
    if (code === 200) this.duration.observe({ route }, seconds);
    else this.failures.inc({ route, code });
  }

  private counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({
      name: `release_guard_${name}`,
      help,
      labelNames,
      registers: [this.registry],
    });
  }

  private gauge(
    name: string,
    help: string,
    read: (gauge: Gauge) => void,
    labelNames: string[] = [],
  ): void {
    const gauge: Gauge = new Gauge({
      name: `release_guard_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => read(gauge),
    });
  }
}
