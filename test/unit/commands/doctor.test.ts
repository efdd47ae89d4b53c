import { ApiError } from '../../../src/kube/api';
import { webhookConfigurations } from '../../../src/commands/shared/webhooks';
import { withLiveHooks } from '../../../src/kube/live-hooks';
import { policyFrom } from '../../../src/commands/shared/policy-file';
import { DAY } from '../../../src/util/time';
import { makeAuthority, makeCertificate } from '../../../src/server/tls/certificates';
import { cli, cliJson } from '../../support/cli';
import { NOW } from '../../support/judge';
import { ProbedCluster } from '../../support/probed-cluster';

const namespace = 'release-guard';
const pem = {};

beforeAll(async () => {
  const authority = await makeAuthority(NOW - 100 * DAY, 365 * DAY);
  const issue = async (host, age) =>
    (await makeCertificate(authority, [host], NOW - age, 90 * DAY)).cert;
  pem.ca = authority.cert;
  pem.serving = await issue('release-guard.release-guard.svc', 0);
  pem.overdue = await issue('release-guard.release-guard.svc', 85 * DAY);
  pem.misnamed = await issue('other.svc', 0);
});

function configurations(caBundle, { isOutside = false } = {}) {
  const endpoint = { url: 'https://127.0.0.1:8443', caBundle };
  const both = Object.values(webhookConfigurations(policyFrom({}), namespace, endpoint));
  if (isOutside) return both;
  for (const configuration of both) {
    for (const hook of configuration.webhooks) {
      const service = {
        name: 'release-guard',
        namespace,
        path: new URL(hook.clientConfig.url).pathname,
      };
      hook.clientConfig = { service, caBundle: hook.clientConfig.caBundle };
      hook.failurePolicy = 'Ignore';
    }
    configuration.metadata.annotations['release-guard.io/fails-closed'] = 'owned.release-guard.io';
    configuration.webhooks = withLiveHooks(configuration, 'secret', true);
  }
  return both;
}

const tlsSecret = (cert, name = 'release-guard-tls') => ({
  kind: 'Secret',
  metadata: { name, namespace },
  data: { 'tls.crt': Buffer.from(cert).toString('base64') },
});

const deployment = ({ readyReplicas = 2, volumes } = {}) => ({
  kind: 'Deployment',
  metadata: { name: 'release-guard', namespace },
  spec: { replicas: 2, template: { spec: { serviceAccountName: 'guard', volumes } } },
  status: { readyReplicas },
});

const flowSchema = (level) => ({
  kind: 'FlowSchema',
  metadata: { name: 'release-guard' },
  spec: { priorityLevelConfiguration: { name: level } },
});

function installed() {
  const cluster = new ProbedCluster([
    ...configurations(pem.ca),
    tlsSecret(pem.serving),
    deployment(),
    flowSchema('workload-high'),
    { kind: 'PriorityLevelConfiguration', metadata: { name: 'workload-high' } },
  ]);
  for (const kind of ['FlowSchema', 'PriorityLevelConfiguration']) {
    cluster.serve('flowcontrol.apiserver.k8s.io/v1', kind, { namespaced: false });
  }
  return cluster;
}

const checksThat = (wanted, results) =>
  results.filter(({ status }) => status === wanted).map(({ check }) => check);

test('a sound installation passes every check, and is not changed', async () => {
  const cluster = installed();
  const { code, json } = await cliJson('doctor', { cluster });
  expect(code).toBe(0);
  expect(checksThat('ok', json)).toEqual(json.map(({ check }) => check));
  expect(checksThat('ok', json)).toEqual(expect.arrayContaining(['certificates', '/stamp']));
  expect(cluster.writes).toEqual([]);
});

const mounted = [{ name: 'tls', secret: { secretName: 'mine' } }];
const withoutHooks = ([validating]) => ({ ...validating, webhooks: [] });

