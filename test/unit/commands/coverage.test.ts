/** What the commands say when the registered hooks leave out namespaces or kinds. */
import { webhookConfigurations } from '../../../src/commands/shared/webhooks';
import { policyFrom } from '../../../src/commands/shared/policy-file';
import { cli, cliJson } from '../../support/cli';
import { configMap, marks, record } from '../../support/objects';
import { ProbedCluster } from '../../support/probed-cluster';

const namespace = (name, labels = {}) => ({ kind: 'Namespace', metadata: { name, labels } });
const requiring = (key, operator, values) => ({
  namespaceSelector: { matchExpressions: [{ key, operator, values }] },
});
const naming = (apiGroups, resources, scope) => ({ rules: [{ apiGroups, resources, scope }] });

/** `fields` replace those of the hooks whose names match. */
function clusterWith(fields, { hooks = /./, policy = {} } = {}) {
  const endpoint = { url: '', caBundle: '' };
  const both = Object.values(webhookConfigurations(policyFrom(policy), 'release-guard', endpoint));
  for (const hook of both.flatMap(({ webhooks }) => webhooks)) {
    hook.clientConfig = { service: { path: hook.clientConfig.url } };
    if (hooks.test(hook.name)) Object.assign(hook, fields);
  }
  return new ProbedCluster([
    ...both,
    namespace('release-guard'),
    namespace('prod', { tier: 'gold' }),
    namespace('lab', { tier: 'tin' }),
  ]);
}

async function check(name, cluster) {
  const { json } = await cliJson('doctor', { cluster });
  return json.find((result) => result.check === name);
}

const names = (gaps) => gaps.map(({ name }) => name).sort();

describe('doctor', () => {
  test('finds nothing left out by default', async () => {
    expect(await check('coverage', clusterWith({}))).toMatchObject({
      status: 'ok',
      leftOut: { namespaces: [], resources: [] },
    });
  });

  test.each([
    [{ namespaceSelector: { matchLabels: { tier: 'gold' } } }, ['lab', 'release-guard']],
    [requiring('tier', 'In', ['gold', 'tin']), ['release-guard']],
    [requiring('tier', 'NotIn', ['gold']), ['prod']],
    [requiring('tier', 'Exists'), ['release-guard']],
    [requiring('tier', 'DoesNotExist'), ['lab', 'prod']],
    [requiring('constructor', 'DoesNotExist'), []],
  ])('%j leaves out the namespaces %j', async (fields, expected) => {
    const { leftOut } = await check('coverage', clusterWith(fields));
    expect(names(leftOut.namespaces)).toEqual(expected);
  });

  const CRDS = 'customresourcedefinitions.apiextensions.k8s.io';
  const [CLAIMS, VOLUMES] = ['persistentvolumeclaims', 'persistentvolumes'];
  test.each([
    [naming([''], ['*']), [CRDS, 'deployments.apps']],
    [
      naming(['', 'apps'], ['configmaps', 'secrets', 'deployments']),
      [CRDS, 'namespaces', CLAIMS, VOLUMES],
    ],
    [naming(['', 'apps'], ['*/*']), [CRDS]],
    [naming(['*'], ['*'], 'Namespaced'), [CRDS, 'namespaces', VOLUMES]],
    [naming(['*'], ['*'], 'Cluster'), ['configmaps', 'deployments.apps', CLAIMS, 'secrets']],
  ])('%j leaves out the resources %j', async (fields, expected) => {
    const { leftOut } = await check('coverage', clusterWith(fields));
    expect(names(leftOut.resources)).toEqual(expected);
  });

  test('names exempt namespaces, and the hooks where only some leave one out', async () => {
    const policy = { exempt: { namespaces: ['lab'], users: ['x in ["prod"])'] } };
    const hooks = /^(restore|stamp)/;
    const cluster = clusterWith(requiring('tier', 'NotIn', ['gold']), { hooks, policy });
    expect(await check('coverage', cluster)).toMatchObject({
      status: 'skipped',
      detail: 'the hooks leave out these namespaces: prod (only for restore and stamp), lab',
    });
  });

  test.each([
    [requiring('tier', 'Exists'), 'skipped', 'leave out the namespace release-guard'],
    [naming(['apps'], ['*']), 'skipped', 'leave out configmaps'],
    [requiring('tier', 'DoesNotExist'), 'failed', 'without reaching the guard'],
  ])('with %j, an unanswered dry run is %s', async (fields, status, detail) => {
    const cluster = clusterWith(fields);
    cluster.reachesGuard = false;
    expect(await check('/validate', cluster)).toMatchObject({
      status,
      detail: expect.stringContaining(detail),
    });
  });
});

describe('plan --accept-transfers', () => {
  function withTransfer(fields) {
    const cluster = clusterWith(fields);
    const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:meta.helm.sh/release-name': {} } } };
    const managedFields = [{ manager: 'release-guard', operation: 'Update', fieldsV1 }];
    cluster.add(
      record({ name: 'a', objects: [configMap('data')] }),
      configMap('data', { namespace: 'prod', ...marks('b', 'prod'), managedFields }),
    );
    return cluster;
  }
  const plan = (cluster) => cli('plan a --uninstall --accept-transfers', { cluster });

  test('passes where the hooks reach the object', async () => {
    expect(await plan(withTransfer(requiring('tier', 'In', ['gold'])))).toMatchObject({ code: 0 });
  });

  test.each([
    [requiring('tier', 'NotIn', ['gold']), 'the namespace prod'],
    [naming(['apps'], ['*']), 'configmaps'],
  ])('fails with %j, because the guard would not be asked', async (fields, what) => {
    expect(await plan(withTransfer(fields))).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`not accepted: the guard's hooks leave out ${what}`),
    });
  });
});
