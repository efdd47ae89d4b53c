import { ApiError } from '../../../src/kube/api';
import { chooseVolume } from '../../../src/commands/recover/volumes';
import { parseBodies } from '../../../src/commands/shared/helm/manifest-bodies';
import { splitDocuments } from '../../../src/sources/helm/format/manifest';
import odd from '../../fixtures/odd-manifests.json';
import { cli, failure, storedDecision } from '../../support/cli';
import { kustomization } from '../../support/gitops-parties';
import { MemoryCluster } from '../../support/memory-cluster';
import {
  claim,
  configMap,
  crd,
  marks,
  namespaceObject,
  record,
  widget,
} from '../../support/objects';
import { dropping, holding, owned, X } from '../../support/situations';

const PROD = namespaceObject('prod');

test('it makes the object from the live revision, with its marks', async () => {
  const failed = { version: 2, status: 'failed', objects: [configMap('x', {}, { key: 'broken' })] };
  const cluster = new MemoryCluster([PROD, holding('a'), holding('a', failed)]);
  expect(await cli('recover cm/x', { cluster })).toMatchObject({ code: 0 });
  expect(cluster.find('configmaps', 'x')).toMatchObject({
    metadata: marks('a', 'prod'),
    data: { key: 'value' },
  });
});

test.each([
  [
    'recover cm/x',
    [holding('a'), owned('b')],
    { code: 0, stdout: expect.stringContaining('exists') },
  ],
  [
    'recover cm/x',
    [kustomization('shop')],
    { code: 1, stdout: expect.stringContaining('flux reconcile') },
  ],
  [
    'recover cm/x',
    [storedDecision('rg-1', { verdict: 'warn' })],
    { code: 1, stdout: expect.stringContaining('no chart made it') },
  ],
  ['recover cm/x --volume one', [holding('a')], failure('--volume is for')],
  ['recover', [], failure('name the objects')],
  ['recover cm/x cm/typo', [holding('a')], failure('no stored revision lists ConfigMap prod/typo')],
  ['recover cm/x', [holding('a'), holding('b')], failure('choose with --release')],
  ['recover --release a', dropping('a'), failure('is pending-upgrade')],
  ['recover --release b', [holding('a')], failure('there is no release prod/b')],
])('%s writes nothing (%#)', async (line, objects, result) => {
  const cluster = new MemoryCluster(objects);
  cluster.serve('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { namespaced: true });
  expect(await cli(line, { cluster })).toMatchObject(result);
  expect(cluster.writes).toEqual([]);
});

test.each([
  ['its namespace prod is gone', 'cm/x', X],
  ['Namespace prod: would be recovered', 'cm/x', [namespaceObject('prod'), ...X]],
  ['install its CRD first', '--release a', [widget('example.com', 'w')]],
  [
    '3 objects would be recovered',
    'widgets/w',
    [namespaceObject('prod'), crd('example.com'), widget('example.com', 'w')],
  ],
  [
    'it would run again',
    '--release a',
    [{ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'j' } }],
  ],
])('a dry run says "%s"', async (text, args, objects) => {
  const cluster = new MemoryCluster([record({ name: 'a', objects })]);
  expect((await cli(`recover ${args} --dry-run`, { cluster })).stdout).toContain(text);
  expect(cluster.writes.filter(({ query }) => query.dryRun !== 'All')).toEqual([]);
});

test("an error that quotes a Secret's data is not shown, and the rest goes on", async () => {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 's' },
    stringData: { a: 'hunter2' },
  };
  const cluster = new MemoryCluster([
    PROD,
    record({ name: 'a', objects: [secret, configMap('x')] }),
  ]);
  cluster.before({ method: 'PATCH', plural: 'secrets' }, () =>
    Promise.reject(new ApiError(422, 'bad: hunter2')),
  );
  const { code, stdout, stderr } = await cli('recover --release a', { cluster });
  expect([code, stdout]).toEqual([1, expect.stringContaining('1 object recovered, 1 not')]);
  expect(stdout + stderr).not.toContain('hunter2');
});

