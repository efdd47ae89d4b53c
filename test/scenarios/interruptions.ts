import { setTimeout as sleep } from 'node:timers/promises';
import { succeeded, until } from '../../sandbox/processes';
import { BROKEN, configMap, configMaps, widget } from '../support/objects';

const changed = configMap('own', {}, { key: 'changed' });

export default [
  {
    name: 'a release whose manifest lists a kind that is no longer served still holds its other objects',
    async run(t) {
      await t.defineWidgets();
      await t.install('a', [widget(t.group, 'w'), configMap('shared')]);
      await t.plane.must(
        'DELETE',
        `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`,
      );
      await t.install('b', configMaps('shared', 'own'), '--take-ownership');
      const shared = await t.track('shared');
      await succeeded(t.helm.uninstall('b'));
      return { shared: await shared(), own: await t.get('own') };
    },
    unguarded: { shared: 'lost' },
    guarded: { shared: 'kept' },
    trail: ['direct-delete:warn', 'transfer:warn', 'held-by-another:refuse:404'],
  },
  {
    name: 'a release that is stuck pending after an adoption rolls back',
    central: true,
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.install('b', configMaps('shared'));
      const shared = await t.track('shared');
      await t.killUpgradeAt(
        'UPDATE',
        'sh.helm.release.v1.a.v1',
        'a',
        configMaps('own', 'shared'),
        '--take-ownership',
      );
      const stuck = await t.helm.status('a');
      await succeeded(t.helm.run('rollback', 'a', '1'));
      return { stuck, status: await t.helm.status('a'), shared: await shared() };
    },
    unguarded: { stuck: 'pending-upgrade', status: 'deployed', shared: 'lost' },
    guarded: { stuck: 'pending-upgrade', status: 'deployed', shared: 'kept' },
    trail: ['transfer:warn', 'held-by-another:refuse:404'],
  },
  {
    name: 'a release that is stuck pending does not stop the owner from deleting',
    async run(t) {
      await t.adopt();
      await t.killUpgradeAt('UPDATE', 'own', 'a', [changed]);
      await succeeded(t.helm.uninstall('b'));
      return t.remaining();
    },
    always: ['own'],
    trail: ['transfer:warn'],
  },
  {
    name: 'a stale actor gets a 403, and other users are not taken for it',
    policy: { staleAfter: '1s' },
    async run(t) {
      await t.adopt();
      await t.killUpgradeAt('UPDATE', 'own', 'a', [changed]);
      await sleep(1100);
      return [
        (await t.plane.call('DELETE', t.path('shared'))).status,
        (await t.plane.call('DELETE', t.path('shared'), undefined, { user: 'bob' })).status,
      ];
    },
    unguarded: [200, 404],
    guarded: [403, 403],
    trail: ['transfer:warn', 'foreign-owner:refuse:403', 'unknown-sender:refuse:403'],
  },
  {
    name: 'an upgrade that is cancelled halfway goes on pruning after it has written "failed"',
    central: true,
    async run(t) {
      const shared = await t.adopt();
      return t.withGate(async (gate) => {
        const applying = gate.hold('UPDATE', 'own');
        const rollingBack = gate.hold('CREATE', 'sh.helm.release.v1.a.v3');
        const upgrade = t.helm.upgrade('a', [changed], '--atomic');
        await applying.reached();
        upgrade.child.kill('SIGINT');
        await rollingBack.reached();
        const status = await t.helm.status('a');
        applying.release();
        await until(
          'the prune to be judged',
          async () => t.trail().length > 1 || (await shared()) === 'lost',
        );
        const fate = await shared();
        rollingBack.release();
        await upgrade;
        return { status, fate };
      });
    },
    unguarded: { status: 'failed', fate: 'lost' },
    guarded: { status: 'failed', fate: 'kept' },
    trail: ['transfer:warn', 'foreign-owner:refuse:403'],
  },
  {
    name: '--cleanup-on-fail removes what the run created',
    async run(t) {
      await t.install('a', configMaps('own'));
      const { code } = await t.helm.upgrade(
        'a',
        [...configMaps('own', 'fresh'), BROKEN],
        '--cleanup-on-fail',
      );
      return { code, left: await t.remaining() };
    },
    always: { code: 1, left: ['own'] },
  },
  {
    name: '--cleanup-on-fail skips what another release has adopted since, and --atomic goes on',
    run: (t) =>
      t.withGate(async (gate) => {
        await t.install('a', configMaps('own'));
        const failing = gate.hold('CREATE', 'last');
        gate.refuse('CREATE', 'last');
        const hook = configMap('last', { annotations: { 'helm.sh/hook': 'post-upgrade' } });
        const objects = [...configMaps('own', 'fresh'), hook];
        const upgrade = t.helm.upgrade('a', objects, '--cleanup-on-fail', '--atomic');
        await failing.reached();
        await t.install('b', configMaps('fresh'), '--take-ownership');
        const fresh = await t.track('fresh');
        failing.release();
        const { code } = await upgrade;
        return { code, status: await t.helm.status('a'), fresh: await fresh() };
      }),
    unguarded: { code: 1, status: 'deployed', fresh: 'lost' },
    guarded: { code: 1, status: 'deployed', fresh: 'kept' },
    trail: ['transfer:warn', 'foreign-owner:refuse:404'],
  },
  {
    name: 'a failed install, and a failed upgrade of it, uninstall cleanly',
    async run(t) {
      await t.helm.install('a', [configMap('own'), BROKEN]);
      await sleep(1100);
      await t.helm.upgrade('a', [configMap('own'), BROKEN]);
      await succeeded(t.helm.uninstall('a'));
      return t.remaining();
    },
    always: [],
  },
  {
    name: 'a release that was uninstalled with --keep-history holds nothing',
    async run(t) {
      await t.adopt();
      await succeeded(t.helm.uninstall('a', '--keep-history'));
      await succeeded(t.helm.uninstall('b'));
      return t.remaining();
    },
    always: [],
    trail: ['transfer:warn', 'foreign-owner:refuse:404'],
  },
];
