/** What `scan` and `explain` say about objects that are gone, or were kept on purpose. */
import { cli, cliJson, failure, installedPolicy, storedDecision } from '../../support/cli';
import {
  application,
  kustomization,
  revision,
  superseded,
  trackedBy,
  withStatus,
} from '../../support/gitops-parties';
import { MemoryCluster } from '../../support/memory-cluster';
import {
  claim,
  configMap,
  configMaps,
  marks,
  namespaceObject,
  record,
} from '../../support/objects';
import {
  disownedFrom,
  holding,
  HOUR,
  KEPT,
  owned,
  ownedBy,
  setBy,
  unowned,
  upgrading,
  X,
} from '../../support/situations';

function clusterOf(objects) {
  const cluster = new MemoryCluster(objects);
  cluster.serve('argoproj.io/v1alpha1', 'Application', { namespaced: true });
  cluster.serve('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { namespaced: true });
  cluster.serve('batch/v1', 'Job', { namespaced: true });
  cluster.serve('v1', 'PersistentVolumeClaim', { namespaced: true });
  return cluster;
}

const run = async (line, objects) => (await cliJson(line, { cluster: clusterOf(objects) })).json;
const synced = (party, revisionInGit = 'one', entry = { status: 'OutOfSync' }) =>
  withStatus(party, {
    resources: party.status.resources.map((resource) => ({ ...resource, ...entry })),
    history: [{ revision: 'one', source: { path: 'shop' } }],
    sync: { revision: revisionInGit, comparedTo: { source: { path: 'shop' } } },
  });
const afterSync = (party, sync, ...resources) =>
  withStatus(party, {
    operationState: { phase: 'Succeeded', operation: { sync }, syncResult: { resources } },
  });
const result = (status, namespace = 'prod') => ({
  kind: 'ConfigMap',
  namespace,
  name: 'x',
  status,
});
const SHOP = synced(application('shop'));
const DATA = claim('data', { namespace: 'prod' });
const JOB = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate' } };

describe('missing', () => {
  test.each([
    ['release-guard recover configmap/x -n prod --release prod/a', [holding('a')]],
    ['argocd app sync argocd/shop --resource :ConfigMap:prod/x', [synced(application('shop'))]],
    ['flux reconcile kustomization shop -n flux', [kustomization('shop')]],
    [
      'release-guard recover --release prod/a',
      [holding('a', { objects: [namespaceObject('in'), configMap('x', { namespace: 'in' })] })],
    ],
  ])('has the one fix %s', async (fix, objects) => {
    expect(await run('scan -A', objects)).toMatchObject([{ type: 'missing', fix }]);
  });

  test.each([
    [
      'names it, before a new commit',
      afterSync(synced(application('shop'), 'two'), {}, result('Synced')),
    ],
    ['was of other objects', afterSync(SHOP, { resources: [{ name: 'y' }] })],
    ['skipped what was in sync', afterSync(SHOP, { syncOptions: ['ApplyOutOfSyncOnly=true'] })],
  ])("is a finding if an Application's last sync %s", async (_name, party) => {
    expect(await run('scan', [party])).toMatchObject([{ type: 'missing' }]);
  });

  test('a Namespace is a finding in the scan of that namespace', async () => {
    const release = holding('a', {
      objects: [namespaceObject('in'), configMap('x', { namespace: 'in' })],
    });
    expect(await run('scan -n in', [release])).toMatchObject([{ object: { name: 'in' } }]);
  });

  test("a GitOps tool's claim is not to be synced before its volume is looked for", async () => {
    const [{ fix }] = await run('scan', [kustomization('shop', { lists: [DATA] })]);
    expect(fix).toContain(
      '# first look for its volume: release-guard recover persistentvolumeclaim/data',
    );
  });

  test.each(
    Object.entries({
      'a hook': [record({ name: 'a', hooks: { 'pre-install': X } })],
      "an Application's hook": [synced(application('shop', { wants: [], hooks: X }))],
      'what Argo CD is told to skip': [synced(application('shop'), 'one', {})],
      'a generated name': [
        synced(application('shop'), 'one', { status: 'OutOfSync', name: undefined }),
      ],
      'a new destination': [afterSync(SHOP, {}, result('Synced', 'former'))],
      'a dry run of a sync': [afterSync(application('shop'), { dryRun: true }, result('Synced'))],
      'a prune, before the next refresh': [
        afterSync(synced(application('shop'), 'two', { status: 'Synced' }), {}, result('Pruned')),
      ],
      'an Application that is being deleted': [synced(application('shop', { isDeleted: true }))],
      'a Kustomization that is being deleted': [kustomization('shop', { isDeleted: true })],
      'a Kustomization for another cluster': [
        kustomization('shop', { kubeConfig: { secretRef: { name: 'far' } } }),
      ],
      'a Job': [holding('a', { objects: [JOB] })],
      'a running upgrade': [holding('a'), upgrading('a', 1, { objects: X })],
      'a failed install': [holding('a', { status: 'failed' })],
      'a failed upgrade': [record({ name: 'a' }), holding('a', { version: 2, status: 'failed' })],
      'a commit that is not synced yet': [synced(application('shop'), 'two')],
      'a running sync': [synced(application('shop', { phase: 'Running' }))],
      'another cluster': [synced(application('shop', { destination: { name: 'far' } }))],
      'a running reconciliation': [
        withStatus(kustomization('shop'), { conditions: [{ type: 'Ready', status: 'Unknown' }] }),
      ],
      'a release that was left behind': [
        superseded(1, HOUR, configMaps('x', 'y')),
        revision(2, 600, { objects: configMaps('x', 'y') }),
        trackedBy('shop', owned('a')),
        application('shop'),
      ],
    }),
  )('is no finding for %s', async (_name, objects) => {
    expect((await run('scan -A', objects)).map(({ type }) => type)).not.toContain('missing');
  });

  test.each([
    ['an upgrade', holding('a'), upgrading('a')],
    ['a prune', kustomization('shop'), kustomization('shop', { lists: [] })],
    ['a first sync', application('shop'), synced(application('shop'))],
  ])('is no finding for %s that runs during the scan', async (_name, before, after) => {
    const cluster = clusterOf([before]);
    cluster.before({ plural: 'deployments' }, () => cluster.add(after));
    expect(await cliJson('scan', { cluster })).toMatchObject({ code: 0, json: [] });
  });

  test('is no finding for a kind that could not be listed', async () => {
    const web = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' } };
    const cluster = clusterOf([holding('a', { objects: [web] })]);
    cluster.fail({ plural: 'deployments' }, 403);
    expect(await cliJson('scan', { cluster })).toMatchObject({ code: 2, json: [] });
  });
});

describe('what was kept on purpose', () => {
  test.each(
    Object.entries({
      'resource-policy': [owned('a', KEPT)],
      'the manifest': [
        owned('a'),
        holding('a', { status: 'uninstalled', objects: [configMap('x', KEPT)] }),
      ],
      'Argo CD': [
        owned('a', { annotations: { 'argocd.argoproj.io/sync-options': 'A=b, Delete=false' } }),
      ],
      Flux: [owned('a', { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } })],
      disowning: [owned('a', disownedFrom('a'))],
    }),
  )('by %s is no finding', async (_name, objects) => {
    expect(await run('scan', objects)).toEqual([]);
  });

  test.each([
    ['[{ namespaces: [prod], action: keep }]', /^kubectl get .*the policy keeps it/],
    ['[{ users: [ci], action: keep }]', /^kubectl get/],
    ['[{ users: [ci], action: allow }, { action: keep }]', /^kubectl get/],
    ['[{ namespaces: [prod], action: allow }, { users: [ci], action: keep }]', /^kubectl delete/],
    ['keep', /^kubectl delete/],
  ])('with protect: %s, the fix for a ConfigMap is %s', async (protect, fix) => {
    const policy = installedPolicy(`protect: ${protect}`);
    expect(await run('scan', [owned('a'), policy])).toMatchObject([
      { fix: expect.stringMatching(fix) },
    ]);
  });

  test.each([
    ['a claim', ownedBy('a', DATA), /^kubectl get .*the policy keeps it/],
    [
      'a transferred object',
      unowned(setBy('release-guard', marks('b', 'prod'))),
      /^helm upgrade b CHART --install -n prod/,
    ],
  ])('%s is not to be deleted', async (_name, object, fix) => {
    expect(await run('scan', [object])).toMatchObject([{ fix: expect.stringMatching(fix) }]);
  });

  test.each([
    ['scan -A', 'prod', KEPT, /^kubectl get .*would go with it: ConfigMap prod\/x/],
    ['scan -A', 'prod', {}, /^kubectl delete .*its contents go with it/],
    ['scan', 'unseen', {}, /^release-guard scan -A/],
  ])(
    '%s minds the contents of the leftover Namespace %s: %j',
    async (line, name, metadata, fix) => {
      const objects = [ownedBy('a', namespaceObject(name)), unowned(metadata)];
      expect(await run(line, objects)).toMatchObject([{ fix: expect.stringMatching(fix) }]);
    },
  );
});