describe("a claim's volume", () => {
  const volume = (name, claim = 'data', persistentVolumeReclaimPolicy = 'Retain') => ({
    metadata: { name },
    spec: {
      claimRef: claim ? { namespace: 'prod', name: claim, uid: 'old' } : undefined,
      persistentVolumeReclaimPolicy,
    },
  });
  const choose = (volumes, hints) =>
    chooseVolume(volumes, { namespace: 'prod', name: 'data' }, hints)?.metadata.name;

  test.each([
    [[volume('one'), volume('two', 'other')], {}, 'one'],
    [[volume('one'), volume('two')], { recorded: 'two' }, 'two'],
    [[volume('one'), volume('two')], { recorded: 'two', chosen: 'one' }, 'one'],
    [[volume('one', 'other'), volume('free', '')], {}, undefined],
  ])('is found (%#)', (volumes, hints, name) => {
    expect(choose(volumes, hints)).toBe(name);
  });

  test.each([
    [[volume('one'), volume('two')], {}, 'pass --volume with one of one, two'],
    [[volume('older')], { recorded: 'gone' }, 'pass --volume'],
    [[volume('one', '')], { recorded: 'one' }, 'pass --volume'],
    [[volume('one', 'other')], { recorded: 'one' }, 'belongs to the claim prod/other'],
    [[volume('one', 'other')], { chosen: 'one' }, 'belongs to the claim prod/other'],
    [[volume('one', 'data', 'Delete')], {}, 'is not retained'],
  ])('is not guessed or taken (%#)', (volumes, hints, message) => {
    expect(() => choose(volumes, hints)).toThrow(message);
  });

  test('need not be retained if it waits for the claim', () => {
    const waiting = volume('one', 'data', 'Delete');
    delete waiting.spec.claimRef.uid;
    expect(choose([waiting], {})).toBe('one');
  });

  const DATA = claim('data', { namespace: 'prod' });
  const RELEASE = record({ name: 'a', objects: [DATA] });
  const stored = (name) => ({ apiVersion: 'v1', kind: 'PersistentVolume', ...volume(name) });
  function clusterOf(objects) {
    const cluster = new MemoryCluster([PROD, ...objects]);
    cluster.serve('v1', 'PersistentVolumeClaim', { namespaced: true });
    cluster.serve('v1', 'PersistentVolume', { namespaced: false });
    cluster.serve('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { namespaced: true });
    return cluster;
  }

  test.each([
    ['It gets its retained volume one', 0, [RELEASE, stored('one')]],
    ['its DATA IS NOT BACK', 0, [RELEASE]],
    ['An earlier claim of this name left its data on one', 0, [RELEASE, DATA, stored('one')]],
    [
      'BEFORE the claim is made again: kubectl patch pv one',
      1,
      [kustomization('shop', { lists: [DATA] }), stored('one')],
    ],
  ])('recover says "%s"', async (remark, code, objects) => {
    expect(
      await cli('recover persistentvolumeclaim/data', { cluster: clusterOf(objects) }),
    ).toMatchObject({
      code,
      stdout: expect.stringContaining(remark),
    });
  });

  test('that comes back from the same manifest is not said to have its data, or to be gone', async () => {
    const objects = [stored('one'), claim('data', {}, { volumeName: 'one' })];
    const { stdout } = await cli('recover --release a', {
      cluster: clusterOf([record({ name: 'a', objects })]),
    });
    expect(stdout).toMatch(/only if the storage[^]*volume one, which is recovered with it/);
  });

  test('is not left to chance by a user who may not list volumes', async () => {
    const cluster = clusterOf([RELEASE]);
    cluster.fail({ plural: 'persistentvolumes' }, 403);
    expect(await cli('recover --release a', { cluster })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('you may not list PersistentVolumes'),
    });
    expect(cluster.writes).toEqual([]);
  });
});

test.each(Object.entries(odd.cases))(
  'the odd manifest %s is read whole',
  (_name, { manifest, objects }) => {
    const bodies = [...splitDocuments(manifest)].flatMap(parseBodies);
    expect(bodies.map(({ metadata }) => metadata.name)).toEqual(objects.map(({ name }) => name));
  },
);

test('an integer that would be rounded is refused', () => {
  expect(() => parseBodies('spec: {seed: 9007199254740993}')).toThrow('too large to copy exactly');
});
