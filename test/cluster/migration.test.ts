import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { succeeded } from '../../sandbox/processes';
import { describeCluster, useGuard } from '../support/cluster';
import { BROKEN, configMap, configMaps, crd, hook, manifestOf, marks } from '../support/objects';
import { nextSecond } from '../support/scenarios';
import { newStage, paste } from '../support/stage';

const transfer = (t, ...args) => t.cli(['transfer', '-n', t.ns, ...args]);

async function plan(t, args, input) {
  const { code, stdout, stderr } = await t.cli(['plan', '-n', t.ns, '-o', 'json', ...args], {
    input,
  });
  if (code > 1) throw new Error(stderr);
  return {
    code,
    ...Object.fromEntries(JSON.parse(stdout).map(({ object, action }) => [object.name, action])),
  };
}

/** Runs the Helm commands that a transfer printed, with these charts in place of CHART. */
async function finish(t, { stdout }, ...charts) {
  for (const command of stdout.match(/(?<=^ {2})helm .*/gm))
    await succeeded(
      paste(
        t,
        command.replace('CHART', () => t.helm.chart(charts.shift())),
      ),
    );
  expect(charts).toEqual([]);
}

describeCluster('moving objects', {}, (cluster) => {
  test('with no guard installed, transfer and plan warn that the old release will delete, and it does', async () => {
    const t = await newStage(cluster);
    await t.install('a', configMaps('own', 'data'));
    const data = await t.track('data');
    expect((await succeeded(transfer(t, 'cm/data', '--from', 'a', '--to', 'b'))).stderr).toMatch(
      /WARNING: release-guard is not installed.*DELETE/,
    );
    expect((await t.cli(['plan', 'a', '--uninstall', '-n', t.ns])).stderr).toContain(
      'would be DELETED',
    );
    await succeeded(t.helm.upgrade('a', configMaps('own')));
    expect(await data()).toBe('lost');
  });

  describe.each([3, 4])('under Helm %d', (major) => {
    useGuard(cluster);

    test.concurrent("the migration guide's commands keep every UID", async () => {
      const t = await newStage(cluster, major);
      const [data, web] = [configMap('orders'), configMap('web')];
      const charts = {
        'shop-with-db': { objects: [web], subcharts: { db: [data] } },
        shop: [web],
        db: [data],
        'shop-swapped': [data],
        'db-swapped': [web],
        'shop-crds': [crd(t.group)],
      };
      await t.defineWidgets();
      for (const [name, chart] of Object.entries(charts))
        cpSync(t.helm.chart(chart), t.plane.path(`${t.ns}/charts/${name}`), { recursive: true });
      await t.install('shop', charts['shop-with-db']);
      const fates = [await t.track('orders'), await t.track('web')];
      const owners = [];
      for (const [, block] of readFileSync('docs/migration.md', 'utf8').matchAll(
        /```sh\n([^]*?)```/g,
      )) {
        const commands = block.replaceAll('-n prod', `-n ${t.ns}`).replace('example.com', t.group);
        await succeeded(paste(t, `cd ${t.ns}\n${commands}`));
        owners.push([await t.owner('orders'), await t.owner('web')].join());
      }
      expect([...new Set(owners)]).toEqual([
        'shop,shop',
        'db,shop',
        'shop,db',
        'store,db',
        'store,',
      ]);
      expect(await Promise.all(fates.map((fate) => fate()))).toEqual(['kept', 'kept']);
      expect((await t.cli(['scan', '-n', t.ns])).code).toBe(0);
    });

    test.concurrent(
      'the printed commands finish a subchart split, where Helm alone refuses the metadata',
      async () => {
        const t = await newStage(cluster, major);
        await t.install('app', {
          objects: configMaps('web'),
          subcharts: { db: configMaps('data', 'settings'), dbx: configMaps('other') },
        });
        const data = await t.track('data');
        expect((await t.helm.install('db', configMaps('data'))).stderr).toContain(
          'invalid ownership metadata',
        );
        await succeeded(
          transfer(t, '--subchart', 'db', '--from', 'app', '--to', 'db', '--dry-run'),
        );
        expect(await t.owner('data')).toBe('app');
        await finish(
          t,
          await succeeded(transfer(t, '--subchart', 'db', '--from', 'app', '--to', 'db')),
          configMaps('web', 'other'),
          configMaps('data', 'settings'),
        );
        expect([await data(), await t.owner('settings'), await t.owner('other')]).toEqual([
          'kept',
          'db',
          'app',
        ]);
        await succeeded(t.helm.uninstall('db'));
        expect(await t.remaining()).toEqual(['other', 'web']);
      },
    );

    test.concurrent(
      'a move to another namespace needs a chart that names the old one',
      async () => {
        const t = await newStage(cluster, major);
        const other = await newStage(cluster, major);
        await t.install('a', configMaps('own', 'data'));
        const data = await t.track('data');
        const args = ['cm/data', '--from', 'a', '--to', `${other.ns}/b`];
        expect(await transfer(t, ...args)).toMatchObject({
          code: 1,
          stdout: expect.stringContaining(`it cannot follow to namespace ${other.ns}`),
        });
        expect(await t.owner('data')).toBe('a');

        await finish(
          t,
          await succeeded(transfer(t, ...args, '--across-namespaces')),
          configMaps('own'),
          [configMap('data', { namespace: t.ns })],
        );
        expect([await data(), await t.owner('data'), await other.remaining()]).toEqual([
          'kept',
          'b',
          [],
        ]);

        // With a usual chart, the move that was refused makes a second object.
        await succeeded(
          transfer(t, 'cm/own', '--from', 'a', '--to', `${other.ns}/c`, '--across-namespaces'),
        );
        expect(await plan(t, [`${other.ns}/c`], manifestOf(configMaps('own')))).toEqual({
          code: 0,
          own: 'stray',
        });
        await other.install('c', configMaps('own'));
        expect([await t.remaining(), await other.remaining()]).toEqual([['data', 'own'], ['own']]);
      },
    );

    test.concurrent(
      "a CRD from a chart's crds/ folder is adopted, and then is that release's",
      async () => {
        const t = await newStage(cluster, major);
        const chart = t.helm.chart(configMaps('own'));
        mkdirSync(`${chart}/crds`);
        writeFileSync(`${chart}/crds/widgets.yaml`, manifestOf([crd(t.group)]));
        await succeeded(t.helm.run('install', 'a', chart));
        const name = `widgets.${t.group}`;
        const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
        const definition = await t.track(path);
        expect((await t.helm.install('crds', [crd(t.group)])).stderr).toContain(
          'invalid ownership metadata',
        );

        await finish(t, await succeeded(transfer(t, `crd/${name}`, '--adopt', '--to', 'crds')), [
          crd(t.group),
        ]);
        expect(await transfer(t, `crd/${name}`, '--adopt', '--to', 'c')).toMatchObject({ code: 1 });
        expect([await definition(), await t.owner(path)]).toEqual(['kept', 'crds']);
      },
    );

    test.concurrent('a rename that was interrupted is simply run again', async () => {
      const t = await newStage(cluster, major);
      await t.install('old', configMaps('x', 'y'));
      const fates = [await t.track('x'), await t.track('y')];
      await t.withGate(async (gate) => {
        const second = gate.hold('UPDATE', 'y');
        const first = transfer(t, '--all', '--from', 'old', '--to', 'new');
        await second.reached();
        first.child.kill('SIGKILL');
        await first;
      });
      await finish(
        t,
        await succeeded(transfer(t, '--all', '--from', 'old', '--to', 'new')),
        configMaps('x', 'y'),
      );
      expect([
        await fates[0](),
        await fates[1](),
        await t.helm.status('old'),
        await t.helm.status('new'),
      ]).toEqual(['kept', 'kept', undefined, 'deployed']);
    });

    test.concurrent(
      "a transfer after the new release's failed install protects the object again",
      async () => {
        const t = await newStage(cluster, major);
        await t.install('a', configMaps('own', 'data'));
        const data = await t.track('data');
        await t.helm.install(
          'b',
          [configMap('data'), BROKEN],
          '--take-ownership',
          '--atomic',
          '--timeout=2s',
        );
        await finish(
          t,
          await succeeded(transfer(t, 'cm/data', '--from', 'a', '--to', 'b')),
          configMaps('own'),
          configMaps('data'),
        );
        expect(await data()).toBe('kept');
      },
    );

    test.concurrent("a transfer outlasts the new release's failed atomic install", async () => {
      const t = await newStage(cluster, major);
      await t.install('a', configMaps('own', 'data'));
      const data = await t.track('data');
      await succeeded(transfer(t, 'cm/data', '--from', 'a', '--to', 'b'));
      await nextSecond();
      await t.helm.install('b', [configMap('data'), BROKEN], '--atomic', '--timeout=2s');
      await succeeded(t.helm.upgrade('a', configMaps('own')));
      expect(await data()).toBe('kept');
      await t.install('b', configMaps('data'));
      await succeeded(t.helm.uninstall('b'));
      expect(await data()).toBe('lost');
    });

    test.concurrent('plan says what an upgrade, a rollback and an uninstall then do', async () => {
      const t = await newStage(cluster, major);
      const pinned = configMap('pinned', { annotations: { 'helm.sh/resource-policy': 'keep' } });
      await t.install('a', configMaps('stays'));
      await succeeded(t.helm.upgrade('a', [...configMaps('stays', 'own', 'shared'), pinned]));
      await t.install('b', configMaps('shared', 'theirs', 'hooked'), '--take-ownership');
      await t.create(configMap('by-hand'));
      await t.create(configMap('offered', marks('a', t.ns)));
      const dropped = { code: 1, own: 'delete', shared: 'keep', pinned: 'leave' };
      const chart = t.helm.chart([
        ...configMaps('stays', 'theirs', 'by-hand', 'offered', 'new'),
        hook('hooked', 'pre-upgrade'),
      ]);
      const expected = {
        ...dropped,
        theirs: 'take',
        'by-hand': 'adopt',
        offered: 'adopt',
        hooked: 'keep',
      };
      expect(await plan(t, ['a'], (await t.helm.run('template', 'a', chart)).stdout)).toEqual(
        expected,
      );
      const dryRun = (
        await succeeded(t.helm.run('upgrade', 'a', chart, '--dry-run=client', '--take-ownership'))
      ).stdout;
      expect(
        await plan(t, [
          'a',
          '-f',
          t.plane.write(
            `${t.ns}.yaml`,
            Buffer.from(`\ufeff${dryRun.replaceAll('\n', '\r\n')}`, 'utf16le'),
          ),
        ]),
      ).toEqual(expected);
      expect(await plan(t, ['a', '--rollback', '1'])).toEqual(dropped);
      expect(await plan(t, ['a', '--uninstall'])).toEqual({ ...dropped, stays: 'delete' });
      expect(await plan(t, ['b'], manifestOf(configMaps('shared', 'theirs')))).toEqual({
        code: 0,
        hooked: 'delete',
      });
      expect(await plan(t, ['c'], manifestOf(configMaps('own', 'new')))).toEqual({
        code: 1,
        own: 'take',
      });
      expect(
        (
          await t.cli(['plan', 'b', '-n', t.ns], {
            input: manifestOf([{ ...configMap('theirs'), kind: 'configmap' }]),
          })
        ).stderr,
      ).toContain('the cluster serves no configmap');
      await succeeded(t.helm.uninstall('a'));
      expect(await t.remaining()).toEqual([
        'by-hand',
        'hooked',
        'offered',
        'pinned',
        'shared',
        'theirs',
      ]);
    });
  });

  describe('where the policy denies transfers', () => {
    useGuard(cluster, { transfers: 'deny' });

    test('a transfer needs a reason, is recorded, and leaves no override behind', async () => {
      const t = await newStage(cluster);
      await t.install('a', [configMap('own'), configMap('data', { labels: { tier: 'db' } })]);
      await t.create(configMap('stranger', { labels: { tier: 'db' } }));
      const data = await t.track('data');
      const args = ['-l', 'tier=db', '--from', 'a', '--to', `${t.ns}/b`];
      expect(await transfer(t, ...args)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('--reason'),
      });
      await finish(
        t,
        await succeeded(transfer(t, ...args, '--reason', 'splitting')),
        configMaps('own'),
        configMaps('data'),
      );
      expect([await data(), await t.owner('stranger')]).toEqual(['kept', undefined]);
      expect(t.decisions().find(({ rule }) => rule === 'override').reason).toContain('splitting');
    });

    test('one object that the release does not own stops the whole transfer', async () => {
      const t = await newStage(cluster);
      await t.install('a', configMaps('own'));
      await t.install('c', configMaps('theirs'));
      expect(
        await transfer(t, 'cm/own', 'cm/theirs', '--from', 'a', '--to', 'b', '--reason', 'x'),
      ).toMatchObject({
        code: 1,
        stdout: expect.stringContaining(`REFUSED: it belongs to release ${t.ns}/c`),
      });
      expect(await t.owner('own')).toBe('a');
      for (const [args, message] of [
        [['transfer', '--all', '--from', 'aa', '--to', 'b'], `Did you mean "${t.ns}/a"?`],
        [['transfer', '--subchart', 'db', '--from', 'a', '--to', 'b'], 'has no subchart "db"'],
        [['transfer', 'cm/own', '--from', 'a', '--to', 'B!'], "is not a release's NAME"],
        [['transfer', '--from', 'a', '--to', 'b'], 'name the objects'],
        [['plan', 'a', '--rollback', '9'], 'has no revision 9; it has 1'],
        [['plan', 'a'], 'standard input holds no object'],
      ])
        expect(await t.cli([...args, '-n', t.ns])).toMatchObject({
          code: 2,
          stderr: expect.stringContaining(message),
        });
    });
  });
});
