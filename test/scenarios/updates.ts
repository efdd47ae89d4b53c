import { succeeded } from '../../sandbox/processes';
import { configMap, configMaps, widget } from '../support/objects';
import { inAnHour } from '../support/scenarios';

const FINALIZER = 'backup.example.com/snapshot';
const FLUX_LABEL = 'kustomize.toolkit.fluxcd.io/name';
const RESTORED = ['restore:restore'];

const put = (t, name, object, manager) =>
  t.plane.call('PUT', `${t.path(name)}${manager ? `?fieldManager=${manager}` : ''}`, object);
const removeFinalizers = (t, extra = {}) =>
  t.kubectl([
    'patch',
    'configmap/own',
    '--type=merge',
    '-p',
    JSON.stringify({ metadata: { finalizers: null, ...extra } }),
  ]);
const finalizersOf = async (t) => (await t.meta('own'))?.finalizers ?? [];

async function heldWithFinalizer(t, finalizer = FINALIZER, manager = 'backup') {
  await t.install('a', configMaps('own'));
  await t.patch('own', { finalizers: [finalizer] }, manager);
}

async function ownerReference(t, name, controller) {
  const {
    metadata: { uid },
  } = await t.create(configMap(name));
  return { apiVersion: 'v1', kind: 'ConfigMap', name, uid, controller };
}

const platformApi = (name, policy, otherKeys) => ({
  name: `a platform API rebuilds a HelmRelease-like resource with no field manager and deletes it, ${name}`,
  helmless: true,
  central: true,
  policy,
  async run(t) {
    await t.defineWidgets();
    const path = t.widgetPath('db');
    const asPlatform = { headers: { 'user-agent': 'platform-api' } };
    await t.plane.must(
      'POST',
      t.widgetPath(''),
      widget(t.group, 'db', {
        labels: { 'platform.example.com/tier': 'gold', 'platform.example.com/old': 'x' },
      }),
      asPlatform,
    );
    await t.patch(path, { finalizers: ['finalizers.fluxcd.io'] }, 'helm-controller');
    await t.patch(
      path,
      {
        labels: { [FLUX_LABEL]: 'apps' },
        annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' },
      },
      'kustomize-controller',
    );
    const {
      metadata: { resourceVersion },
    } = await t.patch(
      path,
      {
        ownerReferences: [await ownerReference(t, 'parent', true)],
        labels: { 'cost.example.com/centre': '7' },
      },
      'tenant-operator',
    );
    await t.plane.must(
      'PUT',
      path,
      widget(
        t.group,
        'db',
        { resourceVersion, labels: { 'platform.example.com/tier': 'gold' } },
        { size: 2 },
      ),
      asPlatform,
    );
    const { metadata, spec } = await t.get(path);
    await t.plane.must('DELETE', path, undefined, asPlatform);
    const waitsForCleanUp = Boolean(await t.get(path));
    if (waitsForCleanUp) await t.patch(path, { finalizers: null }, 'helm-controller');
    return {
      spec,
      keys: Object.keys({ ...metadata.labels, ...metadata.annotations }).sort(),
      owners: metadata.ownerReferences?.length,
      waitsForCleanUp,
      gone: await t.gone(path),
    };
  },
  unguarded: {
    spec: { size: 2 },
    keys: ['platform.example.com/tier'],
    waitsForCleanUp: false,
    gone: true,
  },
  guarded: {
    spec: { size: 2 },
    keys: [
      ...otherKeys,
      FLUX_LABEL,
      'platform.example.com/tier',
      'reconcile.fluxcd.io/requestedAt',
    ],
    owners: 1,
    waitsForCleanUp: true,
    gone: true,
  },
  trail: RESTORED,
});

const finalizerRemoval = (policy, guarded, trail) => ({
  name: `kubectl removes only another manager's finalizer from a held object under ${JSON.stringify(policy)}`,
  helmless: true,
  policy,
  async run(t) {
    await heldWithFinalizer(t);
    return [(await removeFinalizers(t)).code, await finalizersOf(t)];
  },
  unguarded: [0, []],
  guarded,
  trail,
});

/** Cells of the UPDATE table that need nothing but a few calls. */
const cell = (name, expectations, run) => ({ name, helmless: true, ...expectations, run });

