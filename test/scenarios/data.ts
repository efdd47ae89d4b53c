/** What the default policy does about data. Each of these looks at a file in a real volume. */
import { Disk } from '../../sandbox/disk';
import { succeeded, until } from '../../sandbox/processes';
import {
  claimByHand,
  claimPath,
  deploymentMounting,
  installWithDisk,
  newDisk,
  policyOf,
  statefulSet,
} from '../support/disks';
import {
  BROKEN,
  claim,
  configMap,
  configMaps,
  crd,
  namespaceObject,
  widget,
} from '../support/objects';

const GRACE = 'grace:warn';
const KEPT = 'protected:refuse:404';
const STOPPED = 'upgrade-stopped:refuse:403';
const WARNED = 'protected:warn';

/** Follows a claim and its file. */
async function follow(t, disk, path = claimPath(t)) {
  const fateOfClaim = await t.track(path);
  return async () => ((await fateOfClaim()) === 'kept' && disk.hasFile ? 'kept' : disk.fate());
}

const untilOwned = (t, name) =>
  until(
    'the claim to have its owner',
    async () => (await t.meta(claimPath(t, name))).ownerReferences,
  );

async function installWithInstance(t, ...others) {
  await t.helm.install('operator', [configMap('web'), crd(t.group), ...others]);
  await t.widgetsServed();
  await t.plane.must('POST', t.widgetPath(''), widget(t.group, 'w'));
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`;
  const [definition, instance] = [await t.track(path), await t.track(t.widgetPath('w'))];
  return async () =>
    (await definition()) === 'kept' ? instance() : t.gone(path).then(() => 'lost');
}

const retains = (name, run, trail, more) => ({
  name,
  run: async (t) => (await run(t)).fate(),
  unguarded: 'wiped',
  guarded: 'retained',
  trail,
  ...more,
});

const wipes = (name, policy, run, trail = []) => ({
  name,
  policy,
  helmless: true,
  run: async (t) => (await run(t)).fate(),
  always: 'wiped',
  trail,
});

async function deleteByHand(t) {
  const disk = await claimByHand(t);
  await succeeded(t.kubectl(['delete', 'pvc', '--all']));
  return disk;
}

export default [
  {
    name: 'an upgrade drops a bound claim',
    central: true,
    async run(t) {
      const fate = await follow(t, await installWithDisk(t));
      const chart = [configMap('web', {}, { key: 'new' })];
      const { stderr } = await t.helm.upgrade('db', chart, '--atomic');
      const error = /^Error: .*/m.exec(stderr)?.[0];
      const records = await t.plane.must('GET', `/api/v1/namespaces/${t.ns}/secrets`);
      const release = [await t.helm.status('db'), records.items.length];
      return { error, release, key: (await t.get('web')).data.key, fate: await fate() };
    },
    unguarded: { error: undefined, release: ['deployed', 2], key: 'new', fate: 'wiped' },
    guarded: {
      error: expect.stringMatching(
        /release-guard refused.*Claim t\d+\/data.*release-guard override/,
      ),
      release: ['deployed', 1],
      key: 'value',
      fate: 'kept',
    },
    trail: [STOPPED],
  },
  retains(
    'an upgrade drops a bound claim under an override',
    async (t) => {
      const disk = await installWithDisk(t);
      await succeeded(t.cli(['override', 'pvc/data', '-n', t.ns, '--reason=meant', '--for=5m']));
      await succeeded(t.helm.upgrade('db', configMaps('web')));
      return disk;
    },
    [GRACE, 'override-set:allow', 'override:allow'],
  ),
  {
    name: 'an upgrade drops a claim that its Deployment still mounts',
    async run(t) {
      const fate = await follow(t, await installWithDisk(t, deploymentMounting('data')));
      await succeeded(t.helm.upgrade('db', [configMap('web'), deploymentMounting('data')]));
      return fate();
    },
    unguarded: 'wiped',
    guarded: 'kept',
    trail: [KEPT],
  },
  {
    name: 'an upgrade drops a claim that was never bound, and one that Helm keeps anyway',
    async run(t) {
      const disk = await newDisk(t);
      const annotations = { 'helm.sh/resource-policy': 'keep' };
      await t.install('db', [
        disk.claim('data', { annotations }),
        claim('pending', {}, { storageClassName: 'none' }),
      ]);
      await disk.untilBound();
      const fate = await follow(t, disk);
      await succeeded(t.helm.upgrade('db', configMaps('web')));
      return [await t.gone(claimPath(t, 'pending')), await fate()];
    },
    always: [true, 'kept'],
    trail: [WARNED],
  },
  {
    name: 'a rollback goes to a revision with no claim',
    async run(t) {
      const disk = await newDisk(t);
      await t.install('db', configMaps('web'));
      await succeeded(t.helm.upgrade('db', [configMap('web'), disk.claim()]));
      await disk.untilBound();
      const fate = await follow(t, disk);
      await succeeded(t.helm.run('rollback', 'db', '1'));
      return fate();
    },
    unguarded: 'wiped',
    guarded: 'kept',
    trail: [KEPT],
  },
  retains(
    'a rollback undoes the failed upgrade that made the claim',
    async (t) => {
      const disk = await newDisk(t);
      await t.install('db', configMaps('web'));
      await t.helm.upgrade('db', [configMap('web'), disk.claim(), BROKEN]);
      await disk.untilBound();
      await succeeded(t.helm.run('rollback', 'db', '1'));
      return disk;
    },
    [GRACE, WARNED],
  ),
  retains(
    'uninstall --wait deletes a claim',
    async (t) => {
      const disk = await installWithDisk(t);
      await succeeded(t.helm.uninstall('db', '--wait', '--timeout=60s'));
      return disk;
    },
    [GRACE, WARNED],
    { central: true },
  ),
  {
    name: 'uninstall --wait deletes a claim and its volume',
    async run(t) {
      const disk = new Disk(t.plane, `${t.ns}-disk`);
      await t.install('db', [disk.manifest(), disk.claim()]);
      await disk.untilBound();
      await succeeded(t.helm.uninstall('db', '--wait', '--timeout=60s'));
      return { volume: await disk.read(), isSaved: !t.isGuarded || disk.hasFile };
    },
    // With no guard, the file's fate is a race between two controllers.
    always: { volume: undefined, isSaved: true },
    trail: [GRACE, WARNED],
  },
  retains(
    'a StatefulSet with whenDeleted: Delete is renamed',
    async (t) => {
      const disk = await newDisk(t);
      await t.install('db', [statefulSet('old', disk)]);
      await disk.untilBound();
      await untilOwned(t, 'data-old-0');
      await succeeded(t.helm.upgrade('db', [statefulSet('new', disk)]));
      return disk;
    },
    [GRACE, 'own-delete:allow'],
  ),
  retains(
    'a Namespace is deleted by hand',
    async (t) => {
      const disk = await claimByHand(t);
      await succeeded(t.kubectl(['delete', 'namespace', t.ns, '--wait=false']));
      return disk;
    },
    [GRACE, 'unclaimed:allow'],
    { helmless: true },
  ),
  retains('kubectl deletes every claim', deleteByHand, [GRACE], { helmless: true }),
  {
    name: 'a failed atomic install is run again with a corrected storage class',
    async run(t) {
      const [wrong, right] = [await newDisk(t, 'wrong'), await newDisk(t, 'right')];
      await t.withGate(async (gate) => {
        const hold = gate.hold('UPDATE', 'sh.helm.release.v1.db.v1');
        const failing = t.helm.install('db', [wrong.claim(), BROKEN], '--atomic');
        await Promise.all([hold.reached(), wrong.untilBound()]);
        hold.release();
        await failing;
      });
      const fate = await wrong.fate();
      await t.install('db', [right.claim()], '--atomic');
      await right.untilBound();
      return fate;
    },
    unguarded: 'wiped',
    guarded: 'retained',
    trail: [GRACE, WARNED],
  },
  {
    name: 'a CRD with an instance leaves templates/',
    async run(t) {
      const fate = await installWithInstance(t);
      await succeeded(t.helm.upgrade('operator', configMaps('web')));
      return fate();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [KEPT],
  },
  {
    name: 'a job uninstalls and reinstalls a failed release whose CRD has an instance',
    async run(t) {
      const fate = await installWithInstance(t, BROKEN);
      await succeeded(t.helm.uninstall('operator'));
      const afterUninstall = await fate();
      await t.install('operator', [configMap('web'), crd(t.group)]);
      return afterUninstall;
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [KEPT],
  },
  {
    name: 'an upgrade drops a Namespace with a bound claim in it',
    async run(t) {
      const namespace = `${t.ns}-inner`;
      await t.install('db', [namespaceObject(namespace)]);
      const disk = await claimByHand(t, 'data', { namespace });
      const fate = await follow(t, disk, `/api/v1/namespaces/${namespace}`);
      await succeeded(t.helm.upgrade('db', configMaps('web')));
      return fate();
    },
    unguarded: 'wiped',
    guarded: 'kept',
    trail: [KEPT],
  },
  {
    name: "a release is uninstalled whose StatefulSet has come to own another's claim",
    async run(t) {
      const disk = await newDisk(t);
      await t.install('storage', [disk.claim('data-app-0')]);
      await t.install('app', [statefulSet('app', disk)]);
      await disk.untilBound();
      await untilOwned(t, 'data-app-0');
      const fate = await follow(t, disk, claimPath(t, 'data-app-0'));
      const { code } = await t.cli(['plan', 'app', '-n', t.ns, '--uninstall', '--fail-on=loss']);
      await succeeded(t.helm.uninstall('app'));
      const isRefused = () => t.decisions().some(({ rule }) => rule === 'cascade');
      await until('the garbage collector', () => isRefused() || !disk.hasFile);
      return [code, await fate()];
    },
    unguarded: [1, 'wiped'],
    guarded: [1, 'kept'],
    trail: ['cascade:refuse:403', 'own-delete:allow'],
  },
  {
    name: 'a dry run deletes a claim',
    helmless: true,
    async run(t) {
      const disk = await claimByHand(t);
      await succeeded(t.kubectl(['delete', 'pvc/data', '--dry-run=server']));
      return policyOf(disk);
    },
    always: 'Delete',
  },
  wipes("a Pod's ephemeral claim goes with it", undefined, async (t) => {
    const disk = await newDisk(t);
    const volumes = [
      { name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: disk.claim().spec } } },
    ];
    const pod = {
      metadata: { name: 'job' },
      spec: { containers: [{ name: 'a', image: 'a' }], volumes },
    };
    const pods = `/api/v1/namespaces/${t.ns}/pods`;
    await until('the Pod', async () => (await t.plane.call('POST', pods, pod)).status === 201);
    await disk.untilBound();
    await t.plane.must('DELETE', `${pods}/job`);
    return disk;
  }),
  wipes('a claim is deleted under grace.max: 0', { grace: { max: 0 } }, deleteByHand),
];
