/** A release that would destroy its own state, with no other owner in sight. */
import { succeeded, until } from '../../sandbox/processes';
import { claim, configMap, configMaps, crd, namespaceObject, widget } from '../support/objects';

const policy = { protect: 'keep' };
const KEPT = 'protected:refuse:404';
const WARNED = 'protected:warn';

const claimPath = (namespace, name = 'data') =>
  `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
const crdPath = (t) => `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`;

const boundClaim = (t) => claim('data', {}, { volumeName: `${t.ns}-volume` });

async function installWithClaim(t) {
  await t.install('shop', [configMap('web'), boundClaim(t)]);
  return t.track(claimPath(t.ns));
}

/** The operator's chart has the CRD, and a user has made an instance with kubectl. */
async function installWithInstance(t) {
  await t.install('operator', [configMap('web'), crd(t.group)]);
  await t.widgetsServed();
  await t.plane.must('POST', t.widgetPath(''), widget(t.group, 'w'));
  return fateInside(t, crdPath(t), t.widgetPath('w'));
}

/** The chart has a Namespace, and in it is a claim that no chart made. */
async function installWithNamespace(t) {
  const inner = `${t.ns}-inner`;
  await t.install('shop', [namespaceObject(inner)]);
  await t.plane.must('POST', claimPath(inner, ''), boundClaim(t));
  return fateInside(t, `/api/v1/namespaces/${inner}`, claimPath(inner));
}

/** What is inside goes a few seconds after its container, so that one's fate is enough. */
async function fateInside(t, containerPath, path) {
  const [container, content] = [await t.track(containerPath), await t.track(path)];
  return async () => ((await container()) === 'kept' ? content() : 'lost');
}

/** What the guard stored about the loss, once it has logged that. */
async function storedLoss(t) {
  const isLoss = ({ rule }) => rule === 'protected';
  const { volume, contents } = await until('the decision', () => t.decisions().find(isLoss));
  return JSON.stringify(contents ?? volume).replaceAll(t.ns, 'NS');
}

const warns = (name, install, drop, stored) => ({
  name: `under protect: warn, ${name}`,
  policy: { protect: 'warn' },
  async run(t) {
    const fate = await install(t);
    const { stderr } = await succeeded(drop(t));
    const isWarned = /release-guard: release \S+ deletes/.test(stderr);
    return { fate: await fate(), stored: isWarned && (await storedLoss(t)) };
  },
  unguarded: { fate: 'lost', stored: false },
  guarded: { fate: 'lost', stored: JSON.stringify(stored) },
  trail: [WARNED],
});

const keeps = (name, install, drop, trail = [KEPT]) => ({
  name,
  policy,
  async run(t) {
    const fate = await install(t);
    await drop(t);
    return fate();
  },
  unguarded: expect.stringMatching(/^(lost|recreated)$/),
  guarded: 'kept',
  trail,
});

/** Helm does not wait for a claim to go, and would adopt one that is still terminating. */
async function untilSettled(t) {
  await until(
    'the claim to go or stay',
    async () => !(await t.meta(claimPath(t.ns)))?.deletionTimestamp,
  );
}

const STATEFUL_SET = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name: 'db' },
  spec: {
    serviceName: 'db',
    selector: { matchLabels: { app: 'db' } },
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Delete' },
    template: {
      metadata: { labels: { app: 'db' } },
      spec: { containers: [{ name: 'db', image: 'db' }] },
    },
    volumeClaimTemplates: [claim('data')],
  },
};

export default [
  warns(
    'a values change deletes a claim',
    installWithClaim,
    (t) => t.helm.upgrade('shop', configMaps('web')),
    'NS-volume',
  ),
  warns(
    'a CRD leaves the chart and takes an instance along',
    installWithInstance,
    (t) => t.helm.upgrade('operator', configMaps('web')),
    ['Widget NS/w'],
  ),
  warns(
    'an uninstall takes a Namespace, and a claim in it',
    installWithNamespace,
    (t) => t.helm.uninstall('shop'),
    ['PersistentVolumeClaim NS-inner/data (volume NS-volume)'],
  ),
  {
    ...keeps(
      'a values change drops a claim, and the next one lists it again',
      installWithClaim,
      async (t) => {
        await succeeded(t.helm.upgrade('shop', configMaps('web')));
        await untilSettled(t);
        await succeeded(t.helm.upgrade('shop', [configMap('web'), boundClaim(t)]));
      },
    ),
    central: true,
  },
  keeps('a chart renames its claim', installWithClaim, (t) =>
    succeeded(t.helm.upgrade('shop', [configMap('web'), claim('renamed')])),
  ),
  keeps(
    'in a move, the old release is uninstalled before the new one adopts the claim',
    installWithClaim,
    async (t) => {
      await succeeded(t.helm.uninstall('shop'));
      await untilSettled(t);
      await t.install('db', [boundClaim(t)], '--take-ownership');
    },
    [KEPT, 'transfer:allow'],
  ),
  keeps(
    "a CRD leaves templates/ for another chart's crds/",
    installWithInstance,
    async (t) => {
      await t.install('crds', { objects: configMaps('other'), crds: [crd(t.group)] });
      await succeeded(t.helm.upgrade('operator', configMaps('web')));
    },
    // Helm 4 applies that folder even over a CRD that exists, which drops the owner's marks.
    (major) => (major === 4 ? [KEPT, 'restore:restore'] : [KEPT]),
  ),
  keeps("a CRD's release is uninstalled", installWithInstance, (t) =>
    succeeded(t.helm.uninstall('operator')),
  ),
  keeps('an uninstall would take a Namespace, and a claim in it', installWithNamespace, (t) =>
    succeeded(t.helm.uninstall('shop')),
  ),
  {
    name: 'a Namespace is searched for every kind that the policy protects',
    policy: { protect: [{ kinds: ['Widget.*.example.com'], action: 'keep' }] },
    async run(t) {
      const inner = `${t.ns}-inner`;
      await t.install('shop', [namespaceObject(inner)]);
      await t.defineWidgets();
      const widgets = `/apis/${t.group}/v1/namespaces/${inner}/widgets`;
      await t.plane.must('POST', widgets, widget(t.group, 'w'));
      const fate = await fateInside(t, `/api/v1/namespaces/${inner}`, `${widgets}/w`);
      await succeeded(t.helm.uninstall('shop'));
      return fate();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [KEPT],
  },
  {
    name: 'kubectl deletes a claim that was kept',
    policy,
    async run(t) {
      const data = await installWithClaim(t);
      await succeeded(t.helm.uninstall('shop'));
      await succeeded(t.kubectl(['delete', 'pvc/data', '--ignore-not-found', '--wait=false']));
      return [await data(), await t.helm.status('shop')];
    },
    always: ['lost', undefined],
    trail: [KEPT],
  },
  {
    name: 'an empty CRD and an empty Namespace go, and so does a claim that is a hook',
    policy,
    async run(t) {
      const annotations = {
        'helm.sh/hook': 'pre-install',
        'helm.sh/hook-delete-policy': 'hook-succeeded',
      };
      const inner = `${t.ns}-inner`;
      const chart = [namespaceObject(inner), crd(t.group), claim('scratch', { annotations })];
      await t.install('shop', chart);
      const fates = [await t.track(`/api/v1/namespaces/${inner}`), await t.track(crdPath(t))];
      await succeeded(t.helm.uninstall('shop'));
      return [await fates[0](), await fates[1](), await t.gone(claimPath(t.ns, 'scratch'))];
    },
    always: ['lost', 'lost', true],
  },
  {
    name: "a StatefulSet's claim goes with it, as its retention policy asks",
    policy,
    async run(t) {
      const path = claimPath(t.ns, 'data-db-0');
      await t.install('shop', [STATEFUL_SET]);
      await until('the claim to have its owner', async () => (await t.meta(path))?.ownerReferences);
      await succeeded(t.helm.uninstall('shop'));
      return t.gone(path);
    },
    always: true,
  },
];
