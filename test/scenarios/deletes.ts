import { succeeded, until } from '../../sandbox/processes';
import { DAY } from '../../src/util/time';
import {
  clusterScopedCrd,
  configMap,
  configMaps,
  crd,
  hook,
  marks,
  namespaceObject,
  widget,
} from '../support/objects';
import { inAnHour } from '../support/scenarios';

const podTemplate = {
  metadata: { labels: { app: 'x' } },
  spec: { containers: [{ name: 'x', image: 'x' }] },
};
const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'x' },
  spec: { selector: { matchLabels: { app: 'x' } }, template: podTemplate },
};
const list = async (t, collection) =>
  (await t.plane.must('GET', collection.replace('NS', t.ns))).items;
const REPLICA_SETS = '/apis/apps/v1/namespaces/NS/replicasets';

const hookCollision = (event, trigger, trail) => ({
  name: `a ${event} hook has the name of another release's object`,
  async run(t) {
    await t.install('owner', configMaps('shared'));
    const shared = await t.track('shared');
    const { code } = await trigger(t, [configMap('own'), hook('shared', event)]);
    return { code, shared: await shared() };
  },
  unguarded: { code: 0, shared: 'recreated' },
  guarded: { code: 1, shared: 'kept' },
  trail: [trail],
});

const directDelete = (policy, guarded, trail) => ({
  name: `kubectl deletes a held object under ${JSON.stringify(policy)}`,
  helmless: true,
  policy,
  async run(t) {
    await t.install('a', configMaps('own'));
    const { code, stderr } = await t.kubectl(['delete', 'configmap/own']);
    return {
      code,
      told: stderr.includes(`is held by release ${t.ns}/a`),
      left: await t.remaining(),
    };
  },
  unguarded: { code: 0, told: false, left: [] },
  guarded,
  trail,
});

const dropUnder = (policy, guarded, trail) => ({
  name: `a drops what b adopted under ${JSON.stringify(policy)}`,
  policy,
  async run(t) {
    const shared = await t.adopt();
    const { code, stderr } = await t.helm.upgrade('a', configMaps('own'));
    return { code, told: stderr.includes('may not delete'), shared: await shared() };
  },
  unguarded: { code: 0, told: false, shared: 'lost' },
  guarded,
  trail,
});

