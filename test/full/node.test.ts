/** The real image and chart in real Pods, with the chart's RBAC and security context. */
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { Disk } from '../../sandbox/disk';
import { untilUnguarded } from '../../sandbox/guard-process';
import { Helm } from '../../sandbox/helm';
import { exchange } from '../../sandbox/http';
import { GUARD_NAMESPACE } from '../../sandbox/installation';
import { Node } from '../../sandbox/node/node';
import { SHELL_IMAGE } from '../../sandbox/node/settings';
import { succeeded, until } from '../../sandbox/processes';
import { buildReleased, LAST_RELEASE } from '../../sandbox/released-build';
import { secretOf } from '../../src/kube/live-hooks';
import { BOTH_WEBHOOK_KINDS, webhookPath } from '../../src/kube/webhook-configuration';
import { describeWith } from '../support/cluster';
import { commandsIn } from '../support/manual';
import { loadImages, RELEASED_TAG, REPOSITORY } from '../support/node-images';
import { configMap, configMaps, review } from '../support/objects';
import { newStage, paste } from '../support/stage';
import { failedCalls, underTraffic } from '../support/traffic';

const OWN = `/api/v1/namespaces/${GUARD_NAMESPACE}`;
const FINALIZER = 'backup.example.com/snapshot';
const UNDISTURBED = { lost: [], failedCommands: [], unpruned: [], wrongRefusals: [] };
/** Their decisions are in the Pods' logs, so the traffic is judged by its outcome alone. */
const PODS = { replicas: [] };

jest.setTimeout(400_000);

const describeOnANode = process.env.NO_NODE ? describe.skip : describeWith('history', 'buildah');

