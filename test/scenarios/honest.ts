/** Work after failures, which must end as it does without the guard. */
import { succeeded } from '../../sandbox/processes';
import { BROKEN, configMap, configMaps, hook } from '../support/objects';
import { nextSecond } from '../support/scenarios';

const failingHook = (event) => ({
  ...BROKEN,
  metadata: { name: 'broken', annotations: { 'helm.sh/hook': event } },
});

export default [
  {
    name: 'a release that never deployed, and whose first records are gone, is uninstalled',
    async run(t) {
      const chart = [configMap('own'), BROKEN];
      await t.helm.install('a', chart);
      await nextSecond();
      for (let tries = 0; tries < 4; tries++) await t.helm.upgrade('a', chart, '--history-max=3');
      // Helm shortens no history that lacks a deployed revision, in some versions.
      await t.plane.call('DELETE', `/api/v1/namespaces/${t.ns}/secrets/sh.helm.release.v1.a.v1`);
      await succeeded(t.helm.uninstall('a'));
      return t.remaining();
    },
    always: [],
  },
  {
    name: 'a release with a pre-hook prunes a name that a stuck release once listed',
    async run(t) {
      await t.install('stuck', configMaps('x'));
      await succeeded(t.helm.upgrade('stuck', [failingHook('pre-delete')]));
      expect((await t.helm.uninstall('stuck')).code).toBe(1);
      await t.install('b', configMaps('x'));
      await succeeded(t.helm.upgrade('b', [hook('migrate', 'pre-upgrade')]));
      return t.remaining();
    },
    always: ['migrate'],
  },
  {
    name: 'a release comes and goes with a name that a failed upgrade never made',
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.helm.upgrade('a', [...configMaps('own', 'x'), failingHook('pre-upgrade')]);
      await nextSecond();
      await succeeded(t.helm.install('b', configMaps('x')));
      await succeeded(t.helm.uninstall('b'));
      return (await t.helm.upgrade('a', configMaps('own', 'x'))).code;
    },
    always: 0,
  },
  {
    name: 'a pre-delete hook removes a finalizer that the chart set',
    async run(t) {
      const finalizers = ['shop.example.com/drain'];
      await t.install('a', [configMap('x', { finalizers }), hook('clean-up', 'pre-delete')]);
      return t.withGate(async (gate) => {
        const hold = gate.hold('CREATE', 'clean-up');
        const uninstalling = succeeded(t.helm.uninstall('a'));
        await hold.reached();
        const patch = ['patch', 'cm/x', '--type=merge', '-p', '{"metadata":{"finalizers":null}}'];
        const { code } = await t.kubectl(patch, { user: 'bob' });
        hold.release();
        await uninstalling;
        return [code, await t.get('x')];
      });
    },
    always: [0, undefined],
    trail: ['finalizer-removal:allow'],
  },
];