export default [
  {
    name: 'a release drops a Namespace that another release lives in',
    central: true,
    async run(t) {
      const inner = `${t.ns}-inner`;
      await t.install('a', [namespaceObject(inner)]);
      await succeeded(t.helm.with({ namespace: inner }).install('b', configMaps('data')));
      const namespace = await t.track(`/api/v1/namespaces/${inner}`);
      const { code, stderr } = await t.helm.uninstall('a');
      return {
        code,
        named: stderr.includes(`ConfigMap ${inner}/data of release ${inner}/b`),
        namespace: await namespace(),
      };
    },
    unguarded: { code: 0, named: false, namespace: 'lost' },
    guarded: { code: 0, named: true, namespace: 'kept' },
    trail: ['contains-held:refuse:404'],
  },
  {
    name: "an upgrade drops the Namespace that holds the release's own records",
    async run(t) {
      await t.install('a', [namespaceObject(t.ns)], '--take-ownership');
      const namespace = await t.track(`/api/v1/namespaces/${t.ns}`);
      await t.helm.upgrade('a', configMaps('own'));
      return namespace();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: ['contains-held:refuse:404'],
  },
  {
    name: 'a release uninstalls along with its own Namespace',
    async run(t) {
      await t.install('a', [namespaceObject(t.ns), configMap('own')], '--take-ownership');
      await succeeded(t.helm.uninstall('a'));
      return t.gone(`/api/v1/namespaces/${t.ns}`);
    },
    always: true,
  },
  {
    name: "a release drops a Namespace that another's cluster-scoped resource only names",
    async run(t) {
      const inner = `${t.ns}-inner`;
      await t.defineWidgets(clusterScopedCrd(t.group));
      await t.install('a', [namespaceObject(inner)]);
      await t.install('b', [widget(t.group, 'w', { namespace: inner })]);
      const namespace = await t.track(`/api/v1/namespaces/${inner}`);
      const resource = await t.track(`/apis/${t.group}/v1/widgets/w`);
      await succeeded(t.helm.uninstall('a'));
      return { namespace: await namespace(), resource: await resource() };
    },
    always: { namespace: 'lost', resource: 'kept' },
  },
  {
    name: 'a release drops a CRD whose resources another release holds',
    async run(t) {
      await t.install('operator', [crd(t.group)]);
      await t.widgetsServed();
      await t.install('b', [widget(t.group, 'w')]);
      const definition = await t.track(
        `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`,
      );
      await succeeded(t.helm.uninstall('operator'));
      return definition();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: ['contains-held:refuse:404'],
  },
  {
    name: 'a hook would delete a Namespace that another release lives in',
    async run(t) {
      const inner = `${t.ns}-inner`;
      await succeeded(
        t.helm.with({ namespace: inner }).install('b', configMaps('data'), '--create-namespace'),
      );
      const namespace = await t.track(`/api/v1/namespaces/${inner}`);
      await t.helm.install(
        'a',
        [
          {
            ...namespaceObject(inner),
            metadata: { name: inner, annotations: { 'helm.sh/hook': 'pre-install' } },
          },
        ],
        '--timeout=1s',
      );
      return (await namespace()) === 'kept';
    },
    unguarded: false,
    guarded: true,
    trail: ['contains-held:refuse:403'],
  },
  {
    name: 'a Namespace full of contested objects is deleted by hand',
    helmless: true,
    central: true,
    async run(t) {
      await t.adopt();
      await succeeded(t.kubectl(['delete', 'namespace', t.ns, '--wait=false']));
      return t.gone(`/api/v1/namespaces/${t.ns}`);
    },
    always: true,
    trail: ['transfer:warn', 'direct-delete:warn'],
  },
  hookCollision(
    'pre-install',
    (t, chart) => t.helm.install('b', chart),
    'foreign-owner:refuse:403',
  ),
  hookCollision(
    'test',
    (t, chart) => t.install('b', chart).then(() => t.helm.run('test', 'b')),
    'hook-collision:refuse:403',
  ),
  hookCollision(
    'pre-delete',
    (t, chart) => t.install('b', chart).then(() => t.helm.uninstall('b')),
    'hook-collision:refuse:403',
  ),
  {
    name: "a release's own hooks and tests are replaced on every run",
    async run(t) {
      const chart = [
        configMap('own'),
        hook('migrate', 'pre-install,pre-upgrade,pre-rollback,pre-delete'),
        hook('check', 'test'),
      ];
      await t.install('a', chart);
      const fates = [];
      for (const command of [
        ['upgrade', 'a', t.helm.chart(chart)],
        ['test', 'a'],
        ['test', 'a'],
        ['rollback', 'a', '1'],
        ['uninstall', 'a'],
      ]) {
        const migrate = await t.track('migrate');
        await succeeded(t.helm.run(...command));
        fates.push(await migrate());
      }
      return fates;
    },
    always: ['recreated', 'kept', 'kept', 'recreated', 'recreated'],
  },
  {
    name: 'an orphaning uninstall leaves the ReplicaSet, which only inherited marks and is deleted silently',
    async run(t) {
      await t.install('a', [deployment]);
      await until('a ReplicaSet', async () => (await list(t, REPLICA_SETS)).length);
      await succeeded(t.helm.uninstall('a', '--cascade=orphan'));
      await t.gone(`/apis/apps/v1/namespaces/${t.ns}/deployments/x`);
      const [{ metadata }] = await list(t, REPLICA_SETS);
      const { code, stderr } = await t.kubectl(['delete', 'replicaset', metadata.name]);
      return {
        owners: metadata.ownerReferences,
        release: metadata.annotations['meta.helm.sh/release-name'],
        code,
        stderr,
      };
    },
    always: { release: 'a', code: 0, stderr: '' },
  },
  {
    name: 'a Job and its Pods are collected, finalizers and all',
    async run(t) {
      const job = {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'x' },
        spec: { template: { spec: { ...podTemplate.spec, restartPolicy: 'Never' } } },
      };
      await t.install('a', [job]);
      const { metadata } = await until(
        'a Pod',
        async () => (await list(t, '/api/v1/namespaces/NS/pods'))[0],
      );
      await succeeded(t.helm.uninstall('a', '--cascade=foreground'));
      return {
        finalizers: metadata.finalizers,
        gone: await t.gone(`/api/v1/namespaces/${t.ns}/pods/${metadata.name}`),
      };
    },
    always: { finalizers: ['batch.kubernetes.io/job-tracking'], gone: true },
  },
  directDelete({}, { code: 0, told: true, left: [] }, ['direct-delete:warn']),
  directDelete({ directDeletes: 'allow' }, { code: 0, told: false, left: [] }, [
    'direct-delete:allow',
  ]),
  directDelete({ directDeletes: 'deny' }, { code: 1, told: true, left: ['own'] }, [
    'direct-delete:refuse:403',
  ]),
  {
    name: 'a collection delete is judged item by item, and a dry run gets the verdict but no record',
    helmless: true,
    policy: { directDeletes: 'deny' },
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.create(configMap('copy', marks('a', t.ns)));
      const dryRun = (await t.plane.call('DELETE', `${t.path('own')}?dryRun=All`)).status;
      const recorded = t.trail();
      await t.plane.call(
        'DELETE',
        `/api/v1/namespaces/${t.ns}/configmaps?labelSelector=app.kubernetes.io/managed-by`,
      );
      return { dryRun, recorded, left: await t.remaining() };
    },
    unguarded: { dryRun: 200, recorded: [], left: [] },
    guarded: { dryRun: 403, recorded: [], left: ['own'] },
    trail: ['direct-delete:refuse:403'],
  },
  {
    name: 'the command that a refusal prints lifts the guard',
    helmless: true,
    policy: { directDeletes: 'deny' },
    async run(t) {
      await t.install('a', configMaps('own'));
      const { body } = await t.plane.call('DELETE', t.path('own'));
      const command = /kubectl (annotate .*)$/.exec(body.message ?? '')?.[1];
      if (command)
        await succeeded(t.plane.kubectl(command.replace("'say why'", 'testing').split(' ')));
      await t.plane.call('DELETE', t.path('own'));
      return { printed: Boolean(command), left: await t.remaining() };
    },
    unguarded: { printed: false, left: [] },
    guarded: { printed: true, left: [] },
    trail: ['direct-delete:refuse:403', 'override-set:allow', 'override:allow'],
  },
  ...[
    ['in an hour', inAnHour, 'lost', ['override-set:allow', 'override:allow']],
    [
      'in 2999',
      () => '2999-01-01T00:00:00Z',
      'kept',
      ['override-set:warn', 'foreign-owner:refuse:404'],
    ],
  ].map(([when, time, guarded, trail]) => ({
    name: `a uninstalls what b adopted under an override that ends ${when}`,
    async run(t) {
      const shared = await t.adopt();
      await t.patch(
        'shared',
        { annotations: { 'release-guard.io/unguarded-until': time() } },
        'admin',
      );
      await succeeded(t.helm.uninstall('a'));
      return shared();
    },
    unguarded: 'lost',
    guarded,
    trail: ['transfer:warn', ...trail],
  })),
  {
    name: 'an override that ends in seven days is erased, so that it cannot arm itself later',
    helmless: true,
    async run(t) {
      const key = 'release-guard.io/unguarded-until';
      const inAWeek = new Date(Date.now() + 7 * DAY).toISOString();
      await t.install('a', configMaps('own'));
      const { stderr } = await succeeded(
        t.kubectl(['annotate', 'configmap/own', `${key}=${inAWeek}`, 'other=x']),
      );
      const { annotations } = await t.meta('own');
      return {
        told: stderr.includes('has no effect'),
        isStored: key in annotations,
        other: annotations.other,
      };
    },
    unguarded: { told: false, isStored: true, other: 'x' },
    guarded: { told: true, isStored: false, other: 'x' },
    trail: ['override-set:warn'],
  },
  dropUnder(
    { refusal: 'fail' },
    (major) => ({ code: major === 3 ? 0 : 1, told: true, shared: 'kept' }),
    ['transfer:warn', 'foreign-owner:refuse:403'],
  ),
  dropUnder({ mode: 'warn' }, { code: 0, told: true, shared: 'lost' }, [
    'transfer:warn',
    'foreign-owner:would-refuse',
  ]),
  dropUnder({ mode: 'audit' }, { code: 0, told: false, shared: 'lost' }, [
    'transfer:allow',
    'foreign-owner:would-refuse',
  ]),
  {
    name: 'an exempt user deletes what another release owns',
    policy: { exempt: { users: ['bob'] }, trustedNamespaces: [] },
    async run(t) {
      const shared = await t.adopt();
      await succeeded(t.helm.with({ user: 'bob' }).uninstall('a'));
      return shared();
    },
    always: 'lost',
    trail: ['transfer:warn'],
  },
  {
    name: "a record in an untrusted namespace cannot keep someone else's object from being pruned",
    policy: { exempt: { users: ['bob'] }, trustedNamespaces: [] },
    async run(t) {
      const tenant = t.helm.with({ namespace: `${t.ns}-tenant`, user: 'bob' });
      await succeeded(
        tenant.install('squatter', [configMap('own', { namespace: t.ns })], '--create-namespace'),
      );
      await t.install('a', configMaps('own'), '--take-ownership');
      await succeeded(t.helm.uninstall('a'));
      return t.remaining();
    },
    always: [],
    trail: ['transfer:warn'],
  },
];
