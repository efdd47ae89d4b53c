import { succeeded } from '../../sandbox/processes';
import { BROKEN, configMap, configMaps, marks, widget } from '../support/objects';
import { nextSecond } from '../support/scenarios';

const MOVED = 'transfer:warn';
const KEPT = 'foreign-owner:refuse:404';
const HELD = 'held-by-another:refuse:404';
const FOUND = 'adopted-by-failed:refuse:404';
// Helm 4 undoes a failed install as `uninstall --wait` does, and so waits for a kept object to
// vanish.
const SHORT_WAIT = '--timeout=3s';

const dropAfterAdoption = (name, drop, status) => ({
  name: `b adopts from a, then a ${name}`,
  central: true,
  async run(t) {
    await t.install('a', configMaps('stays'));
    await succeeded(t.helm.upgrade('a', configMaps('stays', 'own', 'shared')));
    await t.install('b', configMaps('shared'), '--take-ownership');
    const [shared, own] = [await t.track('shared'), await t.track('own')];
    const { code, stderr } = await drop(t.helm);
    const told = stderr.includes(
      `release ${t.ns}/a may not delete ConfigMap ${t.ns}/shared: release ${t.ns}/b owns it`,
    );
    return {
      code,
      told,
      status: await t.helm.status('a'),
      shared: await shared(),
      own: await own(),
    };
  },
  unguarded: { code: 0, told: false, status, shared: 'lost', own: 'lost' },
  guarded: { code: 0, told: true, status, shared: 'kept', own: 'lost' },
  trail: [MOVED, KEPT],
});

const bothUninstall = (first, second, trail) => ({
  name: `${first} and then ${second} uninstall, and nothing is left`,
  central: true,
  async run(t) {
    const shared = await t.adopt();
    await succeeded(t.helm.uninstall(first));
    const between = await shared();
    await succeeded(t.helm.uninstall(second));
    return { between, left: await t.remaining() };
  },
  unguarded: { between: 'lost', left: [] },
  guarded: { between: 'kept', left: [] },
  trail: [MOVED, trail],
});

const withDatabase = { objects: configMaps('web'), subcharts: { db: configMaps('data') } };

const subchartMove = (name, move, trail = [MOVED, KEPT]) => ({
  name: `a subchart moves to a release of its own ${name}`,
  async run(t) {
    await t.install('app', withDatabase);
    const data = await t.track('data');
    await move(t, () => succeeded(t.helm.upgrade('app', configMaps('web'))));
    return data();
  },
  unguarded: expect.stringMatching(/lost|recreated/),
  guarded: 'kept',
  trail,
});

