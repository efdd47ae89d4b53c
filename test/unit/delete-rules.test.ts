import { RecordStore } from '../../src/ledger/record-store';
import { Ledger } from '../../src/ledger/ledger';
import { loadSavedRecords } from '../../src/ledger/saved-records';
import { policyFrom } from '../../src/policy/parse';
import { ago, judge, NOW } from '../support/judge';
import { configMap, configMaps, marks, namespaceObject, record, review } from '../support/objects';

const X = configMaps('x');
const live = (owner, metadata = {}) =>
  configMap('x', {
    namespace: 'prod',
    uid: 'u',
    creationTimestamp: new Date(ago(3600)).toISOString(),
    ...(owner && marks(owner, 'prod')),
    ...metadata,
  });
const stamp = (seconds, rest) => ({ user: 'alice', at: ago(seconds), ...rest });
const holding = (name, rest) => record({ name, objects: X, ...rest });
const dropping = (name, seconds = 1, rest = {}) => [
  holding(name),
  record({ name, version: 2, status: 'pending-upgrade', stamp: stamp(seconds), ...rest }),
];
const failedDrop = (name, seconds) => dropping(name, seconds, { status: 'failed' });

async function verdict(object, records, { policy, ...request } = {}) {
  const {
    entries: [{ rule, code, actor }],
  } = await judge(review('DELETE', { oldObject: object, ...request }), records, policy);
  return [rule, code, actor?.replace('prod/', '')].filter(Boolean).join(' ');
}

test.each([
  [
    'the owner wins among fresh candidates',
    live('b'),
    [...dropping('a', 1), ...dropping('b', 60)],
    'own-delete b',
  ],
  [
    'a fresh candidate beats a stale owner',
    live('b'),
    [...dropping('a'), ...dropping('b', 1801)],
    'foreign-owner 404 a',
  ],
  [
    'a running candidate beats an owner that has just failed',
    live('b'),
    [...dropping('a'), ...failedDrop('b', 5)],
    'foreign-owner 404 a',
  ],
  [
    'of two that have just failed, the owner is not blamed while it holds the object',
    live('b'),
    [
      ...failedDrop('b', 1),
      record({ name: 'b', version: 3, objects: X }),
      holding('a', { status: 'superseded' }),
      record({ name: 'a', version: 2, status: 'failed', stamp: stamp(5) }),
      record({ name: 'a', version: 3 }),
    ],
    'foreign-owner 404 a',
  ],
  [
    'the newest wins among others',
    live('c'),
    [...dropping('a', 9), ...dropping('b', 2)],
    'foreign-owner 404 b',
  ],
  [
    "another user's release is no candidate",
    live('b'),
    [holding('b'), ...dropping('a', 1, { stamp: stamp(1, { user: 'bob' }) })],
    'direct-delete',
  ],
  [
    "a record with no stamp is anyone's",
    live('b'),
    dropping('a', 1, { stamp: undefined, createdAt: ago(1) }),
    'foreign-owner 404 a',
  ],
  ['a failure drops for two minutes', live('b'), failedDrop('a', 119), 'foreign-owner 404 a'],
  ['and no longer', live('b'), failedDrop('a', 121), 'direct-delete'],
  [
    'and still after its rollback has finished',
    live('b'),
    [
      holding('a', { status: 'superseded' }),
      record({
        name: 'a',
        version: 2,
        status: 'superseded',
        stamp: stamp(5, { operation: 'upgrade' }),
      }),
      holding('a', { version: 3 }),
    ],
    'foreign-owner 404 a',
  ],
  [
    'a pending revision below the highest is not in flight',
    live('b'),
    [...dropping('a'), record({ name: 'a', version: 3 })],
    'unclaimed',
  ],
  [
    'a stale dropper still holds',
    live('b'),
    [...dropping('b'), ...dropping('a', 1801)],
    'held-by-another 404 b',
  ],
  [
    'a superseded revision holds when none is deployed',
    live('b'),
    [...dropping('b'), holding('a', { status: 'superseded' })],
    'held-by-another 404 b',
  ],
  [
    'a superseded revision below a deployed one does not',
    live('b'),
    [...dropping('b'), holding('a', { status: 'superseded' }), record({ name: 'a', version: 2 })],
    'own-delete b',
  ],
  [
    'nor below one that is being uninstalled',
    live('b'),
    [
      ...dropping('b'),
      holding('a', { status: 'superseded' }),
      record({
        name: 'a',
        version: 2,
        status: 'uninstalling',
        stamp: stamp(1, { deployed: true }),
      }),
    ],
    'own-delete b',
  ],
  [
    'a failed upgrade holds what it added',
    live('b'),
    [...dropping('b'), record({ name: 'a' }), holding('a', { version: 2, status: 'failed' })],
    'held-by-another 404 b',
  ],
  [
    'a failed install holds nothing that is marked for another',
    live('b'),
    [...dropping('b'), holding('a', { status: 'failed' })],
    'own-delete b',
  ],
  [
    'but holds what bears its marks',
    live('a'),
    [holding('a', { status: 'failed' })],
    'direct-delete',
  ],
  [
    'half of the marks make no owner',
    live(undefined, { annotations: { 'meta.helm.sh/release-name': 'b' } }),
    dropping('a'),
    'own-delete a',
  ],
  [
    'an unreadable owner is protected by its marks',
    live('b'),
    [...dropping('a'), { ...holding('b'), data: {} }],
    'foreign-owner 404 a',
  ],
  [
    'an unreadable pending revision may be dropping anything',
    live('b'),
    [holding('a'), { ...dropping('a')[1], data: {} }],
    'foreign-owner 404 a',
  ],
  [
    'or keeping it',
    live('b'),
    [...dropping('b'), holding('a'), { ...dropping('a')[1], data: {} }],
    'held-by-another 404 b',
  ],
  [
    'a hook of another operation is not dropped',
    live('b'),
    [
      record({
        name: 'a',
        status: 'pending-install',
        stamp: stamp(1),
        hooks: { 'pre-upgrade': X },
      }),
    ],
    'unclaimed',
  ],
  [
    'a failed revision may undo what the release had before',
    live('a'),
    [
      holding('a'),
      holding('a', { version: 2, status: 'uninstalling', stamp: stamp(1), createdAt: ago(9) }),
    ],
    'own-delete a',
  ],
  [
    'a terminating object is let go',
    live('b', { deletionTimestamp: '2026-01-01T00:00:00Z' }),
    dropping('a'),
    'exempt',
  ],
  [
    'an expired override does nothing',
    live(undefined, {
      annotations: {
        ...marks('b', 'prod').annotations,
        'release-guard.io/unguarded-until': new Date(ago(1)).toISOString(),
      },
    }),
    dropping('a'),
    'foreign-owner 404 a',
  ],
])('%s', async (_name, object, records, expected) => {
  expect(await verdict(object, records)).toBe(expected);
});

