import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import yaml from 'js-yaml';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { Metrics } from '../../src/audit/sinks/metrics';
import { describeWith } from '../support/cluster';

const ALERTS_FILE = 'deploy/chart/files/alerts.yaml';

const decided = (rule, verdict) => `decisions_total{rule="${rule}",verdict="${verdict}"}`;
const ALERTS_BY_COUNTER = {
  [decided('foreign-owner', 'refuse')]: ['Denials'],
  [decided('foreign-owner', 'would-refuse')]: ['WouldRefuse'],
  [decided('override', 'allow')]: ['Override'],
  [decided('override-set', 'allow')]: ['Override'],
  [decided('protected', 'warn')]: ['StateLost'],
  [decided('protected', 'allow')]: ['StateLost'],
  [decided('protected', 'would-refuse')]: ['StateLost', 'WouldRefuse'],
  [decided('protected', 'refuse')]: ['Denials'],
  [decided('no-grace', 'warn')]: ['NoGrace'],
  [decided('grace', 'warn')]: [],
  [decided('own-delete', 'allow')]: [],
  [decided('restore', 'would-restore')]: [],
  'audit_dropped_total{sink="records"}': ['AuditDropped'],
  'audit_dropped_total{sink="notifications"}': ['NotificationsDropped'],
  'audit_dropped_total{sink="events"}': [],
};

/** How Prometheus can come to see a 1 at about minute 20. `starts` is when the process started. */
const FIRST_COUNTS = {
  'after zeros': { counts: '0x19 1x20', starts: '-9000x40' },
  'in a new Pod': { counts: '_x20 1x20', starts: '_x20 1190x20' },
  'after a restart, where it was 1 before': { counts: '1x40', starts: '-9000x19 1190x20' },
  'when scraping of an old Pod begins': {
    counts: '_x20 1x20',
    starts: '_x20 -9000x20',
    isOld: true,
  },
};

const firingAt = (time, alerts) => ({
  expr: 'group by (alertname) (ALERTS{alertstate="firing"})',
  eval_time: time,
  exp_samples: alerts.map((name) => ({ labels: `{alertname="ReleaseGuard${name}"}`, value: 1 })),
});

describeWith('promtool', 'helm4')('monitoring', () => {
  const directory = mkdtempSync(join(tmpdir(), 'monitoring-'));
  afterAll(() => rmSync(directory, { recursive: true }));

  test('each alert is quiet when all is well and fires on its fault', async () => {
    expect(
      await run(program('promtool'), ['test', 'rules', 'test/fixtures/alerts-test.yaml']),
    ).toMatchObject({ code: 0, output: expect.stringContaining('SUCCESS') });
  });

  test('one count fires exactly its own alerts for a while, even before the first scrape', async () => {
    const tests = Object.entries(ALERTS_BY_COUNTER).flatMap(([series, alerts]) =>
      Object.entries(FIRST_COUNTS).map(([when, history]) => ({
        name: `${series}, ${when}`,
        interval: '1m',
        input_series: [
          { series: `release_guard_${series}`.replace('{', '{pod="a",'), values: history.counts },
          { series: 'process_start_time_seconds{pod="a"}', values: history.starts },
          { series: 'process_start_time_seconds{pod="another"}', values: '1200x40' },
          { series: 'release_guard_ledger_releases', values: '5x40' },
        ],
        promql_expr_test: [
          firingAt('15m', []),
          firingAt('22m', history.isOld ? [] : alerts),
          firingAt('35m', []),
        ],
      })),
    );
    const file = join(directory, 'counters.yaml');
    writeFileSync(file, yaml.dump({ rule_files: [resolve(ALERTS_FILE)], tests }));
    await succeeded(run(program('promtool'), ['test', 'rules', file]));
  });

  test("the chart's alerts and dashboard are valid PromQL over metrics that exist", async () => {
    const flags = [
      '--kube-version=1.34.0',
      '--set=monitoring.serviceMonitor=true,monitoring.alerts=true',
      '--set=monitoring.dashboard=true,monitoring.labels.team=x',
    ];
    const command = ['template', 'release-guard', 'deploy/chart', ...flags];
    const env = { KUBECONFIG: devNull };
    const rendered = await succeeded(run(program('helm4'), command, { env }));
    const objects = yaml.loadAll(rendered.stdout);
    const find = (kind, name = 'release-guard') =>
      objects.find((object) => object?.kind === kind && object.metadata.name === name);
    const { metadata, spec } = find('ServiceMonitor');
    expect(metadata.labels.team).toBe('x');
    expect(find('Service').metadata.labels).toMatchObject(spec.selector.matchLabels);
    expect(find('Service').spec.ports.map((port) => port.name)).toContain(spec.endpoints[0].port);

    const { panels } = JSON.parse(
      find('ConfigMap', 'release-guard-dashboard').data['release-guard.json'],
    );
    const groups = [
      ...find('PrometheusRule').spec.groups,
      {
        name: 'dashboard',
        rules: panels.map(({ id, targets }) => ({ record: `panel:${id}`, expr: targets[0].expr })),
      },
    ];
    writeFileSync(join(directory, 'rules.yaml'), yaml.dump({ groups }));
    expect(
      (await succeeded(run(program('promtool'), ['check', 'rules', join(directory, 'rules.yaml')])))
        .output,
    ).toContain('26 rules found');
    const metrics = new Metrics({});
    metrics.watchNotifier({});
    const exported = metrics.registry.getMetricsAsArray().map(({ name }) => name);
    const used = readFileSync(join(directory, 'rules.yaml'), 'utf8')
      .match(/release_guard_\w+/g)
      .map((name) => name.replace(/_bucket$/, ''));
    expect(used.filter((name) => !exported.includes(name))).toEqual([]);
  });
});