export default [
  dropAfterAdoption('upgrades', (helm) => helm.upgrade('a', configMaps('stays')), 'deployed'),
  dropAfterAdoption(
    'upgrades atomically',
    (helm) => helm.upgrade('a', configMaps('stays'), '--atomic'),
    'deployed',
  ),
  dropAfterAdoption('rolls back', (helm) => helm.run('rollback', 'a', '1'), 'deployed'),
  dropAfterAdoption('uninstalls', (helm) => helm.uninstall('a'), undefined),
  bothUninstall('a', 'b', KEPT),
  bothUninstall('b', 'a', HELD),
  {
    name: 'two releases swap objects, marked first',
    async run(t) {
      await t.install('a', configMaps('x'));
      await t.install('b', configMaps('y'));
      const [x, y] = [await t.track('x'), await t.track('y')];
      await t.patch('x', marks('b', t.ns), 'mover');
      await t.patch('y', marks('a', t.ns), 'mover');
      await succeeded(t.helm.upgrade('a', configMaps('y')));
      await succeeded(t.helm.upgrade('b', configMaps('x')));
      return [await x(), await y()];
    },
    unguarded: ['recreated', 'lost'],
    guarded: ['kept', 'kept'],
    trail: [MOVED, KEPT],
  },
  {
    name: 'releases of one name in two namespaces are two releases',
    async run(t) {
      const other = t.helm.with({ namespace: `${t.ns}-other` });
      await t.install('a', configMaps('shared'));
      await succeeded(
        other.install(
          'a',
          [configMap('shared', { namespace: t.ns })],
          '--take-ownership',
          '--create-namespace',
        ),
      );
      const shared = await t.track('shared');
      await succeeded(t.helm.uninstall('a'));
      return shared();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [MOVED, KEPT],
  },
  {
    name: 'a cluster-scoped object is adopted by another user from another namespace',
    async run(t) {
      const role = {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: { name: t.ns },
      };
      const other = t.helm.with({ namespace: `${t.ns}-other`, user: 'bob' });
      await t.install('a', [role]);
      await succeeded(other.install('b', [role], '--take-ownership', '--create-namespace'));
      const fate = await t.track(`/apis/rbac.authorization.k8s.io/v1/clusterroles/${t.ns}`);
      await succeeded(other.uninstall('b'));
      const between = await fate();
      await succeeded(t.helm.uninstall('a'));
      return [between, await fate()];
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'lost'],
    trail: [MOVED, HELD],
  },
  {
    name: 'an upgrade adopts a custom resource, which Helm 3 leaves marked for the old release',
    async run(t) {
      await t.defineWidgets();
      await t.install('a', [widget(t.group, 'w')]);
      await t.install('b', configMaps('own'));
      await succeeded(t.helm.upgrade('b', [widget(t.group, 'w')], '--take-ownership'));
      const fate = await t.track(t.widgetPath('w'));
      await succeeded(t.helm.uninstall('a'));
      const between = await fate();
      await succeeded(t.helm.uninstall('b'));
      return [between, await fate()];
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'lost'],
    trail: (major) => (major === 3 ? [HELD] : [MOVED, KEPT]),
  },
  subchartMove('by --take-ownership', async (t, drop) => {
    await t.install('db', configMaps('data'), '--take-ownership');
    await drop();
  }),
  subchartMove('by --take-ownership --force', async (t, drop) => {
    await t.install('db', configMaps('data'), '--take-ownership', '--force');
    await drop();
  }),
  subchartMove('by annotating first', async (t, drop) => {
    await succeeded(
      t.kubectl(['annotate', 'configmap/data', '--overwrite', 'meta.helm.sh/release-name=db']),
    );
    await drop();
    await t.install('db', configMaps('data'));
  }),
  subchartMove(
    'whose atomic install fails while the old release holds it',
    async (t) => {
      expect(
        (
          await t.helm.install(
            'db',
            [configMap('data'), BROKEN],
            '--take-ownership',
            '--atomic',
            SHORT_WAIT,
          )
        ).code,
      ).toBe(1);
      expect(await t.helm.status('db')).toBeUndefined();
    },
    [MOVED, HELD],
  ),
  subchartMove(
    'whose atomic install fails after the old release dropped it',
    async (t, drop) => {
      await t.patch('data', marks('db', t.ns), 'mover');
      await drop();
      await nextSecond();
      expect(
        (
          await t.helm.install(
            'db',
            [configMap('data'), configMap('fresh'), BROKEN],
            '--atomic',
            SHORT_WAIT,
          )
        ).code,
      ).toBe(1);
      expect(await t.get('fresh')).toBeUndefined();
    },
    [MOVED, KEPT, FOUND],
  ),
  {
    name: 'explain foretells the uninstall of a failed install that adopted an older object',
    async run(t) {
      await t.create(configMap('by-hand'));
      const byHand = await t.track('by-hand');
      await nextSecond();
      await t.helm.install('a', [configMap('by-hand'), BROKEN], '--take-ownership');
      const [{ verdict, rule, code }] = (await t.json('explain', 'cm/by-hand')).deletes;
      await succeeded(t.helm.uninstall('a'));
      return { foretold: `${rule}:${verdict}:${code}`, byHand: await byHand() };
    },
    unguarded: { foretold: FOUND, byHand: 'lost' },
    guarded: { foretold: FOUND, byHand: 'kept' },
    trail: [FOUND],
  },
  {
    name: 'a failed atomic upgrade keeps what it adopted and removes what it made',
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.create(configMap('by-hand'));
      const byHand = await t.track('by-hand');
      await nextSecond();
      const { code } = await t.helm.upgrade(
        'a',
        [...configMaps('own', 'by-hand', 'fresh'), BROKEN],
        '--take-ownership',
        '--atomic',
      );
      return {
        code,
        status: await t.helm.status('a'),
        byHand: await byHand(),
        fresh: await t.get('fresh'),
      };
    },
    unguarded: { code: 1, status: 'deployed', byHand: 'lost' },
    guarded: { code: 1, status: 'deployed', byHand: 'kept' },
    trail: [FOUND],
  },
  ...['a', 'b'].map((quitter) => ({
    name: `two releases keep taking one object from each other, and ${quitter} cannot delete it`,
    async run(t) {
      const shared = await t.adopt();
      const owners = [];
      for (const release of ['a', 'b', 'a', 'b']) {
        await succeeded(t.helm.upgrade(release, configMaps('shared'), '--take-ownership'));
        owners.push(await t.owner('shared'));
      }
      await succeeded(t.helm.upgrade(quitter, configMaps(`${quitter}-only`)));
      return { owners, shared: await shared() };
    },
    unguarded: { owners: ['a', 'b', 'a', 'b'], shared: 'lost' },
    guarded: { owners: ['a', 'b', 'a', 'b'], shared: 'kept' },
    trail: [MOVED, quitter === 'a' ? KEPT : HELD],
  })),
  {
    name: 'an object that its owner gave up is protected again once it is marked for that release anew',
    async run(t) {
      const shared = await t.adopt();
      await succeeded(t.helm.uninstall('b'));
      await succeeded(t.helm.upgrade('a', configMaps('own', 'shared')));
      await t.patch('shared', marks('b', t.ns), 'mover');
      await succeeded(t.helm.uninstall('a'));
      return shared();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [MOVED, 'transfer:allow', HELD, KEPT],
  },
];
