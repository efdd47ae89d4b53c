import { ownerOf } from '../../../src/sources/helm/marks';
import { cli, failure, installedPolicy, registration } from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap, crd, record } from '../../support/objects';
import {
  ARGO_MARKS,
  holding,
  owned,
  ownedBy,
  ownerReference,
  surrender,
  unowned,
  withMetadata,
  X,
} from '../../support/situations';

const MOVE_X = 'transfer cm/x --from a --to b';
const PATCH_X = { method: 'PATCH', name: 'x' };

const document = (source, name) =>
  `---\n# Source: ${source}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;

/** Release a has x from its own chart, and y from the subchart db. */
function clusterWith(...more) {
  const manifest =
    document('app/templates/x.yaml', 'x') + document('app/charts/db/templates/y.yaml', 'y');
  return new MemoryCluster([
    registration(),
    record({ name: 'a', manifest }),
    owned('a', { labels: { tier: 'web' } }),
    ownedBy('a', configMap('y', { namespace: 'prod' })),
    ...more,
  ]);
}

const metadataOf = (cluster, name) => cluster.find('configmaps', name).metadata;
const owners = (cluster) => ['x', 'y'].map((name) => ownerOf(metadataOf(cluster, name)));

test.each([
  ['cm/x configmap/x', ['prod/b', 'prod/a'], 'helm upgrade a CHART -n prod'],
  ['-l tier=web', ['prod/b', 'prod/a'], 'helm upgrade a CHART -n prod'],
  ['--kind cm,secret -l tier=web', ['prod/b', 'prod/a'], 'helm upgrade a CHART -n prod'],
  ['--subchart db', ['prod/a', 'prod/b'], 'helm upgrade a CHART -n prod'],
  ['--all', ['prod/b', 'prod/b'], 'helm uninstall a --no-hooks -n prod'],
])('%s moves what it names, and the old release lets go first', async (choice, expected, step) => {
  const cluster = clusterWith();
  const { code, stdout, stderr } = await cli(`transfer ${choice} --from a --to b`, { cluster });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(owners(cluster)).toEqual(expected);
  expect(stdout).toMatch(new RegExp(`${step}.*\n +helm upgrade b CHART --install -n prod`));
});

test('it takes one write, and a second run takes none', async () => {
  const cluster = clusterWith();
  await cli(MOVE_X, { cluster });
  expect(await cli(MOVE_X, { cluster })).toMatchObject({ code: 0 });
  expect(cluster.writes).toMatchObject([PATCH_X]);
});

test("--disown takes off Helm's marks, and notes whose the object was", async () => {
  const cluster = clusterWith();
  expect(await cli('transfer cm/x --from a --disown', { cluster })).toMatchObject({ code: 0 });
  const { labels, annotations } = metadataOf(cluster, 'x');
  expect(labels).toEqual({ tier: 'web' });
  expect(annotations).toEqual({ 'release-guard.io/disowned-from': 'prod/a' });
});

test.each([
  ['a dry run', owned('a'), ' --dry-run', 0, 'to be marked'],
  ["a third release's object", owned('c'), '', 1, 'REFUSED: it belongs to release prod/c'],
  ['an object with no owner', unowned(), '', 1, 'REFUSED: it has no owner'],
])('with %s, no object is changed', async (_name, object, flag, code, text) => {
  const cluster = clusterWith(object);
  const result = await cli(`transfer --all --from a --to b${flag}`, { cluster });
  expect(result).toMatchObject({ code, stdout: expect.stringContaining(text) });
  expect(cluster.writes).toEqual([]);
});

test('--reason puts an override into the write, and takes it off again', async () => {
  const cluster = clusterWith();
  await cli(`${MOVE_X} --reason split`, { cluster });
  expect(cluster.writes[0].body.metadata.annotations).toMatchObject({
    'release-guard.io/unguarded-until': '2026-03-01T12:02:00Z',
    'release-guard.io/reason': expect.stringContaining('split'),
  });
  expect(metadataOf(cluster, 'x').annotations).toEqual({
    ...owned('b').metadata.annotations,
    'release-guard.io/transferred': 'from prod/a to prod/b',
  });
});

test.each([
  ['b', []],
  ['c', ['u']],
])("of %s's surrender, a move to b leaves %j", async (release, left) => {
  const cluster = clusterWith(surrender(release));
  await cli(MOVE_X, { cluster });
  expect(Object.keys(cluster.find('configmaps', 'release-guard-surrenders').data)).toEqual(left);
});

test.each([
  ['only touches it is outwaited', owned('a'), 0, 'prod/b'],
  ['takes it is not overwritten', owned('c'), 2, 'prod/c'],
])('a writer that comes between and %s', async (_name, written, code, owner) => {
  const cluster = clusterWith();
  cluster.before(PATCH_X, () => cluster.add(written));
  expect(await cli(MOVE_X, { cluster })).toMatchObject({ code });
  expect(ownerOf(metadataOf(cluster, 'x'))).toBe(owner);
});

test('it notices when a webhook puts the marks back', async () => {
  const cluster = clusterWith();
  cluster.before(PATCH_X, ({ body }) => delete body.metadata.annotations);
  expect(await cli(MOVE_X, { cluster })).toMatchObject(failure('did not change'));
});

test('a refusal under a policy that denies transfers points to --reason', async () => {
  const cluster = clusterWith(installedPolicy('transfers: deny'));
  cluster.fail(PATCH_X, 403);
  expect(await cli(MOVE_X, { cluster })).toMatchObject(failure('without --reason'));
});

test('it warns where the guard does not enforce', async () => {
  const cluster = clusterWith(installedPolicy('namespaceModes: { prod: audit }'));
  const { stderr } = await cli(MOVE_X, { cluster });
  expect(stderr).toContain('WARNING: release-guard does not enforce in namespace prod');
});

test.each([
  ['cm/x --from a --to prod/a', 'the same release'],
  ['--subchart cache --from a --to b', 'no subchart "cache" with objects; it has db'],
  ['-l tier=none --from a --to b', 'no object of release prod/a matches'],
  ['--kind secret --from a --to b', 'no object of release prod/a matches'],
  ['--kind configmapp --from a --to b', 'Did you mean "ConfigMap"?'],
  ['cm/x --to b', 'pass --from RELEASE, or --adopt'],
  ['cm/x --adopt --from a --to b', 'cannot be used with'],
  ['--kind crd --adopt --to b', 'pass both --kind and --selector'],
  ['--all --from c --to b', 'there is no release prod/c'],
])('transfer %s fails', async (flags, message) => {
  const cluster = clusterWith();
  expect(await cli(`transfer ${flags}`, { cluster })).toMatchObject(failure(message));
  expect(cluster.writes).toEqual([]);
});

describe('to a release in another namespace', () => {
  const DEFINITION = crd('example.com');
  const ELSEWHERE = configMap('x', { namespace: 'prod' });

  test('a namespaced object stops the whole transfer', async () => {
    const cluster = clusterWith(ownedBy('a', DEFINITION));
    const result = await cli('transfer crd/widgets.example.com cm/x --from a --to dev/b', {
      cluster,
    });
    expect(result).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('--across-namespaces'),
    });
    expect(cluster.writes).toEqual([]);
  });

  test.each([
    ['a cluster-scoped object', [ownedBy('a', DEFINITION)], 'crd/widgets.example.com'],
    ['an object that the user vouches for', [], 'cm/x --across-namespaces'],
    [
      'an object that the new release lists',
      [record({ name: 'b', namespace: 'dev', objects: [ELSEWHERE] })],
      'cm/x',
    ],
    [
      'an object that the old chart put elsewhere',
      [ownedBy('a', configMap('z', { namespace: 'data' }))],
      'cm/z -n data',
    ],
  ])('%s moves', async (_name, objects, choice) => {
    const cluster = clusterWith(...objects);
    expect(await cli(`transfer ${choice} --from prod/a --to dev/b`, { cluster })).toMatchObject({
      code: 0,
    });
    expect(cluster.writes).toHaveLength(1);
  });
});

describe('--adopt', () => {
  const ADOPT_X = 'transfer cm/x --adopt --to b';

  test.each([
    ['nobody claims', []],
    ['only the new release lists', [holding('b')]],
  ])('marks an object that %s', async (_name, records) => {
    const cluster = new MemoryCluster([unowned(), ...records]);
    expect(await cli(ADOPT_X, { cluster })).toMatchObject({ code: 0, stderr: '' });
    expect(metadataOf(cluster, 'x')).toMatchObject(owned('b').metadata);
  });

  test('chooses by kind and labels', async () => {
    const labelled = withMetadata(crd('example.com'), { labels: { app: 'db' } });
    const cluster = new MemoryCluster([labelled, crd('example.org')]);
    const { stdout } = await cli('transfer --adopt --kind crd -l app=db --to b', { cluster });
    expect(cluster.writes).toMatchObject([{ name: 'widgets.example.com' }]);
    expect(stdout).toContain('with the CRDs in templates/');
  });

  test.each([
    ['belongs to release prod/a', [owned('a')]],
    ['contested by release prod/a', [unowned(), holding('a')]],
    [
      'contested by release prod/c',
      [unowned(), record({ name: 'c', hooks: { 'pre-install': X } })],
    ],
    ['contested by Argo CD Application shop', [unowned(ARGO_MARKS)]],
    [
      'a controller owns it',
      [unowned({ ownerReferences: [ownerReference('d', { controller: true })] })],
    ],
    ["half of a release's marks", [unowned({ annotations: { 'meta.helm.sh/release-name': 'a' } })]],
  ])('refuses with "%s"', async (why, objects) => {
    const cluster = new MemoryCluster(objects);
    expect(await cli(ADOPT_X, { cluster })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(why),
    });
    expect(cluster.writes).toEqual([]);
  });

  test('does not take what another party marks meanwhile', async () => {
    const cluster = new MemoryCluster([unowned()]);
    cluster.before(PATCH_X, () => cluster.add(unowned(ARGO_MARKS)));
    expect(await cli(ADOPT_X, { cluster })).toMatchObject(failure('changed meanwhile'));
    expect(ownerOf(metadataOf(cluster, 'x'))).toBeUndefined();
  });
});