describeOnANode('on a real node', () => {
  const cluster = {};
  let node;
  let released;
  let helm;
  let t;

  const get = (path) => cluster.plane.must('GET', path);
  const guardPods = async () => (await get(`${OWN}/pods`)).items;
  const image = ['--set', `image.repository=${REPOSITORY}`];
  const install = (chart, ...flags) =>
    helm.run('install', 'release-guard', chart, '--create-namespace', ...image, ...flags);
  const upgrade = (...flags) =>
    succeeded(helm.run('upgrade', 'release-guard', 'deploy/chart', '--wait', ...image, ...flags));
  const doctor = async () => {
    const results = JSON.parse((await t.cli(['doctor', '-o', 'json'])).stdout);
    return results.filter(({ status }) => status !== 'ok');
  };

  async function uninstall() {
    await succeeded(helm.uninstall('release-guard', '--wait'));
    for (const kind of BOTH_WEBHOOK_KINDS) expect(await t.get(webhookPath(kind))).toBeUndefined();
    await untilUnguarded(cluster.plane);
    await until('the Pods to go', async () => (await guardPods()).length === 0, 60_000);
  }

  /** Returns what the script prints. */
  async function runInPod(stage, script) {
    const pods = `/api/v1/namespaces/${stage.ns}/pods`;
    const container = {
      name: 'shell',
      image: SHELL_IMAGE,
      command: ['sh', '-c', `(${script}) >/dev/termination-log`],
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const spec = { restartPolicy: 'Never', containers: [container], volumes };
    await cluster.plane.must('POST', pods, { metadata: { name: 'shell' }, spec });
    const ended = async () =>
      (await get(`${pods}/shell`)).status.containerStatuses?.[0].state.terminated;
    const { message } = await until('the Pod to end', ended, 60_000);
    await succeeded(stage.kubectl(['delete', 'pod', 'shell']));
    return message?.trim();
  }

  async function withClaim() {
    const stage = await newStage(cluster);
    const disk = await new Disk(cluster.plane, stage.ns).create();
    await stage.install('db', [disk.claim()]);
    await disk.untilBound();
    return { stage, disk };
  }

  async function theThreeAccidents() {
    const shared = await t.adopt();
    await succeeded(t.helm.upgrade('a', configMaps('own')));

    await t.patch('own', { finalizers: [FINALIZER] }, 'backup');
    await succeeded(t.kubectl(['replace', '-f', '-'], { input: JSON.stringify(configMap('own')) }));

    const { stage, disk } = await withClaim();
    const { code } = await stage.helm.upgrade('db', []);
    if (code === 0) await disk.untilWiped();
    const { finalizers = [] } = await t.meta('own');
    return { adopted: await shared(), finalizers, hasData: disk.hasFile };
  }

  async function canPrune() {
    const stage = await newStage(cluster);
    await stage.install('a', configMaps('x', 'y'));
    return (await stage.helm.upgrade('a', configMaps('x'))).code === 0;
  }

  async function killContainerOf(pod) {
    const [, id] = pod.status.containerStatuses[0].containerID.split('://');
    await succeeded(node.ctr('tasks', 'kill', '--signal', 'SIGKILL', id));
  }

  beforeAll(async () => {
    node = await Node.start();
    cluster.plane = node.plane;
    helm = new Helm(node.plane, 4, GUARD_NAMESPACE);
    released = await buildReleased(LAST_RELEASE, node.plane.path('released'));
    await loadImages(node, released.bundle);
  });
  beforeEach(async () => {
    t = await newStage(cluster);
  });
  afterAll(() => node?.stop());

  test('with no guard, the three accidents happen', async () => {
    expect(await theThreeAccidents()).toEqual({ adopted: 'lost', finalizers: [], hasData: false });
  });

  test(`a wrong image breaks every prune with the chart of ${LAST_RELEASE}`, async () => {
    await succeeded(install(released.chart, '--set', 'image.tag=wrong'));
    expect(await canPrune()).toBe(false);
    await uninstall();
  });

  test("with today's chart it breaks none, and doctor says what is wrong", async () => {
    await succeeded(install('deploy/chart', '--set', 'image.tag=wrong'));
    expect(await canPrune()).toBe(true);
    const arming = { check: 'arming', detail: expect.stringContaining('every hook fails open') };
    expect(await doctor()).toContainEqual(expect.objectContaining(arming));
    await uninstall();
  });

  test("doctor passes straight after the README's install, five times in a row", async () => {
    const flags = ['--wait', '-f', 'deploy/values/audit.yaml'];
    expect(readFileSync('README.md', 'utf8')).toMatch(
      /--wait \\\n.* -f deploy\/values\/audit.yaml/,
    );
    for (let round = 0; round < 5; round++) {
      await succeeded(install('deploy/chart', ...flags));
      expect(await doctor()).toEqual([]);
      await uninstall();
    }
  });

  describe('an install that enforces', () => {
    afterAll(uninstall);

    test('fails none of the upgrades that run beside it', async () => {
      const { failedCommands, unpruned } = await underTraffic(cluster, PODS, async (aRound) => {
        await aRound();
        await succeeded(install('deploy/chart', '--wait'));
        expect(await doctor()).toEqual([]);
        await aRound();
      });
      expect({ failedCommands, unpruned }).toEqual({ failedCommands: [], unpruned: [] });
    });

    test('prevents the three accidents', async () => {
      const saved = { adopted: 'kept', finalizers: [FINALIZER], hasData: true };
      expect(await theThreeAccidents()).toEqual(saved);
    });

    test("brings a Pod's file back after its claim was deleted", async () => {
      const { stage, disk } = await withClaim();
      await runInPod(stage, 'echo 42 orders >/data/orders');
      await succeeded(stage.helm.uninstall('db', '--wait'));
      expect(await disk.fate()).toBe('retained');
      await succeeded(stage.cli(['recover', 'pvc/data', '-n', stage.ns]));
      expect(await runInPod(stage, 'cat /data/orders')).toBe('42 orders');
    });

    test("refuses a review at the Service's address, and logs no secret", async () => {
      const { clusterIP } = (await get(`${OWN}/services/release-guard`)).spec;
      const forged = review('DELETE', { oldObject: configMap('x'), user: 'mallory' });
      const options = { method: 'POST', rejectUnauthorized: false };
      expect((await exchange(`https://${clusterIP}/validate`, options, forged)).status).toBe(403);
      const logs = ['logs', '-l', 'app.kubernetes.io/name=release-guard', '--tail=-1'];
      const { stdout } = await succeeded(cluster.plane.kubectl([...logs, '-n', GUARD_NAMESPACE]));
      expect(stdout).toContain('"msg":"ready"');
      expect(stdout).not.toContain(secretOf(await get(webhookPath('validating'))));
    });

    test('loses nothing when a replica is killed, and the replica comes back', async () => {
      const { lost } = await underTraffic(cluster, PODS, async (aRound) => {
        await aRound();
        await killContainerOf((await guardPods())[0]);
        const isBack = ({ status }) =>
          status.containerStatuses.some(({ restartCount, ready }) => restartCount > 0 && ready);
        await until('the restart', async () => (await guardPods()).some(isBack), 90_000);
        await aRound();
      });
      expect(lost).toEqual([]);
      expect(await doctor()).toEqual([]);
    });

    test('fails closed once every replica has gone', async () => {
      await upgrade('--set', 'replicas=1');
      const scale = ['scale', 'deployment/release-guard', '--replicas=0', '-n', GUARD_NAMESPACE];
      await succeeded(cluster.plane.kubectl(scale));
      await until('the Pods to go', async () => (await guardPods()).length === 0, 60_000);
      expect(await canPrune()).toBe(false);
    });
  });

  test(`a rolling upgrade from ${LAST_RELEASE} drops no call, and nor does its rollback`, async () => {
    await succeeded(install(released.chart, '--wait', '--set', `image.tag=${RELEASED_TAG}`));
    await until('the released guard to be reached', canPrune);
    const before = await failedCalls(cluster.plane);
    const outcome = await underTraffic(cluster, PODS, async (aRound) => {
      await aRound();
      await upgrade();
      expect(await doctor()).toEqual([]);
      await aRound();
      await succeeded(helm.run('rollback', 'release-guard', '--wait'));
      await until('the newer Pods to go', async () => (await guardPods()).length === 2, 60_000);
      await aRound();
    });
    expect(await failedCalls(cluster.plane)).toEqual(before);
    expect(outcome).toEqual(UNDISTURBED);
    await uninstall();
  });

  describe("the manual's commands", () => {
    const PAGES = [
      'README.md',
      'install',
      'refusals',
      'recovery',
      'commands',
      'deployers',
      'security',
      'audit',
      'operations',
    ];
    const pathOf = (page) => (page.endsWith('.md') ? page : `docs/${page}.md`);
    /** These exit with 1 for what they find. */
    const MAY_FIND = /^release-guard (scan|audit .*--exit-code)/;

    async function follow(command) {
      if (command.startsWith('helm install') && (await helm.status('release-guard')))
        await uninstall();
      const { code, output } = await paste(t, `IMAGE=${REPOSITORY} start=1m\n${command}`);
      const isFine = code === 0 || (code === 1 && MAY_FIND.test(command));
      if (!isFine) throw new Error(`${command}\nexited with ${code}:\n${output}`);
    }

    /** As the examples have it: db has adopted `orders`, and two of shop's claims have gone. */
    async function stageTheExamples() {
      const { plane } = cluster;
      await plane.must('POST', '/api/v1/namespaces', { metadata: { name: 'prod' } });
      const prod = t.helm.with({ namespace: 'prod' });
      const disks = await Promise.all(
        ['pv-16', 'pv-17'].map((name) => new Disk(plane, name).create()),
      );
      await succeeded(
        prod.install('shop', [configMap('orders'), disks[0].claim('data'), disks[1].claim('old')]),
      );
      await succeeded(prod.install('db', configMaps('orders'), '--take-ownership'));
      await Promise.all(disks.map((disk) => disk.untilBound()));
      await succeeded(plane.kubectl(['delete', 'pvc', '--all', '-n', 'prod']));
      await Promise.all(disks.map((disk) => disk.fate()));
    }

    beforeAll(() => {
      symlinkSync(resolve('deploy'), cluster.plane.path('deploy'));
      // Nothing listens there, and no packet leaves the Pod.
      cluster.plane.write('webhook-url.txt', 'http://127.0.0.1:9/hook\n');
    });

    test('are all on these pages, or are run by other tests', () => {
      const others = readdirSync('docs')
        .map((name) => `docs/${name}`)
        .filter(
          (path) =>
            path.endsWith('.md') &&
            commandsIn(path).length > 0 &&
            !PAGES.map(pathOf).includes(path),
        );
      expect(others).toEqual(['docs/migration.md']);
    });

    test.each(PAGES)('work, in %s', async (page) => {
      if (page === 'refusals') {
        await upgrade('--reset-then-reuse-values', '--set', 'policy.mode=enforce');
        await until('the old Pods to go', async () => (await guardPods()).length === 2, 60_000);
        expect(await doctor()).toEqual([]);
        await stageTheExamples();
      }
      for (const command of commandsIn(pathOf(page))) await follow(command);
    });
  });
});
