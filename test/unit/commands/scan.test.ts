import { cli, cliJson, failure, installedPolicy, scratchFile } from '../../support/cli';
import { ago } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap, inConfigMap, marks, record, widget } from '../../support/objects';
import {
  ARGO_MARKS,
  disownedFrom,
  dropping,
  holding,
  HOUR,
  owned,
  ownerReference,
  STALE,
  timeAgo,
  timeAhead,
  unguardedUntil,
  unowned,
  unreadable,
  X,
} from '../../support/situations';

const scan = (objects, line = 'scan') => cliJson(line, { cluster: new MemoryCluster(objects) });
const typesIn = ({ json }) => json.map(({ type }) => type);

const rollback = (version, status) =>
  record({ name: 'a', version, status, description: 'Rollback to 1', createdAt: ago(60) });

test.each(
  Object.entries({
    'two releases hold one object': {
      objects: [holding('a'), holding('b'), owned('b')],
      finding: { type: 'contested', object: { name: 'x' }, releases: ['prod/a', 'prod/b'] },
      fix: 'helm upgrade a CHART -n prod',
    },
    'a held object is marked for another release': {
      objects: [holding('a'), owned('b')],
      finding: { type: 'drift', releases: ['prod/a', 'prod/b'] },
      fix: 'meta.helm.sh/release-name=a',
    },
    'a held object has no marks': {
      objects: [holding('a'), unowned()],
      finding: { type: 'drift', releases: ['prod/a'] },
      fix: 'app.kubernetes.io/managed-by=Helm',
    },
    "Argo CD's object still has Helm's marks": {
      objects: [owned('a', ARGO_MARKS)],
      finding: { type: 'drift', object: { name: 'x' } },
      fix: 'meta.helm.sh/release-name-',
    },
    'nobody holds a marked object': {
      objects: [owned('a')],
      finding: { type: 'leftover', releases: ['prod/a'] },
      fix: 'kubectl delete configmap/x -n prod',
    },
    'an override is in force': {
      objects: [holding('a'), owned('a', unguardedUntil(timeAhead(HOUR), 'a move'))],
      finding: { type: 'override', message: expect.stringContaining('a move') },
      fix: 'release-guard.io/unguarded-until-',
    },
    'an upgrade never ended': {
      objects: dropping('a', STALE),
      finding: { type: 'stuck', object: null, releases: ['prod/a'] },
      fix: 'helm rollback a 1 -n prod',
    },
    'a release keeps rolling back': {
      objects: [rollback(2, 'superseded'), rollback(3, 'superseded'), rollback(4, 'deployed')],
      finding: { type: 'rollback-loop', releases: ['prod/a'] },
      fix: 'helm history a -n prod',
    },
    'a record is damaged, so that its objects are no leftovers': {
      objects: [unreadable(holding('a')), owned('a')],
      finding: { type: 'unreadable', object: { name: 'sh.helm.release.v1.a.v1' } },
      fix: 'kubectl delete secret/sh.helm.release.v1.a.v1',
    },
    'a release lists a kind that is gone': {
      objects: [record({ name: 'a', objects: [widget('example.com', 'w')] })],
      finding: { type: 'unserved-kind', releases: ['prod/a'] },
      fix: 'helm mapkubeapis a',
    },
    'a release is stored in two namespaces': {
      objects: [
        holding('a', { createdAt: ago(60) }),
        holding('a', { storedIn: 'flux', createdAt: ago(HOUR) }),
        owned('a'),
      ],
      finding: { type: 'twins', releases: ['prod/a'] },
      fix: 'helm uninstall a --no-hooks -n flux',
    },
    'a release is stored by two drivers': {
      objects: [
        holding('a', { createdAt: ago(60) }),
        inConfigMap(holding('a', { createdAt: ago(HOUR) })),
        owned('a'),
      ],
      finding: { type: 'twins', releases: ['prod/a'] },
      fix: 'HELM_DRIVER=configmap helm uninstall a',
    },
  }),
)('it finds that %s', async (_name, { objects, finding, fix }) => {
  expect(await scan(objects)).toMatchObject({
    code: 1,
    json: [{ ...finding, fix: expect.stringContaining(fix) }],
  });
});