test.each([
  ['a failed upgrade', ['deployed', 'superseded', 'failed']],
  ['an upgrade that went live', ['superseded', 'superseded', 'failed']],
])('a failed rollback from %s is mended by the revision before that', async (_name, statuses) => {
  const descriptions = ['Install complete', 'Upgrade', 'Rollback "a" failed: no ConfigMap'];
  const records = statuses.map((status, index) =>
    record({ name: 'a', version: index + 1, status, description: descriptions[index] }),
  );
  expect(await run('scan', records)).toMatchObject([
    { type: 'rollback-failed', fix: expect.stringMatching(/^helm rollback a 1 -n prod +#/) },
  ]);
});

describe('explain on a deleted object', () => {
  const deleted = (fields) => storedDecision('rg-1', { verdict: 'warn', actor: null, ...fields });
  const PROD = { group: '', kind: 'Namespace', namespace: '', name: 'prod' };

  test('says who deleted it, when, and who holds it', async () => {
    const { stdout } = await cli('explain cm/x', { cluster: clusterOf([holding('a'), deleted()]) });
    expect(stdout).toMatch(
      /Deleted by: +alice\nDeleted at: +2026-03-01T11:00:00Z\nHeld by: +prod\/a/,
    );
  });

  test.each([
    ['nothing', [holding('a')]],
    ['only a refusal', [storedDecision('rg-1')]],
    ['a delete from before the last upgrade', [revision(1, 60), deleted()]],
  ])('says so if the trail has %s', async (_name, objects) => {
    const { stdout } = await cli('explain cm/x', { cluster: clusterOf(objects) });
    expect(stdout).toContain('the audit trail has no record of its delete');
  });

  test.each([
    [
      [superseded(1, HOUR), revision(2, 60, { objects: [] })],
      'release-guard recover configmap/x -n prod --release prod/a',
    ],
    [[revision(2, 60, { objects: [] })], null],
  ])(
    'offers to recover what a release dropped, while a revision lists it (%#)',
    async (records, fix) => {
      const objects = [...records, deleted({ actor: 'prod/a' })];
      expect(await run('explain cm/x', objects)).toMatchObject({ holders: [], fix });
    },
  );

  test('finds it among the contents of a Namespace, and no other name', async () => {
    const objects = [deleted({ object: PROD, contents: ['ConfigMap prod/x'] })];
    expect((await run('explain cm/x', objects)).deleted).toMatchObject({
      alongWith: PROD,
      isCertain: true,
    });
    expect(await cli('explain cm/y', { cluster: clusterOf(objects) })).toMatchObject(
      failure('there is no ConfigMap prod/y'),
    );
  });
});
