import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { succeeded, until } from '../../sandbox/processes';
import { Tofu } from '../../sandbox/tofu';
import { connect } from '../../src/kube/client';
import { createObject } from '../../src/commands/recover/creation';
import { describeCluster, describeWith, useGuard } from '../support/cluster';
import {
  BROKEN,
  claim,
  configMap,
  configMaps,
  crd,
  hook,
  namespaceObject,
  record,
  widget,
} from '../support/objects';
import { installFluxCrd, kustomization } from '../support/reproduced-flux';
import { newStage, paste } from '../support/stage';

const VOLUMES = '/api/v1/persistentvolumes';
const DECISIONS = '/apis/release-guard.io/v1/namespaces/release-guard/guarddecisions';
const claimPath = (t) => `/api/v1/namespaces/${t.ns}/persistentvolumeclaims/data`;
const recover = (t, ...args) => t.cli(['recover', ...args, '-n', t.ns]);
const secret = (value) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'login' },
  stringData: { value },
});
const dataClaim = (t, labels) => claim('data', { labels }, { storageClassName: t.ns });
const untilBound = (t) =>
  until('the claim to be bound', async () => (await t.get(claimPath(t)))?.status.phase === 'Bound');

const addVolume = (t, name) =>
  t.plane.must('POST', VOLUMES, {
    metadata: { name },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      hostPath: { path: '/nowhere' },
      storageClassName: t.ns,
      persistentVolumeReclaimPolicy: 'Retain',
    },
  });

/** The guard answers first, and stores its decision a moment later. */
const untilStored = (t, kind) =>
  until(`the delete of a ${kind} to be stored`, async () => {
    const deletes = t
      .decisions()
      .filter((one) => one.operation === 'DELETE' && one.object.kind === kind);
    const stored = await Promise.all(deletes.map(({ id }) => t.get(`${DECISIONS}/${id}`)));
    return stored.some(Boolean);
  });

const explain = async (t, name, namespace = t.ns) =>
  JSON.parse((await succeeded(t.cli(['explain', name, '-n', namespace, '-o', 'json']))).stdout);

const volumeOfClaim = async (t) => (await t.get(claimPath(t))).spec.volumeName;

/** Release a has `x`, and the claim `data` on the volume that this returns. */
async function installWithClaim(t) {
  await addVolume(t, `${t.ns}-old`);
  await t.install('a', [configMap('x'), dataClaim(t)]);
  await untilBound(t);
  return `${t.ns}-old`;
}

async function untilClaimIsLost(t) {
  await t.gone(claimPath(t));
  await untilStored(t, 'PersistentVolumeClaim');
}

async function dropClaim(t) {
  await succeeded(t.cli(['override', 'pvc/data', '-n', t.ns, '--reason=meant']));
  await succeeded(t.helm.upgrade('a', configMaps('x')));
  await untilClaimIsLost(t);
}

const own = (key) => configMap('own', {}, { key });
const GOOD_CHART = [configMap('shared'), own('good')];
/** It fails after it has pruned `shared`. */
const BROKEN_CHART = [
  own('broken'),
  { ...BROKEN, metadata: { name: 'broken', annotations: { 'helm.sh/hook': 'post-upgrade' } } },
];

/** Returns the fix's command, after following it. */
async function mendFailedRollback(cluster, t) {
  const failedRollbacks = async () =>
    (await t.json('scan')).filter(({ type }) => type === 'rollback-failed');
  expect((await t.get('own')).data.key).toBe('broken');
  const [{ fix }] = await failedRollbacks();
  await until('the metric to count it', async () =>
    /findings\{type="rollback-failed"\} [1-9]/.test((await cluster.guard.health('/metrics')).text),
  );
  await succeeded(paste(t, fix));
  expect([(await t.get('own')).data.key, await t.helm.status('a')]).toEqual(['good', 'deployed']);
  expect(await failedRollbacks()).toEqual([]);
  return fix.split('  #')[0];
}

