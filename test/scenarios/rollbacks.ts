/** An upgrade drops an object that has moved, and then fails. Its first rollback must work. */
import { succeeded } from '../../sandbox/processes';
import { configMap, configMaps } from '../support/objects';

/** Helm runs it after its prune, and the API server rejects it. */
const FAILING_HOOK = configMap('Bad_Name', { annotations: { 'helm.sh/hook': 'post-upgrade' } });

async function failAndRollBack(t, helm, fate) {
  const chart = [configMap('own', {}, { key: 'broken' }), FAILING_HOOK];
  const { stderr } = await helm.upgrade('a', chart, '--atomic');
  return {
    isRolledBack: stderr.includes('has been rolled back'),
    status: await helm.status('a'),
    key: (await t.get('own')).data.key,
    shared: await fate(),
  };
}

const OUTCOME = { isRolledBack: true, status: 'deployed', key: 'value' };
const outcomes = {
  unguarded: { ...OUTCOME, shared: 'recreated' },
  guarded: { ...OUTCOME, shared: 'kept' },
  trail: ['foreign-owner:refuse:404', 'transfer:warn'],
};

export default [
  {
    name: 'an atomic upgrade drops what another release has adopted, and fails',
    central: true,
    run: async (t) => failAndRollBack(t, t.helm, await t.adopt()),
    ...outcomes,
  },
  {
    name: 'an atomic upgrade drops what was transferred, and fails, with records in ConfigMaps',
    async run(t) {
      const helm = t.helm.with({ env: { HELM_DRIVER: 'configmap' } });
      await succeeded(helm.install('a', configMaps('own', 'shared')));
      await succeeded(t.cli(['transfer', 'cm/shared', '--from=a', '--to=b', '-n', t.ns]));
      return failAndRollBack(t, helm, await t.track('shared'));
    },
    ...outcomes,
    trail: ['foreign-owner:refuse:404', 'transfer:allow', 'transfer:warn'],
  },
];
