import { Helmfile } from '../../sandbox/helmfile';
import { succeeded } from '../../sandbox/processes';
import { Tofu } from '../../sandbox/tofu';
import { newDisk } from '../support/disks';
import { configMap, configMaps, namespaceObject } from '../support/objects';

const CHARTS_OWN = 'chart.example.com/clean-up';
const CONTROLLERS = 'controller.example.com/clean-up';

const SCOPED = {
  directDeletes: [
    { kinds: ['ConfigMap', 'Namespace'], namespaces: ['*-prod'], users: ['alice'], action: 'deny' },
  ],
};

const finalizersOf = async (t, name) => (await t.meta(name)).finalizers ?? [];

async function addControllersFinalizer(t, name) {
  const finalizers = [...(await finalizersOf(t, name)), CONTROLLERS];
  await t.patch(name, { finalizers }, 'some-controller');
}

/** The provider notices no change inside a local chart, but each chart here has a new path. */
function helmRelease(t, objects) {
  const release = { name: 'a', namespace: t.ns, chart: t.helm.chart(objects) };
  return { resource: { helm_release: { a: release } } };
}

const finalized = (...names) => names.map((name) => configMap(name, { finalizers: [CHARTS_OWN] }));

/** The chart drops its finalizer from two objects, of which one also has a controller's. */
async function dropChartsFinalizer(t, tofu, extraConfiguration) {
  await addControllersFinalizer(t, 'watched');
  const { managedFields } = await t.meta('plain');
  const release = helmRelease(t, configMaps('plain', 'watched'));
  await succeeded(tofu.apply({ ...release, ...extraConfiguration }));
  return {
    setBy: managedFields.map(({ manager }) => manager),
    plain: await finalizersOf(t, 'plain'),
    watched: await finalizersOf(t, 'watched'),
  };
}

function ingressAndCronJob(namespace, revision) {
  const metadata = { name: 'x', namespace };
  const backend = { service: { name: `web-${revision}`, port: { number: 80 } } };
  const pod = { metadata: {}, spec: { container: { name: 'job', image: 'job' } } };
  const job = { metadata: {}, spec: { template: pod } };
  const cronJobSpec = { schedule: `${revision} 0 * * *`, suspend: true, job_template: job };
  return {
    resource: {
      kubernetes_ingress_v1: { x: { metadata, spec: { default_backend: backend } } },
      kubernetes_cron_job_v1: { x: { metadata, spec: cronJobSpec } },
    },
  };
}

async function fatesOf(trackers) {
  const fates = {};
  for (const [name, fate] of Object.entries(trackers)) fates[name] = await fate();
  return fates;
}

const isRefusal = ({ output }) => /is held by|deleting Namespace .* destroys/.test(output);

/** Release b adopts `moved`, and then release a drops it, in one sync. */
export async function prepareMove(t) {
  const helmfile = new Helmfile(t.helm);
  await succeeded(helmfile.sync([{ name: 'a', objects: configMaps('own', 'moved') }]));
  const after = [
    { name: 'b', objects: configMaps('moved') },
    { name: 'a', objects: configMaps('own'), needs: ['b'] },
  ];
  const move = () => succeeded(helmfile.sync(after, '--take-ownership'));
  return { helmfile, move, fate: await t.track('moved') };
}