/** Returns what Helm printed, and the command from scan that has mended the release. */
async function failRollback(cluster) {
  const t = await newStage(cluster, 3);
  await t.install('a', GOOD_CHART);
  await t.install('b', configMaps('shared'), '--take-ownership');
  const { stderr } = await succeeded(t.helm.upgrade('a', [own('broken')]));
  const [explain] = /release-guard explain [^"\n]+/.exec(stderr);
  const explained = async () => /.*A second one.*/.exec((await paste(t, explain)).stdout)?.[0];
  const output = await until("the refusal's advice", explained);
  const rollback = await t.helm.run('rollback', 'a');
  expect(rollback.output).toContain('no ConfigMap with the name "shared" found');
  return { output, fix: await mendFailedRollback(cluster, t) };
}

const ODD_CHART = `apiVersion: v1
kind: List
items:
- apiVersion: GROUP/v1
  kind: Widget
  metadata: {name: odd}
  spec:
    base: &base {a: 1, b: 2}
    merged: {a: 0, <<: *base, b: 3}
    words: [yes, No, on, OFF, y, "yes", ~, 2024-01-01, 1:30, 1e999, !custom 5, !!str 6]
    numbers: [0644, 0o17, 0x1F, 0b11, 1_000, 089, 1e3, .5, -0x10, +7]
    keys: {on: 1, 010: 2, twice: 1, twice: 2}
    quotes: ["it\\'s", 'a\\''b', c\\'d, <<]
    binary: !!binary aGk=
---
apiVersion: v1
kind: Service
metadata: {name: loose}
spec: {clusterIP: None, unknownField: 1}
`;

describeCluster('after a loss', {}, (cluster) => {
  beforeAll(() => installFluxCrd(cluster.plane));
  useGuard(cluster);

  test.concurrent.each([3, 4])(
    'Helm %i: scan, explain and recover bring back a claim with its volume, and upgrades go on',
    async (major) => {
      const t = await newStage(cluster, major);
      const chart = (step) => [
        configMap('x', {}, { step }),
        secret(`hunter2-${step}`),
        dataClaim(t, { step }),
      ];
      await addVolume(t, `${t.ns}-old`);
      await t.install('a', chart('one'));
      await untilBound(t);
      await addVolume(t, `${t.ns}-empty`);
      await succeeded(t.kubectl(['delete', 'cm/x', 'secret/login', 'pvc/data'], { user: 'bob' }));

      const findings = await t.json('scan');
      expect(findings.map(({ type, object }) => `${type} ${object.name}`)).toEqual([
        'missing x',
        'missing data',
        'missing login',
      ]);
      await untilStored(t, 'PersistentVolumeClaim');
      expect(await explain(t, 'pvc/data')).toMatchObject({
        exists: false,
        holders: [`${t.ns}/a`],
        deleted: { user: 'bob', volume: `${t.ns}-old` },
      });

      const dry = await succeeded(recover(t, '--release', 'a', '--dry-run'));
      expect(dry.stdout).toContain('3 objects would be recovered');
      expect(await t.remaining()).toEqual([]);
      expect((await t.get(`${VOLUMES}/${t.ns}-old`)).spec.claimRef.uid).toBeDefined();

      await succeeded(paste(t, findings[0].fix));
      const { output } = await succeeded(recover(t, '--release', 'a'));
      expect(output).toContain('2 objects recovered; 1 not missing');
      expect(output + dry.output).not.toContain('hunter2');
      await untilBound(t);
      expect(await t.json('scan')).toEqual([]);

      await succeeded(t.helm.upgrade('a', chart('two')));
      expect((await t.get('x')).data).toEqual({ step: 'two' });
      expect(await t.get(claimPath(t))).toMatchObject({
        metadata: { labels: { step: 'two' } },
        spec: { volumeName: `${t.ns}-old` },
      });
    },
  );

  test.concurrent.each([3, 4])(
    'Helm %i: a chart takes back a claim that it dropped',
    async (major) => {
      const t = await newStage(cluster, major);
      await installWithClaim(t);
      await dropClaim(t);
      const { deleted, fix } = await explain(t, 'pvc/data');
      expect(deleted.actor).toBe(`${t.ns}/a`);
      const { stdout } = await succeeded(paste(t, fix));
      expect(stdout).toMatch(/from revision 1 [^]*retained volume [^]*chart must list it again/);
      await untilBound(t);
      const fate = await t.track(claimPath(t));
      await succeeded(t.helm.upgrade('a', [configMap('x'), dataClaim(t, { back: 'again' })]));
      expect(await fate()).toBe('kept');
    },
  );

  test.concurrent(
    'after a rollback has made an empty claim, it leads back to the data',
    async () => {
      const t = await newStage(cluster);
      const volume = await installWithClaim(t);
      await dropClaim(t);
      await addVolume(t, `${t.ns}-empty`);
      await succeeded(t.helm.run('rollback', 'a'));
      await untilBound(t);
      expect(await volumeOfClaim(t)).toBe(`${t.ns}-empty`);

      expect((await succeeded(recover(t, '--release', 'a'))).stdout).toContain(
        `left its data on ${volume}.`,
      );
      await succeeded(t.kubectl(['delete', 'pvc/data']));
      await succeeded(recover(t, 'pvc/data', '--volume', volume));
      await untilBound(t);
      expect(await volumeOfClaim(t)).toBe(volume);
    },
  );

  test.concurrent(
    'after an uninstall it has no manifest, and its advice saves the volume',
    async () => {
      const t = await newStage(cluster, 3);
      const volume = await installWithClaim(t);
      await succeeded(t.helm.uninstall('a'));
      await untilClaimIsLost(t);
      await addVolume(t, `${t.ns}-empty`);
      const { code, stdout } = await recover(t, 'pvc/data');
      expect([code, stdout]).toEqual([
        1,
        expect.stringMatching(/NOT RECOVERED\n +no stored revision/),
      ]);
      await succeeded(paste(t, /kubectl patch pv .*/.exec(stdout)[0]));
      await t.install('a', [dataClaim(t)]);
      await untilBound(t);
      expect(await volumeOfClaim(t)).toBe(volume);
    },
  );

  test.concurrent("it has no more rights than its caller, and shows no Secret's data", async () => {
    const t = await newStage(cluster);
    await t.install('a', [secret('hunter2')]);
    await succeeded(t.kubectl(['delete', 'secret/login']));
    await succeeded(
      t.kubectl(['create', 'role', 'reader', '--verb=get,list', '--resource=secrets,configmaps']),
    );
    await succeeded(
      t.kubectl(['create', 'rolebinding', 'reader', '--role=reader', '--user=nobody']),
    );
    const asTenant = () => t.cli(['recover', 'secret/login', '-n', t.ns], { user: 'nobody' });
    const refused = await asTenant();
    expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('answered 403') });

    await succeeded(
      t.kubectl(['create', 'rolebinding', 'editor', '--clusterrole=edit', '--user=nobody']),
    );
    const { output } = await succeeded(asTenant());
    expect(output).toContain('1 object recovered');
    expect(output + refused.output).not.toMatch(/hunter2|aHVudGVyMg/);
  });

  test.concurrent('a Namespace and a CRD come back before what was in them', async () => {
    const t = await newStage(cluster);
    const namespace = `${t.ns}-inner`;
    const containers = [namespaceObject(namespace), crd(t.group)];
    const chart = [...containers, configMap('x', { namespace }), widget(t.group, 'w')];
    await t.install('a', containers);
    await t.widgetsServed();
    await succeeded(t.helm.upgrade('a', chart));
    await succeeded(t.kubectl(['delete', `ns/${namespace}`, `crd/widgets.${t.group}`]));
    await untilStored(t, 'Namespace');
    await untilStored(t, 'CustomResourceDefinition');
    expect((await explain(t, 'cm/x', namespace)).deleted.alongWith.name).toBe(namespace);
    expect((await explain(t, `widgets.${t.group}/w`)).deleted.alongWith.name).toBe(
      `widgets.${t.group}`,
    );

    const missing = (await t.json('scan')).filter(({ type }) => type === 'missing');
    expect(missing.map(({ object }) => object.kind)).toEqual([
      'CustomResourceDefinition',
      'Namespace',
    ]);
    expect((await succeeded(paste(t, `${missing[0].fix} --dry-run`))).stdout).toContain(
      '4 objects would',
    );
    expect((await succeeded(paste(t, missing[0].fix))).stdout).toContain('4 objects recovered');
    expect(await t.owner(t.widgetPath('w'))).toBe('a');
    await succeeded(t.helm.upgrade('a', chart));
  });

  test.concurrent('odd YAML comes back exactly as Helm made it', async () => {
    const t = await newStage(cluster, 3);
    await t.defineWidgets();
    const chart = t.helm.chart([]);
    writeFileSync(join(chart, 'templates', 'odd.yaml'), ODD_CHART.replace('GROUP', t.group));
    await succeeded(t.helm.run('install', 'a', chart, '--disable-openapi-validation'));
    const { spec } = await t.get(t.widgetPath('odd'));
    await succeeded(t.kubectl(['delete', `widgets.${t.group}/odd`, 'service/loose']));
    expect((await succeeded(recover(t, '--release', 'a'))).stdout).toContain('2 objects recovered');
    expect((await t.get(t.widgetPath('odd'))).spec).toEqual(spec);
  });

  test.concurrent('an object that appears at the last moment is not overwritten', async () => {
    const t = await newStage(cluster);
    await t.install('a', [configMap('x', {}, { key: 'theirs' })]);
    const { api } = connect({ kubeconfig: t.plane.kubeconfig('admin') });
    expect(await createObject(api, { path: t.path('x'), body: configMap('x') })).toBe(false);
    expect((await t.get('x')).data).toEqual({ key: 'theirs' });
  });

  test.concurrent(
    "explain and scan say how to mend Helm 3's rollback of an upgrade that succeeded",
    async () => {
      const { output, fix } = await failRollback(cluster);
      expect(output).toContain(`A second one mends that: ${fix}`);
    },
  );

  describeWith('tofu', 'helmProvider')('with OpenTofu', () => {
    test.concurrent(
      'the rollback of atomic = true works, although an object was kept',
      async () => {
        const t = await newStage(cluster, 3);
        const tofu = await new Tofu(t.plane).init('helmProvider');
        const apply = (objects) => {
          const a = { name: 'a', namespace: t.ns, chart: t.helm.chart(objects), atomic: true };
          return tofu.apply({ resource: { helm_release: { a } } });
        };
        await succeeded(apply(GOOD_CHART));
        await t.install('b', configMaps('shared'), '--take-ownership');
        const shared = await t.track('shared');
        expect((await apply(BROKEN_CHART)).code).toBe(1);
        const outcome = [(await t.get('own')).data.key, await t.helm.status('a'), await shared()];
        expect(outcome).toEqual(['good', 'deployed', 'kept']);
      },
    );
  });

  test.concurrent.each([
    ['helm-controller', false],
    ['Helm', true],
  ])('a failed record of %s is changed: %s', async (agent, isChanged) => {
    const t = await newStage(cluster);
    await t.adopt();
    const secrets = `/api/v1/namespaces/${t.ns}/secrets`;
    const options = { headers: { 'user-agent': `${agent}/v1` } };
    const revision = (status) =>
      record({ name: 'a', namespace: t.ns, version: 2, status, objects: configMaps('own') });
    await t.plane.must('POST', secrets, revision('pending-upgrade'), options);
    const failed = revision('failed');
    const stored = await t.plane.must('PUT', `${secrets}/${failed.metadata.name}`, failed, options);
    expect(stored.data.release !== failed.data.release).toBe(isChanged);
  });

  test.concurrent(
    'a Job, a hook and what a failed upgrade never made are not missing',
    async () => {
      const t = await newStage(cluster);
      const pod = { restartPolicy: 'Never', containers: [{ name: 'c', image: 'none' }] };
      const job = {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'once' },
        spec: { template: { spec: pod } },
      };
      await t.install('a', [configMap('x'), job, hook('setup', 'pre-install')]);
      await succeeded(t.kubectl(['delete', 'job/once', 'cm/setup']));
      expect((await t.helm.upgrade('a', [configMap('x'), BROKEN])).code).toBe(1);
      expect(await t.json('scan')).toEqual([]);
    },
  );

  test.concurrent.each([3, 4])('Helm %i: what it was told to keep is no finding', async (major) => {
    const t = await newStage(cluster, major);
    const pinned = (name) =>
      configMap(name, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    await t.install('a', [pinned('dropped'), pinned('uninstalled')]);
    await succeeded(t.helm.upgrade('a', [pinned('uninstalled')]));
    await succeeded(t.helm.uninstall('a'));
    expect([await t.remaining(), await t.json('scan')]).toEqual([['dropped', 'uninstalled'], []]);
  });

  test.concurrent('a Kustomization misses what was deleted, and not what it pruned', async () => {
    const t = await newStage(cluster);
    const shop = await kustomization(t, 'shop', configMaps('deleted', 'pruned'));
    await shop.reconcile(configMaps('deleted'));
    await succeeded(t.kubectl(['delete', 'cm/deleted']));
    expect(await t.json('scan')).toMatchObject([
      {
        type: 'missing',
        object: { name: 'deleted' },
        fix: `flux reconcile kustomization shop -n ${t.ns}`,
      },
    ]);
    await shop.reconcile(configMaps('deleted'));
    expect(await t.json('scan')).toEqual([]);
  });
});

describeCluster('under refusal: fail', {}, (cluster) => {
  useGuard(cluster, { refusal: 'fail' });

  test("explain still says how to mend Helm 3's rollback of an upgrade that succeeded", async () => {
    const { output, fix } = await failRollback(cluster);
    expect(output).toContain(`A second one mends that: ${fix}`);
  });
});
