import { gzipSync } from 'node:zlib';
import { BUNDLE, GuardProcess } from '../../sandbox/guard-process';
import { run, succeeded, until } from '../../sandbox/processes';
import { describeCluster } from '../support/cluster';
import { configMaps, encodeRelease, record } from '../support/objects';
import { newStage } from '../support/stage';

describeCluster('release-guard dev', {}, (cluster) => {
  const registered = async () =>
    (
      await succeeded(
        cluster.plane.kubectl([
          'get',
          'validatingwebhookconfigurations,mutatingwebhookconfigurations',
          '-o',
          'name',
        ]),
      )
    ).stdout.match(/\/release-guard$/gm) ?? [];
  afterEach(() => cluster.guard?.stop());

  test('it loads what was installed before it, skips bad records, logs each decision, and leaves no webhook', async () => {
    const t = await newStage(cluster);
    const shared = await t.adopt();
    const secrets = `/api/v1/namespaces/${t.ns}/secrets`;
    await t.plane.must('POST', secrets, {
      ...record({ name: 'corrupt', namespace: t.ns }),
      data: { release: encodeRelease(Buffer.from('hunter2')) },
    });
    const guard = (cluster.guard = await GuardProcess.dev(t.plane));
    await t.plane.must('POST', secrets, {
      ...record({ name: 'bomb', namespace: t.ns }),
      data: { release: encodeRelease(gzipSync(Buffer.alloc(65 * 2 ** 20))) },
    });
    expect(await registered()).toHaveLength(2);
    expect([await guard.health('/healthz'), await guard.health('/readyz')]).toMatchObject([
      { status: 200 },
      { status: 200 },
    ]);

    await succeeded(t.helm.with({ user: 'alice' }).uninstall('a'));
    expect(await shared()).toBe('kept');
    await until('both decisions', () => guard.decisions.length === 2);
    const common = {
      user: 'alice',
      actor: `${t.ns}/a`,
      requestId: expect.stringMatching(/^[0-9a-f-]{36}$/),
    };
    expect(guard.decisions).toEqual(
      expect.arrayContaining([
        expect.objectContaining({
          ...common,
          rule: 'foreign-owner',
          verdict: 'refuse',
          owner: `${t.ns}/b`,
          object: expect.objectContaining({ kind: 'ConfigMap', namespace: t.ns, name: 'shared' }),
        }),
        expect.objectContaining({ ...common, rule: 'own-delete', verdict: 'allow' }),
      ]),
    );
    expect(
      guard.lines.filter((line) => line.problem).map((line) => [line.record, line.problem]),
    ).toEqual([
      ['sh.helm.release.v1.corrupt.v1', 'it does not hold a release as JSON'],
      ['sh.helm.release.v1.bomb.v1', 'it inflates past 64 MiB'],
    ]);

    await guard.stop('SIGINT');
    expect([guard.child.exitCode, await registered()]).toEqual([0, []]);
  });

  test('what an owner gave up is remembered across a crash', async () => {
    const t = await newStage(cluster);
    cluster.guard = await GuardProcess.dev(t.plane);
    await t.install('a', configMaps('shared'));
    await t.install('b', configMaps('shared'), '--take-ownership');
    await succeeded(t.helm.uninstall('b'));
    await cluster.guard.stop('SIGKILL');
    cluster.guard = await GuardProcess.dev(t.plane);
    expect(await t.remaining()).toEqual(['shared']);
    await succeeded(t.helm.uninstall('a'));
    expect(await t.remaining()).toEqual([]);
  });

  test.each([
    [
      'a bad policy',
      (plane) => ['--policy', plane.write('bad.yaml', 'mod: warn')],
      /bad policy in .*bad.yaml: mod: unknown key. Did you mean "mode"\?/,
    ],
    [
      'a port in use',
      (plane) => ['--port', new URL(plane.url).port],
      /cannot listen on port \d+: it is in use/,
    ],
    [
      'a wrong context',
      () => ['--context', 'sandbx'],
      /no usable context "sandbx". Did you mean "sandbox"\?/,
    ],
    [
      'missing permissions',
      (plane) => ['--kubeconfig', plane.kubeconfig('nobody')],
      /a permission is missing: .*"nobody" cannot get/,
    ],
  ])('%s stops the start', async (_name, flags, message) => {
    const { plane } = cluster;
    const { code, stderr } = await run(
      process.execPath,
      [BUNDLE, 'dev', '--kubeconfig', plane.kubeconfig(), '--port', '0', ...flags(plane)],
      { env: plane.environment() },
    );
    expect([code, stderr, await registered()]).toEqual([2, expect.stringMatching(message), []]);
  });
});