test.each(
  Object.entries({
    'a healthy release': [holding('a'), owned('a')],
    'an object that is being pruned': [...dropping('a'), owned('a')],
    'a terminating object': [owned('a', { deletionTimestamp: timeAgo(1) })],
    'a disowned object': [holding('a'), unowned(disownedFrom('a'))],
    "a hook's object": [record({ name: 'a', hooks: { 'pre-install': X } }), owned('a')],
    'an expired override': [holding('a'), owned('a', unguardedUntil(timeAgo(1)))],
    "a controller's copy of the marks": [
      owned('a', { ownerReferences: [ownerReference('web', { controller: true })] }),
    ],
  }),
)('it finds nothing in %s', async (_name, objects) => {
  expect(await scan(objects)).toMatchObject({ code: 0, json: [] });
});

test('it keeps to one namespace unless -A is given', async () => {
  const objects = [owned('a'), configMap('y', { namespace: 'dev', ...marks('b', 'dev') })];
  const namesIn = async (line) => (await scan(objects, line)).json.map(({ object }) => object.name);
  expect(await namesIn('scan')).toEqual(['x']);
  expect(await namesIn('scan -n dev')).toEqual(['y']);
  expect(await namesIn('scan -A')).toEqual(['y', 'x']);
});

test('it uses the installed policy, or the one that is given', async () => {
  const objects = [...dropping('a', 120), installedPolicy('staleAfter: 1m')];
  const patient = scratchFile('policy.yaml', 'staleAfter: 1h');
  expect(typesIn(await scan(objects))).toEqual(['stuck']);
  expect(typesIn(await scan(objects, `scan --policy ${patient}`))).toEqual([]);
});

test('it writes nothing, and lists whole objects only among the records and volumes', async () => {
  const cluster = new MemoryCluster([owned('a')]);
  const { stdout } = await cli('scan', { cluster });
  const wholeLists = cluster.sent({ method: 'LIST', metadataOnly: undefined });
  expect(stdout).toMatch(/^leftover +ConfigMap prod\/x .*\n +fix: kubectl delete /);
  expect(cluster.writes).toEqual([]);
  const others = wholeLists.filter(({ query }) => !query.labelSelector?.includes('owner'));
  expect(others.map(({ plural }) => plural)).toEqual(['persistentvolumes']);
});

describe('a scan with gaps prints its findings, and fails', () => {
  test.each([
    ['permission to list Deployment.apps', 403],
    ['Deployment.apps could not be listed', 500],
  ])('%s', async (gap, status) => {
    const cluster = new MemoryCluster([owned('a')]);
    cluster.fail({ plural: 'deployments' }, status);
    const result = await cliJson('scan', { cluster });
    expect(result).toMatchObject({ ...failure(gap), json: [{ type: 'leftover' }] });
  });

  test('an API that is down does not make its kinds unserved', async () => {
    const cluster = new MemoryCluster([record({ name: 'a', objects: [widget('acme.io', 'w')] })]);
    cluster.serve('acme.io/v1', 'Widget', { namespaced: true });
    cluster.downVersions = ['acme.io/v1'];
    const result = await cliJson('scan', { cluster });
    expect(result).toMatchObject({ ...failure('acme.io/v1 is not answering'), json: [] });
  });
});

test('a tenant can scan its own namespace, and hears what it cannot see', async () => {
  const cluster = new MemoryCluster([holding('a'), owned('b')]);
  cluster.fail({ namespace: undefined }, 403, Infinity);
  cluster.fail({ namespace: 'release-guard' }, 403, Infinity);
  const result = await cliJson('scan', { cluster });
  expect(result).toMatchObject({ code: 1, json: [{ type: 'drift' }] });
  expect(result.stderr).toContain('releases stored elsewhere are not seen');
  expect(result.stderr).toContain('the defaults are assumed');
  expect(await cli('scan -A', { cluster })).toMatchObject({ code: 2, stdout: '' });
});
