/** Deletes by deployers that announce nothing. Those of kapp and Tilt are reproduced. */
import { succeeded, until } from '../../sandbox/processes';
import { claim, configMap, configMaps, hook, namespaceObject } from '../support/objects';

const UNKNOWN = 'unknown-sender:refuse:403';
const BY_HAND = 'direct-delete:warn';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const KAPP = { labels: { 'kapp.k14s.io/app': '1700000000' } };

/** Returns a Helm whose account may only read and delete. */
async function cleaner(t) {
  const rules = [{ apiGroups: [''], resources: ['*'], verbs: ['get', 'list', 'delete'] }];
  const metadata = { name: 'cleaner' };
  await t.plane.must('POST', `${RBAC}/namespaces/${t.ns}/roles`, { metadata, rules });
  await t.plane.must('POST', `${RBAC}/namespaces/${t.ns}/rolebindings`, {
    metadata,
    roleRef: { kind: 'Role', name: 'cleaner' },
    subjects: [{ kind: 'User', name: 'nobody' }],
  });
  const helm = t.helm.with({ user: 'nobody' });
  await until('the role', async () => (await helm.run('list')).code === 0);
  return helm;
}

async function deleteAndSee(t, path) {
  const fate = await t.track(path);
  await t.plane.call('DELETE', t.path(path));
  return fate();
}

async function tiltsNamespace(t) {
  const name = `${t.ns}-inner`;
  const metadata = { name, labels: { 'app.kubernetes.io/managed-by': 'tilt' } };
  await t.plane.must('POST', '/api/v1/namespaces?fieldManager=tilt', { metadata });
  return { name, path: `/api/v1/namespaces/${name}` };
}

const refuses = (name, run, trail) => ({
  name,
  helmless: true,
  run,
  unguarded: 'lost',
  guarded: 'kept',
  trail,
});
const passes = (name, run, trail) => ({ name, helmless: true, run, always: 'lost', trail });

export default [
  {
    name: 'an account that cannot write the record uninstalls a release whose object was adopted',
    async run(t) {
      const shared = await t.adopt();
      await (await cleaner(t)).uninstall('a');
      return [await shared(), await t.get('own')];
    },
    unguarded: ['lost', undefined],
    guarded: ['kept', undefined],
    trail: [BY_HAND, UNKNOWN, 'transfer:warn'],
  },
  {
    name: 'an account that cannot write the record uninstalls a release that shares nothing',
    async run(t) {
      await t.install('a', configMaps('own'));
      await (await cleaner(t)).uninstall('a');
      return t.remaining();
    },
    always: [],
    trail: [BY_HAND],
  },
  refuses(
    "kapp replaces a release's object, and deletes it",
    async (t) => {
      await t.install('a', configMaps('x'));
      await t.plane.must('PUT', `${t.path('x')}?fieldManager=kapp`, configMap('x', KAPP));
      return deleteAndSee(t, 'x');
    },
    ['restore:restore', UNKNOWN],
  ),
  passes(
    "a person deletes an object whose chart has kapp's label in it",
    async (t) => {
      await t.install('a', [configMap('x', KAPP)]);
      return deleteAndSee(t, 'x');
    },
    [BY_HAND],
  ),
  refuses(
    'a Flux ResourceSet prunes what a release has adopted',
    async (t) => {
      const labels = { 'resourceset.fluxcd.controlplane.io/name': 'apps' };
      await t.create(configMap('x', { labels }), 'flux-operator');
      await t.install('a', configMaps('x'), '--take-ownership');
      return deleteAndSee(t, 'x');
    },
    [UNKNOWN],
  ),
  refuses(
    'Tilt tears down a Namespace that has a release in it',
    async (t) => {
      const { name, path } = await tiltsNamespace(t);
      await succeeded(t.helm.with({ namespace: name }).install('a', configMaps('x')));
      return deleteAndSee(t, path);
    },
    [UNKNOWN],
  ),
  passes('Tilt tears down a Namespace with no release', async (t) =>
    deleteAndSee(t, (await tiltsNamespace(t)).path),
  ),
  {
    name: "a test hook has the name of an object that a release holds under a vanished one's marks",
    async run(t) {
      const shared = await t.adopt();
      await succeeded(t.helm.uninstall('b'));
      await t.install('c', [hook('shared', 'test')]);
      await t.helm.run('test', 'c');
      return shared();
    },
    unguarded: 'recreated',
    guarded: 'kept',
    trail: ['held-by-another:refuse:404', 'hook-collision:refuse:403', 'transfer:warn'],
  },
  {
    name: "a chart is uninstalled whose Namespace has a syncer's copy, with a tenant's marks",
    async run(t) {
      const name = `${t.ns}-inner`;
      await t.install('virtual', [namespaceObject(name)]);
      const annotations = {
        'meta.helm.sh/release-name': 'tenant',
        'meta.helm.sh/release-namespace': 'only-inside',
      };
      const claims = `/api/v1/namespaces/${name}/persistentvolumeclaims?fieldManager=syncer`;
      await t.plane.must('POST', claims, claim('data', { annotations }));
      const fate = await t.track(`/api/v1/namespaces/${name}`);
      await succeeded(t.helm.uninstall('virtual'));
      return fate();
    },
    always: 'lost',
    trail: ['protected:warn'],
  },
];
