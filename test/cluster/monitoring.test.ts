import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { Metrics } from '../../src/audit/sinks/metrics';
import { describeWith } from '../support/cluster';

describeWith('promtool', 'helm4')('monitoring', () => {
  const directory = mkdtempSync(join(tmpdir(), 'monitoring-'));
  afterAll(() => rmSync(directory, { recursive: true }));

  test('each alert is quiet when all is well and fires on its fault', async () => {
    expect(
      await run(program('promtool'), ['test', 'rules', 'test/fixtures/alerts-test.yaml']),
    ).toMatchObject({ code: 0, output: expect.stringContaining('SUCCESS') });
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
    ).toContain('18 rules found');
    const exported = new Metrics({}).registry.getMetricsAsArray().map(({ name }) => name);
    const used = readFileSync(join(directory, 'rules.yaml'), 'utf8')
      .match(/release_guard_\w+/g)
      .map((name) => name.replace(/_bucket$/, ''));
    expect(used.filter((name) => !exported.includes(name))).toEqual([]);
  });
});
