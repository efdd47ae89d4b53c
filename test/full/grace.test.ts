/** Drills which show that a grace neither leaks nor frees early, on the installed chart. */
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE } from '../../sandbox/guard-process';
import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { mapParallel } from '../../src/util/parallel';
import { describeCluster } from '../support/cluster';
import { claimByHand, claimPath, graceOn, newDisk, policyOf } from '../support/disks';
import { newStage } from '../support/stage';

const GRACE = 10_000;
const policy = {
  grace: { min: '10s', max: '10s' },
  exempt: { namespaces: ['free'] },
  namespaceModes: { watched: 'audit' },
  protect: [{ namespaces: ['preview'], action: 'allow' }],
};
const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/release-guard';
const PROVISIONER = {
  headers: {
    'impersonate-user': 'system:serviceaccount:csi:provisioner',
    'impersonate-group': 'system:masters',
  },
};
const FINALIZER = 'external-provisioner.volume.kubernetes.io/finalizer';

const withClock = (shift) => ({
  command: [
    'env',
    `CLOCK_SHIFT=${shift}`,
    process.execPath,
    '--require',
    resolve('test/support/shifted-clock.js'),
    BUNDLE,
  ],
});

describeCluster('grace on the installed chart', {}, (cluster) => {
  let installation;

  async function restart(count, options) {
    await installation.stopReplicas();
    const replicas = await installation.startReplicas(count, options);
    await installation.untilReached();
    return replicas;
  }

  const decisions = () => installation.replicas.flatMap((replica) => replica.decisions);

  /** The file must outlast the delete by the grace, and then go. */
  async function expectFullGrace(disk, remove) {
    const before = Date.now();
    await remove();
    await disk.untilWiped();
    expect(Date.now() - before).toBeGreaterThan(GRACE);
  }

  beforeAll(async () => {
    installation = await new Installation(cluster.plane).listen();
    await succeeded(installation.apply({ policy }));
    await restart(2);
  });
  afterAll(() => installation?.stop());

  test('two replicas retain the 200 claims of a Namespace, and free each once', async () => {
    const t = await newStage(cluster);
    const names = Array.from({ length: 200 }, (_, index) => `claim-${index}`);
    const disks = await mapParallel(names, 20, (name) => claimByHand(t, name));
    const before = Date.now();
    await t.plane.must('DELETE', `/api/v1/namespaces/${t.ns}`);
    await until('the first to go', () => disks.some((disk) => !disk.hasFile), 90_000);
    expect(Date.now() - before).toBeGreaterThan(GRACE);
    await until('all to go', () => disks.every((disk) => !disk.hasFile), 90_000);
    const about = (wanted) =>
      decisions().filter(({ rule, message }) => rule === wanted && message.includes(` ${t.ns}/`));
    await until('the log', () => about('grace-ended').length >= 200);
    expect(new Set(about('grace').map(({ volume }) => volume)).size).toBe(200);
    expect(about('grace-ended')).toHaveLength(200);
  }, 300_000);

  describe('side by side', () => {
    test.concurrent('a delete that another webhook refuses gives the policy back', async () => {
      const t = await newStage(cluster);
      const disk = await claimByHand(t);
      await t.withGate(async (gate) => {
        gate.refuse('DELETE', 'data');
        await until('a refused delete to retain the volume', async () => {
          expect((await t.plane.call('DELETE', claimPath(t))).status).toBe(400);
          return (await policyOf(disk)) === 'Retain';
        });
      });
      await until('the policy', async () => (await policyOf(disk)) === 'Delete', 90_000);
      expect([await graceOn(disk), disk.hasFile]).toEqual([undefined, true]);
      await expectFullGrace(disk, () => t.plane.must('DELETE', claimPath(t)));
    });

    test.concurrent(
      'the grace is counted from the release, and a second call changes nothing',
      async () => {
        const t = await newStage(cluster);
        const disk = await claimByHand(t, 'data', { finalizers: ['example.com/slow'] });
        await t.plane.must('DELETE', claimPath(t));
        const first = await graceOn(disk);
        await sleep(GRACE + 5000);
        await t.plane.must('DELETE', claimPath(t));
        expect([first.policy, await graceOn(disk)]).toEqual(['Delete', first]);
        await expectFullGrace(disk, () =>
          t.plane.must('PATCH', claimPath(t), { metadata: { finalizers: null } }),
        );
      },
    );

    test.concurrent(
      'a volume that is bound again by hand is not freed, and gets its policy back',
      async () => {
        const t = await newStage(cluster);
        const disk = await claimByHand(t);
        await t.plane.must('DELETE', claimPath(t));
        await disk.fate();
        await t.plane.must('PATCH', disk.path, { spec: { claimRef: null } });
        await sleep(GRACE + 5000);
        await t.plane.must('POST', claimPath(t, ''), disk.claim('other'));
        await until('the policy', async () => (await policyOf(disk)) === 'Delete', 90_000);
        expect([await graceOn(disk), disk.hasFile]).toEqual([undefined, true]);
      },
    );

    test.concurrent('expiry never wins against a recover that succeeds', async () => {
      const t = await newStage(cluster);
      const delays = [0, 8, 9, 10, 11, 12, 13, 25];
      const outcomes = await Promise.all(
        delays.map(async (seconds) => {
          const name = `after-${seconds}`;
          const disk = await claimByHand(t, name);
          await t.plane.must('DELETE', claimPath(t, name));
          await disk.fate();
          await sleep(seconds * 1000);
          const { code } = await t.cli(['recover', `pvc/${name}`, '-n', t.ns]);
          await sleep(GRACE);
          return [code === 0, disk.hasFile, (await t.get(claimPath(t, name))) !== undefined].join();
        }),
      );
      expect(new Set(outcomes)).toEqual(new Set(['true,true,true', 'false,false,false']));
    });

    test.concurrent("a populator's temporary claim leaves the volume alone", async () => {
      const t = await newStage(cluster);
      const disk = await claimByHand(t, 'prime');
      const real = await t.plane.must('POST', claimPath(t, ''), disk.claim());
      const { uid, name, resourceVersion } = real.metadata;
      await t.plane.must('PATCH', disk.path, {
        spec: { claimRef: { uid, name, resourceVersion } },
      });
      await t.plane.must('DELETE', claimPath(t, 'prime'));
      expect([await policyOf(disk), await graceOn(disk)]).toEqual(['Delete', undefined]);
    });

    test.concurrent(
      "Velero's temporary claim goes at once, and its disk after the grace",
      async () => {
        const t = await newStage(cluster);
        const disk = await claimByHand(t);
        for (const persistentVolumeReclaimPolicy of ['Retain', 'Delete']) {
          await t.plane.must('PATCH', disk.path, { spec: { persistentVolumeReclaimPolicy } });
        }
        await expectFullGrace(disk, () =>
          succeeded(t.kubectl(['delete', 'pvc/data', '--timeout=8s'])),
        );
      },
    );

    test.concurrent(
      "a CSI provisioner's requests pass, and a person's delete orphans no disk",
      async () => {
        const t = await newStage(cluster);
        const disk = await newDisk(t);
        const { finalizers } = (await disk.read()).metadata;
        // The controller manager leaves such a volume to its provisioner.
        const annotations = { 'pv.kubernetes.io/provisioned-by': 'csi.example.com' };
        const provision = (metadata) => t.plane.must('PATCH', disk.path, { metadata }, PROVISIONER);
        await provision({ annotations, finalizers: [...finalizers, FINALIZER] });
        await t.plane.must('POST', claimPath(t, ''), disk.claim());
        await disk.untilBound();
        await t.plane.must('DELETE', claimPath(t));
        await disk.fate();
        await provision({ finalizers });
        expect(await graceOn(disk)).toBeDefined();

        const byHand = [
          await t.plane.call('DELETE', disk.path),
          await t.plane.call('DELETE', disk.path),
        ];
        const { metadata } = await disk.read();
        expect([
          byHand.map(({ status }) => status),
          metadata.deletionTimestamp,
          await policyOf(disk),
        ]).toEqual([[404, 404], undefined, 'Delete']);
        await t.plane.must('DELETE', disk.path, undefined, PROVISIONER);
        await until('the volume to go', async () => !(await disk.read()));
      },
    );

    test.concurrent.each(['free', 'watched', 'preview'])(
      'the policy gives %s no grace',
      async (namespace) => {
        const t = await newStage(cluster);
        await t.plane.must('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
        const disk = await claimByHand(t, 'data', { namespace });
        await t.plane.must('DELETE', claimPath(t, 'data', namespace));
        expect(await disk.fate()).toBe('wiped');
      },
    );
  });

  test('a replica is killed between its patch and its answer', async () => {
    const t = await newStage(cluster);
    const disk = await claimByHand(t);
    const [replica] = await restart(1);
    await expectFullGrace(disk, () =>
      t.withGate(async (gate) => {
        const hold = gate.hold('UPDATE', disk.name);
        const deleting = t.plane.must('DELETE', claimPath(t));
        await hold.reached();
        replica.child.kill('SIGSTOP');
        hold.release();
        await until('the patch', async () => (await policyOf(disk)) === 'Retain');
        await replica.stop('SIGKILL');
        await deleting;
        expect(await disk.fate()).toBe('retained');
        await restart(1);
      }),
    );
  });

  test.each([6, -6])("a replica's clock is off by %i hours", async (hours) => {
    const t = await newStage(cluster);
    const disk = await claimByHand(t);
    await restart(1, withClock(hours * 3_600_000));
    await expectFullGrace(disk, () => t.plane.must('DELETE', claimPath(t)));
  });

  test('without the right to patch volumes, the delete passes as a loss, and doctor says why', async () => {
    const t = await newStage(cluster);
    const disk = await claimByHand(t);
    const [replica] = await restart(1);
    const { rules } = await t.plane.must('GET', ROLE);
    const fewer = rules.map((rule) =>
      rule.resources.includes('persistentvolumes')
        ? { ...rule, verbs: ['get', 'list', 'watch'] }
        : rule,
    );
    await t.plane.must('PATCH', ROLE, { rules: fewer });
    await until('doctor', async () =>
      (await t.cli(['doctor'])).stdout.includes('patch persistentvolumes'),
    );
    await t.plane.must('DELETE', claimPath(t));
    await t.plane.must('PATCH', ROLE, { rules });
    expect(await disk.fate()).toBe('wiped');
    const [stored] = await until('the loss', async () => {
      const found = await t.json('audit', '--rule=no-grace');
      return found.length > 0 && found;
    });
    expect(stored.message).toContain('cannot patch');
    expect((await replica.health('/metrics')).text).toContain('{rule="no-grace",verdict="warn"} 1');
  });

  test('uninstalling the guard frees nothing and says what is left, and the commands go on', async () => {
    const t = await newStage(cluster);
    const disks = await Promise.all(['a', 'b'].map((name) => claimByHand(t, name)));
    const [replica] = await restart(1);
    await succeeded(t.kubectl(['delete', 'pvc', '--all']));
    await Promise.all(disks.map((disk) => disk.fate()));
    const { stderr } = await succeeded(installation.helm.uninstall('release-guard'));
    await replica.stop();
    expect(stderr).toMatch(/leaves 2 retained volumes[^]*volumes purge --all/);
    await sleep(GRACE + 2000);
    await succeeded(t.cli(['recover', 'pvc/a', '-n', t.ns]));
    await succeeded(t.cli(['volumes', 'purge', '--all']));
    expect(disks.map((disk) => disk.hasFile)).toEqual([true, false]);
  });
});
