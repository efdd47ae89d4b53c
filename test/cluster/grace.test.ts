/** What follows a claim's delete: expiry, the ways back, and what people do to the volume. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Disk } from '../../sandbox/disk';
import { manifestOf, configMap, configMaps } from '../support/objects';
import { succeeded, until } from '../../sandbox/processes';
import { describeCluster, useGuard } from '../support/cluster';
import {
  claimByHand,
  claimPath,
  graceOn,
  installWithDisk,
  newDisk,
  policyOf,
  statefulSet,
} from '../support/disks';
import { newStage, paste } from '../support/stage';

const setPolicy = (t, disk, policy) => {
  const patch = JSON.stringify({ spec: { persistentVolumeReclaimPolicy: policy } });
  return succeeded(t.kubectl(['patch', 'pv', disk.name, '-p', patch]));
};

async function deletedClaim(t, name = 'data') {
  const disk = await claimByHand(t, name);
  await t.plane.must('DELETE', claimPath(t, name));
  expect(await disk.fate()).toBe('retained');
  return disk;
}

async function expectRecovered(t, disk, name = 'data', ...flags) {
  await succeeded(t.cli(['recover', `pvc/${name}`, '-n', t.ns, ...flags]));
  await disk.untilBound();
  expect((await t.get(claimPath(t, name))).spec.volumeName).toBe(disk.name);
  expect([disk.hasFile, await policyOf(disk), await graceOn(disk)]).toEqual([
    true,
    'Delete',
    undefined,
  ]);
}

describeCluster('grace', {}, (cluster) => {
  describe('by default', () => {
    useGuard(cluster);

    test.concurrent.each([3, 4])(
      'Helm %i: an uninstalled claim comes back, and is installed again',
      async (major) => {
        const t = await newStage(cluster, major);
        const disk = await installWithDisk(t);
        const { stderr } = await succeeded(t.helm.uninstall('db', '--wait'));
        expect(stderr).toMatch(/retained for 15m[^]*recover[^]*volumes purge/);
        await disk.fate();
        await expectRecovered(t, disk);
        const fate = await t.track(claimPath(t));
        await t.install('db', [configMap('web'), disk.claim()]);
        await succeeded(t.helm.upgrade('db', [disk.claim('data', { labels: { tier: 'db' } })]));
        expect([await fate(), disk.hasFile]).toEqual(['kept', true]);
      },
    );

    test.concurrent('a claim comes back in a Namespace that is made anew', async () => {
      const t = await newStage(cluster);
      const disk = await installWithDisk(t);
      await succeeded(t.kubectl(['delete', 'namespace', t.ns], { user: 'alice' }));
      await disk.fate();
      const explained = await until('the trail', async () => {
        const { deleted, retained } = await t.json('explain', 'pvc/data');
        return deleted.decision && { deleted, retained };
      });
      expect(explained).toMatchObject({
        deleted: { user: 'alice', alongWith: { kind: 'Namespace', name: t.ns } },
        retained: { volume: disk.name, until: expect.stringMatching(/^20/) },
      });
      expect((await t.cli(['recover', 'pvc/data', '-n', t.ns])).stdout).toContain(
        'create that first',
      );
      await succeeded(t.kubectl(['create', 'namespace', t.ns]));
      await expectRecovered(t, disk);
    });

    test.concurrent("a StatefulSet's claim is foreseen, explained and recovered", async () => {
      const t = await newStage(cluster);
      const disk = await newDisk(t);
      await t.install('db', [statefulSet('db', disk)]);
      await disk.untilBound();
      const path = claimPath(t, 'data-db-0');
      await until('the owner', async () => (await t.meta(path)).ownerReferences);
      expect(await t.json('plan', 'db', '--uninstall')).toContainEqual(
        expect.objectContaining({
          action: 'delete',
          concerns: ['loss'],
          grace: [{ volume: disk.name, seconds: 900 }],
        }),
      );
      await succeeded(t.helm.with({ user: 'bob' }).uninstall('db'));
      await disk.fate();
      const explain = async () => (await t.cli(['explain', 'pvc/data-db-0', '-n', t.ns])).stdout;
      await until('the trail', async () => (await explain()).includes('bob'));
      expect(await explain()).toMatch(
        /Deleted by: +bob, through release \S+db\n[^]*Along with: +StatefulSet \S+db\n[^]*Recoverable until: +20/,
      );
      await expectRecovered(t, disk, 'data-db-0');
    });

    test.concurrent(
      'a new claim has taken the name, and the advice costs neither volume',
      async () => {
        const t = await newStage(cluster);
        const old = await deletedClaim(t);
        const fresh = await newDisk(t, 'fresh');
        const { warnings } = await t.plane.call('POST', claimPath(t, ''), fresh.claim());
        expect(warnings.join()).toContain(`--volume ${old.name}`);
        await fresh.untilBound();
        const { code, stdout } = await t.cli(['recover', 'pvc/data', '-n', t.ns]);
        expect([code, (await t.get(claimPath(t))).spec.volumeName]).toEqual([1, fresh.name]);

        await succeeded(t.kubectl(['delete', 'pvc/data']));
        await fresh.fate();
        await succeeded(paste(t, /Then run: (.*)/.exec(stdout)[1]));
        expect((await t.get(claimPath(t))).spec.volumeName).toBe(old.name);
        expect([old.hasFile, await fresh.fate()]).toEqual([true, 'retained']);
      },
    );

    test.concurrent('a claim that waits for a fixed pool is told how to purge', async () => {
      const t = await newStage(cluster);
      const disk = await deletedClaim(t);
      await t.plane.must('POST', claimPath(t, ''), disk.claim('other'));
      const event = await until('the Event', async () => {
        const { items } = await t.plane.must('GET', `/api/v1/namespaces/${t.ns}/events`);
        return items.find(({ reason }) => reason === 'VolumeRetained');
      });
      expect(event.involvedObject.name).toBe('other');
      await succeeded(paste(t, /To free a disk: (.*)/.exec(event.message)[1]));
      expect([disk.hasFile, await disk.read()]).toEqual([false, undefined]);
    });

    test.concurrent('plan foresees a stop, and the printed override lifts it', async () => {
      const t = await newStage(cluster);
      const disk = await installWithDisk(t);
      const input = manifestOf(configMaps('web'));
      const { stdout } = await t.cli(['plan', 'db', '-n', t.ns], { input });
      expect(stdout).toMatch(/^stop +PersistentVolumeClaim/m);
      const { stderr } = await t.helm.upgrade('db', configMaps('web'));
      await succeeded(paste(t, /upgrade again: (.* --for 5m)/.exec(stderr)[1]));
      await succeeded(t.helm.upgrade('db', configMaps('web')));
      expect(await disk.fate()).toBe('retained');
    });

    test.concurrent('volumes lists them, keeps one, and purges the rest', async () => {
      const t = await newStage(cluster);
      const [kept, ...others] = await Promise.all(
        ['a', 'b', 'c'].map((name) => deletedClaim(t, name)),
      );
      const listed = await t.json('volumes');
      expect(listed.map(({ name, bytes }) => [name, bytes])).toEqual(
        [kept, ...others].map(({ name }) => [name, 2 ** 31]),
      );
      expect((Date.parse(listed[0].expires) - Date.now()) / 60_000).toBeCloseTo(15, -0.5);
      const { text } = await cluster.guard.health('/metrics');
      expect(
        Number(/^release_guard_retained_volume_bytes (\d+)/m.exec(text)[1]),
      ).toBeGreaterThanOrEqual(3 * 2 ** 31);

      expect((await t.cli(['volumes', 'purge', kept.name, 'typo'])).code).toBe(2);
      await succeeded(t.cli(['volumes', 'keep', kept.name]));
      await succeeded(t.cli(['volumes', 'purge', '--all', '-n', t.ns]));
      expect([kept, ...others].map((disk) => disk.hasFile)).toEqual([true, false, false]);
      expect([await policyOf(kept), await t.json('volumes')]).toEqual(['Retain', []]);
    });

    test.concurrent('a volume that is deleted, or set to Delete, really goes', async () => {
      const t = await newStage(cluster);
      const [deleted, patched] = await Promise.all(['a', 'b'].map((name) => deletedClaim(t, name)));
      await succeeded(t.kubectl(['delete', 'pv', deleted.name, '--ignore-not-found']));
      await setPolicy(t, patched, 'Delete');
      await patched.untilWiped();
      expect([deleted.hasFile, patched.hasFile]).toEqual([false, false]);
    });

    test.concurrent('scan reports a volume whose disk cannot be freed', async () => {
      const t = await newStage(cluster);
      const disk = new Disk(t.plane, `${t.ns}-disk`);
      const manifest = disk.manifest();
      // The controller manager refuses to remove a folder outside /tmp.
      manifest.spec.hostPath.path = '/nonexistent/release-guard';
      await t.plane.must('POST', '/api/v1/persistentvolumes', manifest);
      await t.plane.must('POST', claimPath(t, ''), disk.claim());
      await disk.untilBound();
      await t.plane.must('DELETE', claimPath(t));
      await disk.fate();
      const purge = await t.cli(['volumes', 'purge', disk.name, '--timeout=1s']);
      await disk.untilPhase('Failed');
      expect([purge.code, await t.json('scan')]).toMatchObject([
        1,
        [{ type: 'unfreed-volume', object: { name: disk.name } }],
      ]);
      await succeeded(t.kubectl(['delete', 'pv', disk.name]));
    });
  });

  describe('of ten seconds', () => {
    useGuard(cluster, { grace: { min: '10s', max: '10s' } });

    /** Its expiry shows that the guard has passed over whatever was released before it. */
    async function outlastGrace(t) {
      await sleep(1000);
      await (await deletedClaim(t, 'witness')).untilWiped();
    }

    test.concurrent('the file survives at first, and is wiped within a minute', async () => {
      const t = await newStage(cluster);
      const before = Date.now();
      await (await deletedClaim(t)).untilWiped(60_000);
      expect(Date.now() - before).toBeGreaterThan(10_000);
    });

    test.concurrent('Retain by hand keeps a volume, and a label does not', async () => {
      const t = await newStage(cluster);
      const disks = await Promise.all([...'abcde'].map((name) => deletedClaim(t, name)));
      const [patched, byProgram, applied, appliedOnServer, labelled] = disks;
      await setPolicy(t, patched, 'Retain');
      await t.plane.must('PATCH', byProgram.path, {
        spec: { persistentVolumeReclaimPolicy: 'Retain' },
      });
      const retaining = (disk) => ({
        input: JSON.stringify(disk.manifest()).replace('Delete', 'Retain'),
      });
      await succeeded(t.kubectl(['apply', '-f', '-'], retaining(applied)));
      await succeeded(t.kubectl(['apply', '--server-side', '-f', '-'], retaining(appliedOnServer)));
      await succeeded(t.kubectl(['label', 'pv', labelled.name, 'seen=yes']));
      await outlastGrace(t);
      expect(disks.map((disk) => disk.hasFile)).toEqual([true, true, true, true, false]);
    });

    test.concurrent(
      'a volume that another release holds stays, through its upgrades too',
      async () => {
        const stages = await Promise.all([3, 4].map((major) => newStage(cluster, major)));
        const outcomes = stages.map(async (t) => {
          const disk = new Disk(t.plane, `${t.ns}-disk`);
          await t.install('storage', [disk.manifest()]);
          await t.install('app', [disk.claim()]);
          await disk.untilBound();
          await succeeded(t.helm.uninstall('app'));
          await disk.fate();
          await succeeded(t.helm.upgrade('storage', [disk.manifest(), configMap('more')]));
          await outlastGrace(t);
          return disk.fate();
        });
        expect(await Promise.all(outcomes)).toEqual(['retained', 'retained']);
      },
    );
  });
});
