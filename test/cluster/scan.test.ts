import { succeeded, until } from '../../sandbox/processes';
import { describeCluster, useGuard } from '../support/cluster';
import { startFaultyProxy } from '../support/faulty-proxy';
import {
  clusterScopedCrd,
  configMap,
  configMaps,
  hook,
  marks,
  record,
  widget,
} from '../support/objects';
import { inAnHour } from '../support/scenarios';
import { newStage, paste } from '../support/stage';

describeCluster('scan and explain, which need no guard', {}, (cluster) => {
  const scan = async (t, ...flags) => {
    const { code, stdout } = await t.cli([
      'scan',
      '-n',
      t.ns,
      '-o',
      'json',
      '--policy',
      t.plane.write('stale.yaml', 'staleAfter: 0.1s'),
      ...flags,
    ]);
    return { code, findings: JSON.parse(stdout) };
  };

  test('a healthy release, its hooks and copies of its marks give no finding', async () => {
    const t = await newStage(cluster);
    await t.install('a', [configMap('own'), hook('setup', 'pre-install')]);
    await t.create(configMap('copy', { annotations: marks('a', t.ns).annotations }));
    await succeeded(t.helm.run('rollback', 'a', '1'));
    expect(await scan(t)).toEqual({ code: 0, findings: [] });
  });

  test.concurrent.each([
    ['drift', 'lacks its marks', (t) => t.patch('own', { annotations: null }, 'someone')],
    ['drift', /is marked for release .*\/b/, (t) => t.patch('own', marks('b', t.ns), 'someone')],
    ['leftover', 'no release holds it', (t) => t.create(configMap('old', marks('gone', t.ns)))],
    [
      'override',
      'unguarded until',
      (t) =>
        t.patch(
          'own',
          { annotations: { 'release-guard.io/unguarded-until': inAnHour() } },
          'someone',
        ),
    ],
    [
      'stuck',
      'has been pending-upgrade',
      (t) => t.killUpgradeAt('UPDATE', 'own', 'a', [configMap('own', {}, { key: 'new' })]),
    ],
    [
      'unreadable',
      'no "release" key',
      (t) =>
        t.plane.must('POST', `/api/v1/namespaces/${t.ns}/secrets`, {
          ...record({ name: 'bad', namespace: t.ns }),
          data: {},
        }),
    ],
  ])('finds %s (%s), and its fix mends it', async (type, message, spoil) => {
    const t = await newStage(cluster, 3);
    await t.install('a', configMaps('own'));
    await spoil(t);
    const { code, findings } = await scan(t);
    expect([code, findings]).toMatchObject([
      1,
      [{ type, message: expect.stringMatching(message) }],
    ]);
    await succeeded(paste(t, findings[0].fix));
    expect(await scan(t)).toEqual({ code: 0, findings: [] });
  });

  test('finds a contested object, a rollback loop and a kind that is gone', async () => {
    const t = await newStage(cluster);
    await t.adopt();
    for (let round = 0; round < 3; round++) await succeeded(t.helm.run('rollback', 'b', '1'));
    await t.defineWidgets();
    await t.install('c', [widget(t.group, 'w')]);
    await succeeded(t.plane.kubectl(['delete', 'crd', `widgets.${t.group}`]));
    expect((await scan(t)).findings).toMatchObject([
      {
        type: 'contested',
        object: { name: 'shared' },
        releases: [`${t.ns}/a`, `${t.ns}/b`],
        fix: expect.stringContaining(`helm upgrade a CHART -n ${t.ns}`),
      },
      { type: 'rollback-loop', releases: [`${t.ns}/b`] },
      { type: 'unserved-kind', message: expect.stringContaining(`${t.group}/v1 Widget`) },
    ]);
  });

  test('reads metadata only, except of volumes, with a list per kind and no request per object', async () => {
    const t = await newStage(cluster);
    await t.install('a', configMaps('x', 'y', 'z'));
    const proxy = await startFaultyProxy(t.plane);
    const { stdout: token } = await t.plane.kubectl([
      'config',
      'view',
      '--raw',
      '-o',
      'jsonpath={.users[0].user.token}',
    ]);
    const { code, stdout } = await t.cli([
      'scan',
      '-A',
      '--kubeconfig',
      t.plane.writeKubeconfig('proxied', token, proxy.url),
    ]);
    await proxy.stop();
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/contested +ConfigMap .*\n +fix: helm upgrade/),
    ]);
    const wholeObjects = proxy.requests.filter(
      (line) => !/PartialObjectMetadata|^GET \/api\/v1 |^GET \/apis(\/[^/ ]+\/[^/ ]+)? /.test(line),
    );
    expect(
      wholeObjects.filter(
        (line) => !/labelSelector=owner|sh\.helm\.release|namespaces\/release-guard\//.test(line),
      ),
    ).toEqual(['GET /api/v1/persistentvolumes?limit=500 application/json']);
    expect(
      proxy.requests.filter((line) => /\/configmaps\?limit=500|\/configmaps\/[xyz]/.test(line)),
    ).toHaveLength(1);
  });

  test('a tenant can scan its own namespace, and is told what it lacks elsewhere', async () => {
    const t = await newStage(cluster);
    await t.adopt();
    expect(await t.cli(['scan', '-A'], { user: 'nobody' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('a permission is missing'),
    });
    await succeeded(
      t.kubectl(['create', 'role', 'reader', '--verb=get,list', '--resource=secrets,configmaps']),
    );
    await succeeded(
      t.kubectl(['create', 'rolebinding', 'reader', '--role=reader', '--user=nobody']),
    );
    expect(await t.cli(['scan', '-n', t.ns], { user: 'nobody' })).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('contested'),
      stderr: expect.stringContaining('the scan is incomplete: you lack the permission to list'),
    });
  });

  test('explain shows owner, holders, finalizers and what each delete would get', async () => {
    const t = await newStage(cluster);
    await t.adopt();
    await t.patch('shared', { finalizers: ['x.example.com/y'] }, 'backup');
    const [a, b] = [`${t.ns}/a`, `${t.ns}/b`];
    expect(
      JSON.parse(
        (await succeeded(t.cli(['explain', 'cm/shared', '-n', t.ns, '-o', 'json']))).stdout,
      ),
    ).toMatchObject({
      owner: b,
      holders: [a, b],
      finalizers: [{ name: 'x.example.com/y', managers: ['backup'] }],
      deletes: [
        { by: b, verdict: 'refuse', rule: 'held-by-another' },
        { by: a, verdict: 'refuse', rule: 'foreign-owner' },
        { by: null, verdict: 'refuse', rule: 'unknown-sender' },
      ],
    });
    expect((await t.cli(['explain', 'ConfigMap/own', '-n', t.ns])).stdout).toMatch(
      new RegExp(`by release ${a} +allow +own-delete`),
    );
    expect(await t.cli(['explain', 'configmpa/own'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean "ConfigMap"?'),
    });
    expect(await t.cli(['explain', 'cm/none'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('there is no ConfigMap default/none'),
    });
  });

  describe('beside a running guard', () => {
    useGuard(cluster);

    async function contestedMetric() {
      const { text } = await cluster.guard.health('/metrics');
      return Number(/^release_guard_findings\{type="contested"\} (\d+)$/m.exec(text)[1]);
    }

    test('the metric counts a contested custom resource that is cluster-scoped', async () => {
      const t = await newStage(cluster);
      const other = t.helm.with({ namespace: `${t.ns}-other` });
      const chart = [widget(t.group, 'w')];
      await t.defineWidgets(clusterScopedCrd(t.group));
      const before = await contestedMetric();
      await t.install('a', chart);
      await succeeded(other.install('b', chart, '--take-ownership', '--create-namespace'));
      await until('the metric to change', async () => (await contestedMetric()) !== before, 15_000);
      expect(await contestedMetric()).toBe(before + 1);
      expect(await t.json('scan')).toMatchObject([{ type: 'contested', object: { name: 'w' } }]);
    });
  });
});