export default [
  platformApi('by default', {}, []),
  platformApi(
    'restoring every foreign key',
    { restoreKeys: ['*'], neverRestore: ['platform.example.com/*'] },
    ['cost.example.com/centre'],
  ),
  {
    name: "helm upgrade --force keeps other controllers' metadata",
    central: true,
    async run(t) {
      await heldWithFinalizer(t);
      await t.patch(
        'own',
        {
          ownerReferences: [await ownerReference(t, 'parent')],
          labels: { [FLUX_LABEL]: 'apps', other: 'x' },
        },
        'operator',
      );
      await succeeded(t.helm.upgrade('a', [configMap('own', {}, { key: 'new' })], '--force'));
      const { metadata, data } = await t.get('own');
      return {
        data,
        finalizers: metadata.finalizers,
        owners: metadata.ownerReferences?.length,
        flux: metadata.labels[FLUX_LABEL],
        other: metadata.labels.other,
      };
    },
    unguarded: { data: { key: 'new' } },
    guarded: { data: { key: 'new' }, finalizers: [FINALIZER], owners: 1, flux: 'apps' },
    trail: RESTORED,
  },
  {
    name: 'after kubectl replace the object has its marks, its finalizer and their managers, and a repeat changes nothing',
    central: true,
    async run(t) {
      await heldWithFinalizer(t);
      const replace = () =>
        succeeded(
          t.kubectl(['replace', '-f', '-'], {
            input: JSON.stringify(configMap('own', {}, { key: 'new' })),
          }),
        );
      await replace();
      const first = await t.meta('own');
      await replace();
      const managerOf = (field) =>
        first.managedFields.find((entry) => JSON.stringify(entry.fieldsV1).includes(field))
          ?.manager;
      return {
        owner: await t.owner('own'),
        finalizers: first.finalizers,
        managers: [managerOf(FINALIZER), managerOf('release-name'), managerOf('managed-by')],
        unchanged: (await t.meta('own')).resourceVersion === first.resourceVersion,
      };
    },
    unguarded: { managers: [undefined, undefined, undefined], unchanged: true },
    guarded: {
      owner: 'a',
      finalizers: [FINALIZER],
      managers: ['backup', 'helm', 'helm'],
      unchanged: true,
    },
    trail: RESTORED,
  },
  {
    name: 'a chart removes its own finalizer and label',
    async run(t) {
      await t.install('a', [
        configMap('own', { finalizers: [FINALIZER], labels: { [FLUX_LABEL]: 'x' } }),
      ]);
      await succeeded(t.helm.upgrade('a', configMaps('own')));
      return [await finalizersOf(t), (await t.meta('own')).labels[FLUX_LABEL]];
    },
    always: [[], undefined],
    trail: ['finalizer-removal:allow'],
  },
  {
    name: "a transfer by --force keeps the finalizer and nothing else of the old owner's",
    async run(t) {
      await heldWithFinalizer(t);
      await t.patch('own', { labels: { [FLUX_LABEL]: 'apps' } }, 'operator');
      await t.install('b', configMaps('own'), '--take-ownership', '--force');
      return [
        await t.owner('own'),
        await finalizersOf(t),
        (await t.meta('own')).labels[FLUX_LABEL],
      ];
    },
    unguarded: ['b', [], undefined],
    guarded: ['b', [FINALIZER], undefined],
    trail: [...RESTORED, 'transfer:warn'],
  },
  {
    name: 'a transfer is denied by policy only while the old owner holds the object',
    policy: { transfers: 'deny', finalizerRemoval: 'allow' },
    async run(t) {
      await t.install('a', [
        configMap('own', { annotations: { 'helm.sh/resource-policy': 'keep' } }),
      ]);
      const whileHeld = (await t.helm.install('b', configMaps('own'), '--take-ownership')).code;
      await t.helm.uninstall('a');
      await t.install('c', configMaps('own'), '--take-ownership');
      return [whileHeld, await t.owner('own')];
    },
    unguarded: [0, 'c'],
    guarded: [1, 'c'],
    trail: ['transfer:refuse:403', 'transfer:allow'],
  },
  finalizerRemoval({}, [1, [FINALIZER]], ['finalizer-removal:refuse:403']),
  finalizerRemoval({ finalizerRemoval: 'restore' }, [0, [FINALIZER]], RESTORED),
  finalizerRemoval(
    { transfers: 'deny', finalizerRemoval: 'allow' },
    [0, []],
    ['finalizer-removal:allow'],
  ),
  cell(
    'an edit that removes the marks of a held object',
    { unguarded: undefined, guarded: 'a', trail: RESTORED },
    async (t) => {
      await t.install('a', configMaps('own'));
      await succeeded(t.kubectl(['annotate', 'configmap/own', 'meta.helm.sh/release-name-']));
      return t.owner('own');
    },
  ),
  cell('an edit that removes the marks of a leftover', { always: [undefined] }, async (t) => {
    await t.install('a', [
      configMap('own', { annotations: { 'helm.sh/resource-policy': 'keep' } }),
    ]);
    await succeeded(t.helm.uninstall('a'));
    await succeeded(t.kubectl(['annotate', 'configmap/own', 'meta.helm.sh/release-name-']));
    return [await t.owner('own')];
  }),
  cell(
    "kubectl removes another manager's finalizer along with other changes",
    {
      unguarded: [[], 'x'],
      guarded: [[FINALIZER], undefined],
      trail: ['finalizer-removal:refuse:403'],
    },
    async (t) => {
      await heldWithFinalizer(t);
      await removeFinalizers(t, { labels: { added: 'x' } });
      return [await finalizersOf(t), (await t.meta('own')).labels.added];
    },
  ),
  cell(
    'kubectl removes a finalizer from an object that no release holds',
    { always: [], trail: ['finalizer-removal:allow'] },
    async (t) => {
      await t.create(configMap('own', { finalizers: [FINALIZER] }));
      await succeeded(removeFinalizers(t));
      return finalizersOf(t);
    },
  ),
  cell(
    'kubectl removes a finalizer with an override in the same write',
    { always: [], trail: ['override:allow', 'override-set:allow', 'finalizer-removal:allow'] },
    async (t) => {
      await heldWithFinalizer(t);
      await succeeded(
        removeFinalizers(t, { annotations: { 'release-guard.io/unguarded-until': inAnHour() } }),
      );
      return finalizersOf(t);
    },
  ),
  cell(
    "kubectl removes Argo CD's finalizer to keep the workloads",
    { always: [], trail: ['finalizer-removal:allow'] },
    async (t) => {
      await heldWithFinalizer(t, 'resources-finalizer.argocd.argoproj.io/background');
      await succeeded(removeFinalizers(t));
      return finalizersOf(t);
    },
  ),
  cell(
    'controllers remove finalizers by patch, by read-modify-write and, their own, by rebuild',
    { always: [[], [], []], central: true },
    async (t) => {
      const results = [];
      await t.create(configMap('own'));
      for (const remove of [
        () => t.patch('own', { finalizers: null }, 'another-controller'),
        async () =>
          put(t, 'own', {
            ...configMap('own'),
            metadata: { ...(await t.meta('own')), finalizers: [] },
          }),
        () => put(t, 'own', configMap('own'), 'backup'),
      ]) {
        await t.patch('own', { finalizers: [FINALIZER] }, 'backup');
        await remove();
        results.push(await finalizersOf(t));
      }
      return results;
    },
  ),
  cell(
    "a general client's rebuild drops a finalizer that it manages itself",
    { unguarded: [], guarded: ['finalizers.fluxcd.io/x'], trail: RESTORED },
    async (t) => {
      await t.create(
        configMap('own', { finalizers: ['finalizers.fluxcd.io/x'] }),
        'helm-controller',
      );
      await put(t, 'own', configMap('own'), 'helm-controller');
      return finalizersOf(t);
    },
  ),
  cell(
    "owner references go by an edit, by their manager's rebuild, and for a new controller",
    { always: [undefined, undefined, ['second']] },
    async (t) => {
      const [first, second] = [
        await ownerReference(t, 'first', true),
        await ownerReference(t, 'second', true),
      ];
      const results = [];
      await t.create(configMap('own'));
      for (const remove of [
        () => t.patch('own', { ownerReferences: null }, 'someone'),
        () => put(t, 'own', configMap('own'), 'operator'),
        () => put(t, 'own', configMap('own', { ownerReferences: [second] }), 'someone'),
      ]) {
        await t.patch('own', { ownerReferences: [first] }, 'operator');
        await remove();
        results.push((await t.meta('own')).ownerReferences?.map((reference) => reference.name));
      }
      return results;
    },
  ),
  cell(
    "a protected key goes by an edit, and by its manager's rebuild",
    { always: [undefined, undefined] },
    async (t) => {
      await t.create(
        configMap('own', { labels: { [FLUX_LABEL]: 'apps' } }),
        'kustomize-controller',
      );
      const { metadata } = await t.patch('own', { labels: null }, 'someone');
      await t.patch('own', { labels: { [FLUX_LABEL]: 'apps' } }, 'kustomize-controller');
      return [
        metadata.labels,
        (await put(t, 'own', configMap('own'), 'kustomize-controller')).body.metadata.labels,
      ];
    },
  ),
  cell(
    'a terminating object is rebuilt by another writer, and then freed by patch',
    {
      unguarded: { waiting: false, gone: true },
      guarded: { waiting: true, gone: true },
      trail: [...RESTORED, 'finalizer-removal:allow'],
      central: true,
    },
    async (t) => {
      await t.create(
        configMap('own', { finalizers: [FINALIZER], labels: { [FLUX_LABEL]: 'apps' } }),
        'backup',
      );
      await t.plane.must('DELETE', t.path('own'));
      await put(t, 'own', configMap('own'), 'platform-api');
      const metadata = await t.meta('own');
      await removeFinalizers(t);
      return { waiting: Boolean(metadata), labels: metadata?.labels, gone: await t.gone('own') };
    },
  ),
  cell(
    "a terminating object is freed by the rebuild of its finalizer's manager, or of an unknown writer",
    { always: [true, true] },
    async (t) => {
      const results = [];
      for (const manager of ['backup', undefined]) {
        await t.create(configMap('own', { finalizers: [FINALIZER] }), 'backup');
        await t.plane.must('DELETE', t.path('own'));
        await put(t, 'own', configMap('own'), manager);
        results.push(await t.gone('own'));
      }
      return results;
    },
  ),
  cell(
    'in warn mode a rebuild is not mended, and the client is told',
    {
      policy: { mode: 'warn' },
      unguarded: [[], false],
      guarded: [[], true],
      trail: ['restore:would-restore'],
    },
    async (t) => {
      await heldWithFinalizer(t);
      const { warnings } = await put(t, 'own', configMap('own'));
      return [await finalizersOf(t), warnings.some((warning) => warning.includes('would restore'))];
    },
  ),
];