test.each([
  ['CRD is missing', 'registration', (cluster) => cluster.stopServing('GuardDecision')],
  [
    'these hooks are missing',
    'registration',
    (cluster) => cluster.add(withoutHooks(configurations(pem.ca))),
  ],
  ['no valid CA', 'certificates', (cluster) => cluster.add(...configurations(''))],
  ['does not trust', 'certificates', (cluster) => cluster.add(...configurations(pem.misnamed))],
  ['runs out at', 'certificates', (cluster) => cluster.add(tlsSecret(pem.overdue))],
  ['is not for', 'certificates', (cluster) => cluster.add(tlsSecret(pem.misnamed))],
  ['mine holds no', 'certificates', (cluster) => cluster.add(deployment({ volumes: mounted }))],
  ['could not check', 'certificates', (cluster) => cluster.fail({ plural: 'secrets' }, 403)],
  ['guard cannot watch secrets', 'permissions', (cluster) => cluster.denied.push('watch secrets')],
  ['check: scripted 500', 'certificates', (cluster) => cluster.fail({ plural: 'secrets' }, 500)],
  [
    'could not check',
    'certificates',
    (cluster) =>
      cluster.add(tlsSecret('-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n')),
  ],
  [
    'the guard cannot a: no; it cannot b: no',
    'barrier',
    (cluster) => cluster.failedWrites.push('cannot a: no', 'cannot b: no'),
  ],
  ['no priority level webhoks', 'priority', (cluster) => cluster.add(flowSchema('webhoks'))],
  ['1 of 2 replicas', 'readiness', (cluster) => cluster.add(deployment({ readyReplicas: 1 }))],
])('"%s" fails the check of %s, and no other', async (detail, check, damage) => {
  const cluster = installed();
  damage(cluster);
  const { code, json } = await cliJson('doctor', { cluster });
  expect(code).toBe(1);
  expect(json.filter(({ status }) => status === 'failed')).toEqual([
    { check, status: 'failed', detail: expect.stringContaining(detail), fix: expect.any(String) },
  ]);
});

test('dry runs that pass the guard by fail each route', async () => {
  const cluster = installed();
  cluster.reachesGuard = false;
  const { json } = await cliJson('doctor', { cluster });
  expect(checksThat('failed', json)).toEqual(['/validate', '/mutate', '/stamp']);
});

describe('under a policy that refuses what lacks a label', () => {
  function refusing(plurals) {
    const cluster = installed();
    const call = cluster.call.bind(cluster);
    cluster.call = async (method, path, options) => {
      const answer = await call(method, path, options);
      const isChecked = options?.body && plurals.some((plural) => path.includes(plural));
      if (!isChecked || options.body.metadata.labels?.team) return answer;
      throw new ApiError(422, "ValidatingAdmissionPolicy 'house' denied request: no team");
    };
    return cluster;
  }
  const barrier = {
    kind: 'ConfigMap',
    metadata: { name: 'release-guard-barrier', namespace, labels: { team: 'x' } },
  };

  test.each([
    ['a Secret stands in for a ConfigMap', ['configmaps'], []],
    ["the probe bears the barrier's labels", ['configmaps', 'secrets'], [barrier]],
  ])('every route is still shown to work: %s', async (_name, plurals, objects) => {
    const cluster = refusing(plurals);
    cluster.add(...objects);
    expect((await cliJson('doctor', { cluster })).code).toBe(0);
  });

  test('a probe that it refuses is a row that quotes it', async () => {
    const { json } = await cliJson('doctor', { cluster: refusing(['configmaps', 'secrets']) });
    expect(json.filter(({ status }) => status !== 'ok')).toMatchObject([
      {
        check: '/stamp',
        detail: expect.stringContaining('denied request: no team'),
        fix: expect.stringContaining('commonLabels'),
      },
    ]);
  });
});

test('a cluster that cannot be asked still gets every row, and the exit code of an error', async () => {
  const checks = (await cliJson('doctor', { cluster: installed() })).json.map(({ check }) => check);
  const cluster = installed();
  cluster.fail({}, 401, Infinity);
  const { code, json, stderr } = await cliJson('doctor -n security', { cluster });
  expect([code, checksThat('skipped', json)]).toEqual([2, checks]);
  expect(stderr).toContain('did not accept your credentials');
});

test('a guard that may not list every kind is told so, and does not fail', async () => {
  const cluster = installed();
  cluster.denied.push('list *');
  const { code, json } = await cliJson('doctor', { cluster });
  expect([code, checksThat('skipped', json)]).toEqual([0, ['contents']]);
});

test('a guard without a FlowSchema is told so, and does not fail', async () => {
  const cluster = installed();
  cluster.remove('flowschemas', flowSchema());
  const { code, json } = await cliJson('doctor', { cluster });
  expect([code, checksThat('skipped', json)]).toEqual([0, ['priority']]);
});

test('a guard outside the cluster needs no Deployment', async () => {
  const cluster = new ProbedCluster(configurations(pem.ca, { isOutside: true }));
  const { code, json } = await cliJson('doctor', { cluster });
  expect(code).toBe(0);
  expect(checksThat('skipped', json)).toEqual([
    'permissions',
    'contents',
    'priority',
    'readiness',
    'arming',
  ]);
});

test('the table puts the fix under each failure', async () => {
  const { code, stdout } = await cli('doctor -n security', { cluster: new ProbedCluster() });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^FAILED +registration .*\n +fix: Run helm upgrade/);
  expect(stdout).toContain('there is no Deployment security/release-guard');
});