test('the version is no part of an identity, and the group is', async () => {
  const ingress = (apiVersion) => ({
    apiVersion,
    kind: 'Ingress',
    metadata: { name: 'x', namespace: 'prod' },
  });
  const records = [record({ name: 'a', objects: [ingress('networking.k8s.io/v1beta1')] })];
  expect(await verdict(ingress('networking.k8s.io/v1'), records)).toBe('direct-delete');
  expect(await verdict(ingress('other.io/v1'), records)).toBe('unclaimed');
});

test('controllers are exempt by name, and other accounts in kube-system are not', async () => {
  const records = dropping('a', 1, { stamp: undefined, createdAt: ago(1) });
  expect(
    await verdict(live('b'), records, {
      user: 'system:serviceaccount:kube-system:generic-garbage-collector',
    }),
  ).toBe('exempt');
  expect(
    await verdict(live('b'), records, { user: 'system:serviceaccount:kube-system:helm-traefik' }),
  ).toBe('foreign-owner 404 a');
  expect(
    await verdict(live('b'), records, { groups: ['sre'], policy: { exempt: { groups: ['sre'] } } }),
  ).toBe('exempt');
  expect(await verdict(live('b'), records, { policy: { exempt: { namespaces: ['prod'] } } })).toBe(
    'exempt',
  );
});

test("a namespace's mode overrides the cluster's, for the Namespace itself too", async () => {
  const policy = { directDeletes: 'deny', namespaceModes: { prod: 'audit' } };
  expect(await verdict(live('a'), [holding('a')], { policy })).toBe('direct-delete');
  expect(await verdict(namespaceObject('prod'), [holding('a')], { policy })).toBe('direct-delete');
  expect(
    await verdict(namespaceObject('prod'), [holding('a')], {
      policy: { ...policy, namespaceModes: { dev: 'audit' } },
    }),
  ).toBe('direct-delete 403');
});

test('an untrusted record holds objects elsewhere only if they bear its marks', async () => {
  const records = [holding('a', { storedIn: 'tenant' })];
  const policy = { trustedNamespaces: ['flux-*'] };
  expect(await verdict(live('b'), records, { policy })).toBe('unclaimed');
  expect(await verdict(namespaceObject('prod'), records, { policy })).toBe('unclaimed');
  expect(await verdict(live('a'), records, { policy })).toBe('direct-delete');
  expect(await verdict(live('b'), [holding('a', { storedIn: 'flux-system' })], { policy })).toBe(
    'direct-delete',
  );
});

test('a name that a shell or a terminal would act on stays text in the response', async () => {
  const role = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: "$(reboot)'\u001b[2J" },
  };
  const { response } = await judge(
    review('DELETE', { oldObject: role }),
    [record({ name: 'a', objects: [role] })],
    { directDeletes: 'deny' },
  );
  expect(response.warnings.at(-1)).toContain(
    "kubectl annotate 'clusterrole.rbac.authorization.k8s.io/$(reboot)'\\''\\u001b[2J' --overwrite",
  );
});

test('one namespace cannot fill the ledger, and gets its room back', async () => {
  const ledger = new Ledger(policyFrom({}), new RecordStore(3));
  const problems = () =>
    [...ledger.records.histories.values()].map((history) => history.latest.content.problem);
  const second = record({ name: 'b', objects: configMaps('c', 'd') });
  await loadSavedRecords(
    ledger,
    [
      record({ name: 'a', objects: configMaps('a', 'b') }),
      second,
      record({ name: 'c', namespace: 'dev', objects: configMaps('a', 'b') }),
    ],
    NOW,
  );
  expect(problems()).toEqual([
    undefined,
    'the records of its namespace list more than 3 objects',
    undefined,
  ]);
  ledger.records.remove(
    { driver: 'secrets', storageNamespace: 'prod', name: 'a', version: 1 },
    NOW,
  );
  await loadSavedRecords(ledger, [second], NOW);
  expect(problems()).toEqual([undefined, undefined]);
  expect([...ledger.records.objects.all()]).toHaveLength(4);
});
