/** Writes that lose metadata by a side door: a subresource, a new value, or a flag of Helm's. */
import { succeeded, until } from '../../sandbox/processes';
import { claim, configMap, configMaps, marks, namespaceObject } from '../support/objects';
import { nextSecond } from '../support/scenarios';

const BACKUP = 'backup.example.com/snapshot';
const MANAGED_BY = 'app.kubernetes.io/managed-by';
const POD_SECURITY = 'pod-security.kubernetes.io/enforce';
const RESTORED = ['restore:restore'];

const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { clusterIP: 'None', ports: [{ port: 80 }] },
};

function statusWrites(resource, object, condition) {
  const status = { conditions: [{ ...condition, lastTransitionTime: '2024-01-01T00:00:00Z' }] };

  async function writeStatus(t, bodyFrom) {
    const path = `/api/v1/namespaces/${t.ns}/${resource}/${object.metadata.name}`;
    await t.install('shop', [object]);
    const { finalizers = [] } = await t.meta(path);
    await t.patch(path, { finalizers: [...finalizers, BACKUP] }, 'backup');
    // A built-in controller may write in between, which makes this write a conflict.
    const { metadata, status: written } = await until('the status to be written', async () => {
      const body = { ...bodyFrom(await t.get(path)), status };
      const answer = await t.plane.call('PUT', `${path}/status?fieldManager=reporter`, body);
      expect([200, 409]).toContain(answer.status);
      return answer.status === 200 && answer.body;
    });
    expect(written.conditions).toMatchObject([condition]);
    return {
      owner: metadata.annotations?.['meta.helm.sh/release-name'],
      managedBy: metadata.labels?.[MANAGED_BY],
      hasFinalizer: metadata.finalizers?.includes(BACKUP) ?? false,
    };
  }

  const intact = { owner: 'shop', managedBy: 'Helm', hasFinalizer: true };
  return [
    {
      name: `a fresh ${object.kind} is PUT to /status`,
      run: (t) => writeStatus(t, () => object),
      unguarded: { hasFinalizer: false },
      guarded: intact,
      trail: RESTORED,
    },
    {
      name: `the status of a ${object.kind} is read, modified and written`,
      helmless: true,
      run: (t) => writeStatus(t, (stored) => stored),
      always: intact,
    },
  ];
}

const relabelByPatch = (t) => t.patch('own', { labels: { [MANAGED_BY]: 'operator' } }, 'operator');

function relabelByApply(t) {
  const labels = { [MANAGED_BY]: 'operator' };
  return t.plane.must(
    'PATCH',
    `${t.path('own')}?fieldManager=operator&force=true`,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'own', labels } },
    { headers: { 'content-type': 'application/apply-patch+yaml' } },
  );
}

const overwriteManagedBy = (how, relabel) => ({
  name: `a controller overwrites managed-by with ${how}, and its repeat changes nothing`,
  async run(t) {
    await t.install('shop', configMaps('own'));
    const first = await relabel(t);
    // A manager's time is in whole seconds, so a repeat within one second could hide a change.
    await nextSecond();
    const { metadata } = await relabel(t);
    return {
      managedBy: metadata.labels[MANAGED_BY],
      unchanged: metadata.resourceVersion === first.metadata.resourceVersion,
    };
  },
  unguarded: { managedBy: 'operator', unchanged: true },
  guarded: { managedBy: 'Helm', unchanged: true },
  trail: RESTORED,
});

function labelledNamespace(t, labels) {
  const namespace = namespaceObject(`${t.ns}-inner`);
  return { ...namespace, metadata: { ...namespace.metadata, labels } };
}

async function namespaceMetadata(t) {
  const path = `/api/v1/namespaces/${t.ns}-inner`;
  const { labels } = await t.meta(path);
  return {
    owner: await t.owner(path),
    managedBy: labels[MANAGED_BY],
    podSecurity: labels[POD_SECURITY],
    team: labels.team,
  };
}

const LABELS = { [POD_SECURITY]: 'restricted', team: 'shop' };
const LABELLED = { owner: 'platform', managedBy: 'Helm', podSecurity: 'restricted', team: 'shop' };

export default [
  ...statusWrites('services', SERVICE, { type: 'Checked', status: 'True', reason: 'Checked' }),
  ...statusWrites('persistentvolumeclaims', claim('data'), { type: 'Resizing', status: 'True' }),
  overwriteManagedBy('a patch', relabelByPatch),
  overwriteManagedBy('a forced apply', relabelByApply),
  {
    name: 'a controller overwrites managed-by on a leftover that no release holds',
    helmless: true,
    async run(t) {
      await t.create(configMap('own', marks('gone', t.ns)), 'helm');
      return (await relabelByPatch(t)).metadata.labels[MANAGED_BY];
    },
    always: 'operator',
  },
  {
    name: 'an install with --create-namespace goes into a Namespace that another release labelled',
    async run(t) {
      await t.install('platform', [labelledNamespace(t, LABELS)]);
      const tenant = t.helm.with({ namespace: `${t.ns}-inner` });
      await succeeded(tenant.install('shop', configMaps('web'), '--create-namespace'));
      return namespaceMetadata(t);
    },
    unguarded: (major) => (major === 3 ? LABELLED : {}),
    guarded: LABELLED,
    trail: (major) => (major === 3 ? [] : RESTORED),
  },
  {
    name: 'a chart removes a label from its own Namespace',
    async run(t) {
      await t.install('platform', [labelledNamespace(t, LABELS)]);
      await succeeded(t.helm.upgrade('platform', [labelledNamespace(t, { team: 'shop' })]));
      return namespaceMetadata(t);
    },
    always: { owner: 'platform', managedBy: 'Helm', team: 'shop' },
  },
];