export default [
  {
    name: 'tofu destroys a release with a claim',
    helmless: true,
    async run(t) {
      const disk = await newDisk(t);
      const tofu = await new Tofu(t.plane).init('helmProvider');
      await succeeded(tofu.apply(helmRelease(t, [disk.claim()])));
      await disk.untilBound();
      await succeeded(tofu.destroy());
      return disk.fate();
    },
    unguarded: 'wiped',
    guarded: 'retained',
    trail: ['grace:warn', 'protected:warn'],
  },
  {
    name: 'the helm provider imports a release of the Helm CLI, and drops its finalizer',
    helmless: true,
    async run(t) {
      await t.install('a', finalized('plain', 'watched'));
      const tofu = await new Tofu(t.plane).init('helmProvider');
      return dropChartsFinalizer(t, tofu, { import: { to: 'helm_release.a', id: `${t.ns}/a` } });
    },
    unguarded: { setBy: ['helm'], plain: [], watched: [] },
    guarded: { setBy: ['helm'], plain: [], watched: [CONTROLLERS] },
    trail: ['finalizer-removal:allow', 'restore:restore'],
  },
  {
    name: 'a newer helm provider drops the finalizer that an older one set',
    helmless: true,
    async run(t) {
      const tofu = await new Tofu(t.plane).init('oldHelmProvider');
      await succeeded(tofu.apply(helmRelease(t, finalized('plain', 'watched'))));
      await tofu.init('helmProvider');
      return dropChartsFinalizer(t, tofu);
    },
    unguarded: { setBy: ['terraform-provider-helm_v3.1.1'], plain: [], watched: [] },
    guarded: { setBy: ['terraform-provider-helm_v3.1.1'], plain: [], watched: [CONTROLLERS] },
    trail: ['finalizer-removal:allow', 'restore:restore'],
  },
  {
    name: 'the kubernetes provider updates an Ingress and a CronJob that have a finalizer',
    helmless: true,
    async run(t) {
      const ingress = `/apis/networking.k8s.io/v1/namespaces/${t.ns}/ingresses/x`;
      const cronJob = `/apis/batch/v1/namespaces/${t.ns}/cronjobs/x`;
      const tofu = await new Tofu(t.plane).init('kubernetesProvider');
      await succeeded(tofu.apply(ingressAndCronJob(t.ns, 1)));
      await addControllersFinalizer(t, ingress);
      await addControllersFinalizer(t, cronJob);
      await succeeded(tofu.apply(ingressAndCronJob(t.ns, 2)));
      expect((await t.get(ingress)).spec.defaultBackend.service.name).toBe('web-2');
      expect((await t.get(cronJob)).spec.schedule).toBe('2 0 * * *');
      return { ingress: await finalizersOf(t, ingress), cronJob: await finalizersOf(t, cronJob) };
    },
    unguarded: { ingress: [], cronJob: [] },
    guarded: { ingress: [CONTROLLERS], cronJob: [CONTROLLERS] },
    trail: ['restore:restore'],
  },
  {
    name: 'helmfile moves an object between two releases, and then destroys both',
    async run(t) {
      const { helmfile, move, fate } = await prepareMove(t);
      await move();
      const moved = await fate();
      await succeeded(helmfile.destroy());
      const releases = [await t.helm.status('a'), await t.helm.status('b')];
      return { moved, left: [...(await t.remaining()), ...releases.filter(Boolean)] };
    },
    unguarded: { moved: 'lost', left: [] },
    guarded: { moved: 'kept', left: [] },
    trail: ['foreign-owner:refuse:404', 'transfer:warn'],
  },
  {
    name: 'the kubernetes provider deletes what Helm has adopted',
    helmless: true,
    policy: SCOPED,
    async run(t) {
      const prod = `${t.ns}-prod`;
      await t.plane.must('POST', '/api/v1/namespaces', namespaceObject(prod));
      const inProd = { name: 'x', namespace: prod };
      const elsewhere = { name: 'x', namespace: t.ns };
      const resource = {
        kubernetes_config_map_v1: { listed: { metadata: inProd }, other: { metadata: elsewhere } },
        kubernetes_secret_v1: { other: { metadata: inProd } },
      };
      const tofu = await new Tofu(t.plane).init('kubernetesProvider');
      await succeeded(tofu.apply({ resource }));
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: inProd };
      await t.install('a', [configMap('x', inProd), configMap('x'), secret], '--take-ownership');
      const listed = await t.track(`/api/v1/namespaces/${prod}/configmaps/x`);
      const otherKind = await t.track(`/api/v1/namespaces/${prod}/secrets/x`);
      const otherNamespace = await t.track('x');
      const destroyed = await tofu.destroy('alice');
      const fates = await fatesOf({ listed, otherKind, otherNamespace });
      if (destroyed.code !== 0) await succeeded(tofu.destroy('bob'));
      return {
        code: destroyed.code,
        told: isRefusal(destroyed),
        ...fates,
        byOtherUser: await listed(),
      };
    },
    unguarded: {
      code: 0,
      told: false,
      listed: 'lost',
      otherKind: 'lost',
      otherNamespace: 'lost',
      byOtherUser: 'lost',
    },
    guarded: {
      code: 1,
      told: true,
      listed: 'kept',
      otherKind: 'lost',
      otherNamespace: 'lost',
      byOtherUser: 'lost',
    },
    trail: ['direct-delete:refuse:403', 'direct-delete:warn'],
  },
  {
    name: 'tofu destroys Namespaces that have releases in them',
    helmless: true,
    policy: SCOPED,
    async run(t) {
      const [prod, dev] = [`${t.ns}-prod`, `${t.ns}-dev`];
      const namespaces = { prod: { metadata: { name: prod } }, dev: { metadata: { name: dev } } };
      const tofu = await new Tofu(t.plane).init('kubernetesProvider');
      await succeeded(tofu.apply({ resource: { kubernetes_namespace_v1: namespaces } }));
      const trackers = {};
      for (const [name, namespace] of Object.entries({ prod, dev })) {
        await succeeded(t.helm.with({ namespace }).install('a', configMaps('own')));
        trackers[name] = await t.track(`/api/v1/namespaces/${namespace}/configmaps/own`);
      }
      const destroyed = await tofu.destroy('alice');
      const fates = await fatesOf(trackers);
      // The refusal advises removing the release through Helm.
      if (destroyed.code !== 0) {
        await succeeded(t.helm.with({ namespace: prod }).uninstall('a'));
        await succeeded(tofu.destroy('alice'));
      }
      expect(await t.get(`/api/v1/namespaces/${prod}`)).toBeUndefined();
      return { code: destroyed.code, told: isRefusal(destroyed), ...fates };
    },
    unguarded: { code: 0, told: false, prod: 'lost', dev: 'lost' },
    guarded: { code: 1, told: true, prod: 'kept', dev: 'lost' },
    trail: ['direct-delete:refuse:403', 'direct-delete:warn'],
  },
];

export const PROGRAMS = [
  'tofu',
  'helmProvider',
  'oldHelmProvider',
  'kubernetesProvider',
  'helmfile',
];
