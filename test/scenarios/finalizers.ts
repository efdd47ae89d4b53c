/** Removals of a finalizer that are meant, and what follows one that was refused. */
import { succeeded } from '../../sandbox/processes';
import { configMap, configMaps } from '../support/objects';
import { inAnHour } from '../support/scenarios';

const BACKUP = 'backup.example.com/snapshot';
const CHART = 'shop.example.com/drain';
const FLUX = 'finalizers.fluxcd.io/x';
const OVERRIDE = 'release-guard.io/unguarded-until';
const REFUSED = 'finalizer-removal:refuse:403';
const REMOVED = 'finalizer-removal:allow';
/** A refusal that an override lifts is still reported, as allowed. */
const OVERRIDDEN = ['override-set:allow', 'override:allow', REMOVED];

const finalizersOf = async (t, name = 'own') => (await t.meta(name)).finalizers ?? [];

function removeFinalizers(t, name, otherChanges = {}) {
  const patch = JSON.stringify({ metadata: { finalizers: [] }, ...otherChanges });
  return t.kubectl(['patch', 'configmap', name, '--type=merge', '-p', patch]);
}

async function heldWithFinalizer(t) {
  await t.install('shop', configMaps('own'));
  await t.patch('own', { finalizers: [BACKUP] }, 'backup');
}

/** A request that names no field manager, so that the API server takes the user agent for it. */
const sendAs = (t, agent, method, name, object) =>
  t.plane.must(method, t.path(name), object, { headers: { 'user-agent': `${agent}/v1` } });

/** Generators write `creationTimestamp: null`, which makes an edit look like a rebuild. */
const generated = (finalizers) => configMap('own', { creationTimestamp: null, finalizers });

const patchWithOtherChanges = (policy, guarded, trail) => ({
  name: `kubectl removes a finalizer and changes the data under ${JSON.stringify(policy)}`,
  helmless: true,
  policy,
  async run(t) {
    await heldWithFinalizer(t);
    const { code } = await removeFinalizers(t, 'own', { data: { key: 'new' } });
    return { code, finalizers: await finalizersOf(t), key: (await t.get('own')).data.key };
  },
  unguarded: { code: 0, finalizers: [], key: 'new' },
  guarded,
  trail,
});

const overrideMany = (selection, lifted) => ({
  name: `a teardown script lifts the guard with "override ${selection}"`,
  helmless: true,
  async run(t) {
    const old = { labels: { tier: 'old' } };
    await t.install('shop', [configMap('x', old), configMap('y', old), configMap('z')]);
    await succeeded(t.cli(['override', ...selection.split(' '), '-n', t.ns, '--reason=teardown']));
    const freed = [];
    for (const name of await t.remaining()) {
      const { metadata } = await t.patch(name, { finalizers: [BACKUP] }, 'backup');
      if (!(OVERRIDE in metadata.annotations)) continue;
      await succeeded(removeFinalizers(t, name));
      freed.push([name, await finalizersOf(t, name)]);
    }
    return freed;
  },
  always: lifted.map((name) => [name, []]),
  trail: OVERRIDDEN,
});

export default [
  {
    name: 'a script ignores that its removal of a finalizer was refused, and deletes',
    helmless: true,
    async run(t) {
      await heldWithFinalizer(t);
      const own = await t.track('own');
      const removal = await removeFinalizers(t, 'own');
      const deletion = await t.kubectl(['delete', 'configmap/own', '--wait=false']);
      const between = await own();
      const byBob = await t.plane.call('DELETE', t.path('own'), undefined, { user: 'bob' });
      return { codes: [removal.code, deletion.code], between, byBob: byBob.status };
    },
    unguarded: { codes: [0, 0], between: 'lost', byBob: 404 },
    guarded: { codes: [1, 1], between: 'kept', byBob: 200 },
    trail: [REFUSED, 'finalizer-pending:refuse:403', 'direct-delete:warn'],
  },
  {
    name: 'a refused removal of a finalizer goes through under an override, and the delete passes',
    helmless: true,
    async run(t) {
      await heldWithFinalizer(t);
      await removeFinalizers(t, 'own');
      await succeeded(t.kubectl(['annotate', 'configmap/own', `${OVERRIDE}=${inAnHour()}`]));
      await succeeded(removeFinalizers(t, 'own'));
      // The override ends first, because it would let any delete pass.
      await succeeded(t.kubectl(['annotate', 'configmap/own', `${OVERRIDE}-`]));
      await succeeded(t.kubectl(['delete', 'configmap/own', '--wait=false']));
      return t.remaining();
    },
    always: [],
    trail: [REFUSED, ...OVERRIDDEN, 'direct-delete:warn'],
  },
  patchWithOtherChanges({}, { code: 1, finalizers: [BACKUP], key: 'value' }, [REFUSED]),
  patchWithOtherChanges(
    { transfers: 'deny', finalizerRemoval: 'allow' },
    { code: 0, finalizers: [], key: 'new' },
    [REMOVED],
  ),
  {
    name: 'a generated chart drops its own finalizer',
    async run(t) {
      await t.install('shop', [generated([CHART])]);
      await succeeded(t.helm.upgrade('shop', [generated()]));
      return finalizersOf(t);
    },
    always: [],
    trail: [REMOVED],
  },
  {
    name: "a generated chart drops one of its finalizers, and another controller's stays",
    async run(t) {
      const stays = 'shop.example.com/stays';
      await t.install('shop', [generated([CHART, stays])]);
      await t.patch('own', { finalizers: [CHART, stays, BACKUP] }, 'backup');
      await succeeded(t.helm.upgrade('shop', [generated([stays])]));
      return (await finalizersOf(t)).sort();
    },
    always: [BACKUP, 'shop.example.com/stays'],
    trail: [REMOVED],
  },
  {
    name: "a generated chart drops its last finalizer, and Helm 3 takes another controller's along",
    async run(t) {
      await t.install('shop', [generated([CHART])]);
      await t.patch('own', { finalizers: [CHART, BACKUP] }, 'backup');
      await succeeded(t.helm.upgrade('shop', [generated()]));
      return finalizersOf(t);
    },
    unguarded: (major) => (major === 3 ? [] : [BACKUP]),
    guarded: [BACKUP],
    trail: (major) => (major === 3 ? [REMOVED, 'restore:restore'] : [REMOVED]),
  },
  {
    name: 'a controller that sends whole objects drops its own finalizer and changes nothing else',
    helmless: true,
    async run(t) {
      await sendAs(t, 'backup', 'POST', '', configMap('own', { finalizers: [BACKUP] }));
      await sendAs(t, 'backup', 'PUT', 'own', configMap('own'));
      return finalizersOf(t);
    },
    always: [],
  },
  {
    name: "a platform API rebuilds its object unchanged, without Flux's finalizer",
    helmless: true,
    async run(t) {
      await sendAs(t, 'platform-api', 'POST', '', configMap('own'));
      await t.patch('own', { finalizers: [FLUX] }, 'helm-controller');
      await sendAs(t, 'platform-api', 'PUT', 'own', configMap('own'));
      return finalizersOf(t);
    },
    unguarded: [],
    guarded: [FLUX],
    trail: ['restore:restore'],
  },
  overrideMany('configmap/x configmap/y', ['x', 'y']),
  overrideMany('configmap x z', ['x', 'z']),
  overrideMany('configmap -l tier=old', ['x', 'y']),
  overrideMany('configmap --all', ['x', 'y', 'z']),
];
