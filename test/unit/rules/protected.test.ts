import { withMarks } from '../../../src/sources/marks';
import {
  application,
  ARGO,
  ARGO_ELSEWHERE,
  FLUX,
  kustomization,
  labelledBy,
  pruning,
  refOf,
  syncing,
  trackedBy,
} from '../../support/gitops-parties';
import { ago } from '../../support/judge';
import { claim, configMap, crd, namespaceObject, record, widget } from '../../support/objects';
import {
  expectRefusal,
  judgeDelete,
  rollbackCaveat,
  testDeletes,
  WAIT_CAVEAT,
} from '../../support/rule-cases';
import {
  dropping,
  droppingObject,
  owned,
  ownedBy,
  ownerReference,
  stamp,
  STALE,
  timeAgo,
  timeAhead,
  unguardedUntil,
  uninstalling,
  unreadable,
  upgrading,
  withMetadata,
} from '../../support/situations';

const KEEP = { protect: 'keep' };
const WARN = { protect: 'warn' };
const KEPT = 'refuse protected 404 by a';
const WARNED = 'warn protected by a';
const PASSED = 'allow own-delete by a';
const OVERRIDE = unguardedUntil(timeAhead(60), 'teardown');
const HOOK = { annotations: { 'helm.sh/hook': 'pre-upgrade' } };

const protect = (...entries) => ({ protect: entries });
const claimIn = (namespace, metadata) =>
  claim('data', { namespace, uid: 'c', ...metadata }, { volumeName: 'pv-1' });
const DATA = claimIn('prod');
const listing = (rest) => record({ name: 'a', objects: [DATA], ...rest });

function surveyOf(kind, ...found) {
  const objects = found.map((object) => withMarks(refOf(object), object));
  return { objects, kinds: [kind], failure: undefined };
}

describe("a release's own claim", () => {
  const object = ownedBy('a', DATA);
  const records = droppingObject('a', DATA);
  const justAdded = (secondsAgo) => [
    record({ name: 'a' }),
    upgrading('a', 1, { status: 'failed', objects: [DATA], createdAt: ago(secondsAgo) }),
  ];

  testDeletes(
    {
      'is kept from an upgrade by default': { policy: {}, expected: KEPT },
      'goes with a warning under protect: warn': { policy: WARN, expected: WARNED },
      'goes quietly if the policy allows it': { policy: { protect: 'allow' }, expected: PASSED },
      'is kept from a prune': { expected: KEPT },
      'and from an uninstall': {
        records: [uninstalling('a', { objects: [DATA] })],
        expected: KEPT,
      },
      'and from a cancelled upgrade that goes on pruning': {
        records: [listing(), upgrading('a', 1, { status: 'failed' })],
        expected: 'refuse protected 403 by a',
      },
      'and from a running upgrade that was not expected to drop it': {
        records: [listing(), upgrading('a', 1, { objects: [DATA] })],
        expected: KEPT,
      },
      'but not from the clean-up of the failed upgrade that made it': {
        records: justAdded(5),
        expected: WARNED,
      },
      'unless that upgrade began long ago': {
        records: justAdded(STALE),
        expected: 'refuse protected 403 by a',
      },
      'would be kept, in warn mode': {
        policy: { ...KEEP, mode: 'warn' },
        expected: 'would-refuse protected by a',
      },
      'is stored with no warning, in audit mode': {
        policy: { ...WARN, mode: 'audit' },
        expected: 'allow protected by a',
      },
      'goes under an override': {
        object: withMetadata(object, OVERRIDE),
        expected: 'allow override by a',
      },
      'goes if it is a hook': { object: withMetadata(object, HOOK), expected: PASSED },
      'goes by kubectl once it was kept': { records: [], expected: 'allow unclaimed' },
      'also beside a stuck upgrade that does not drop it': {
        records: [listing(), upgrading('a', STALE, { objects: [DATA] })],
        expected: 'warn direct-delete',
      },
      "is no business of another release's unreadable upgrade": {
        object: DATA,
        records: [record({ name: 'b' }), unreadable(upgrading('b'))],
        expected: 'allow unclaimed',
      },
      'goes by the first entry that matches': {
        policy: protect({ namespaces: ['pro*'], action: 'allow' }, { action: 'keep' }),
        expected: PASSED,
      },
      'gets the default where none does': {
        policy: protect(
          { namespaces: ['dev'], action: 'keep' },
          { users: ['bob'], action: 'keep' },
        ),
        records: [uninstalling('a', { objects: [DATA] })],
        expected: WARNED,
      },
      'one word protects no other kind': {
        object: owned('a'),
        records: dropping('a'),
        expected: PASSED,
      },
      'but an entry does': {
        object: owned('a'),
        records: dropping('a'),
        policy: protect({ kinds: ['configmap'], action: 'keep' }),
        expected: KEPT,
      },
    },
    { object, records, policy: KEEP, noted: [] },
  );

  describe('by default', () => {
    const rollingBack = (rest) => upgrading('a', 1, { status: 'pending-rollback', ...rest });
    testDeletes(
      {
        'goes in an uninstall': {
          records: [uninstalling('a', { objects: [DATA] })],
          expected: WARNED,
        },
        'is kept from a rollback': { records: [listing(), rollingBack()], expected: KEPT },
        'unless the failed upgrade that it undoes has made it': {
          records: [...justAdded(STALE), rollingBack({ version: 3 })],
          expected: WARNED,
        },
        'goes if it names no volume': { object: { ...object, spec: {} }, expected: WARNED },
        'or never got the one that it names': {
          object: { ...object, status: { phase: 'Pending' } },
          expected: WARNED,
        },
        'goes by hand during an upgrade that does not drop it': {
          records: [listing(), upgrading('a', 1, { objects: [DATA] })],
          expected: 'warn direct-delete',
        },
      },
      { object, records },
    );
  });

  test('the warning and the entry name its volume, and each volume gets its own id', async () => {
    const { entries, response } = await judgeDelete({ object, records, policy: WARN });
    expect(entries).toMatchObject([{ id: expect.any(String), volume: 'pv-1' }]);
    expect(response.warnings[0]).toContain(
      'release prod/a deletes PersistentVolumeClaim prod/data (volume pv-1), which holds state',
    );
    const rebound = { ...object, spec: { volumeName: 'pv-2' } };
    const [next] = (await judgeDelete({ object: rebound, records, policy: WARN })).entries;
    expect(next.id).not.toBe(entries[0].id);
  });

  test('a direct delete is stored with the volume too', async () => {
    const { entries } = await judgeDelete({ object, records: [listing()] });
    expect(entries).toMatchObject([{ rule: 'direct-delete', volume: 'pv-1' }]);
  });

  const uninstall = [uninstalling('a', { objects: [DATA] })];
  test.each([
    ['an upgrade', 'skip', records, rollbackCaveat()],
    ['an upgrade', 'fail', records, rollbackCaveat()],
    ['an uninstall', 'skip', uninstall, WAIT_CAVEAT],
    ['an uninstall', 'fail', uninstall, false],
  ])('%s under refusal: %s hears what it may stumble over', async (_, refusal, given, caveat) => {
    expectRefusal(await judgeDelete({ object, records: given, policy: { ...KEEP, refusal } }), {
      code: refusal === 'skip' ? 404 : 403,
      message:
        'release prod/a may not delete PersistentVolumeClaim prod/data: the policy protects it',
      advice:
        'It stays, and a later install can adopt it. Delete it with kubectl if it is not needed',
      caveat,
      target: 'persistentvolumeclaim/data -n prod',
    });
  });
});

describe("a release's own volume", () => {
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'pv-1' },
    spec: { claimRef: { namespace: 'shop', name: 'data' } },
  };
  const keptIn = (namespace) =>
    protect({ namespaces: [namespace], action: 'keep' }, { action: 'warn' });
  testDeletes(
    {
      "counts as being in its release's namespace": { policy: keptIn('prod'), expected: KEPT },
      "and in its claim's": { policy: keptIn('shop'), expected: KEPT },
      'and in no other': { policy: keptIn('dev'), expected: WARNED },
    },
    { object: ownedBy('a', volume), records: droppingObject('a', volume) },
  );
});

describe("a release's own Namespace", () => {
  const namespace = namespaceObject('shop');
  const inside = claimIn('shop');
  const finding = (...found) => surveyOf('PersistentVolumeClaim', ...found);
  const ownedByA = (kind) =>
    claimIn('shop', { ownerReferences: [ownerReference('db', { kind, controller: true })] });
  const both = [record({ name: 'a', objects: [namespace, inside] }), upgrading('a')];
  const keeping = (kind) => protect({ kinds: [kind], action: 'keep' });
  const shared = { object: ownedBy('a', namespace), records: droppingObject('a', namespace) };

  testDeletes(
    {
      'is kept for a claim that no chart made': { expected: KEPT },
      'is kept from an upgrade by default': { policy: {}, expected: KEPT },
      'goes with a warning under protect: warn': { policy: WARN, expected: WARNED },
      'goes if it is empty': { survey: finding(), expected: PASSED },
      'or has nothing that is protected': {
        survey: finding(configMap('x', { namespace: 'shop' })),
        expected: PASSED,
      },
      'or only what the control plane puts into each': {
        survey: finding(configMap('kube-root-ca.crt', { namespace: 'shop' })),
        policy: keeping('ConfigMap'),
        expected: PASSED,
      },
      "or only the guard's own report": {
        survey: finding({
          apiVersion: 'openreports.io/v1alpha1',
          kind: 'Report',
          metadata: { name: 'release-guard-decisions', namespace: 'shop' },
        }),
        policy: keeping('*'),
        expected: PASSED,
      },
      'is kept if only its claims are to be': {
        policy: keeping('PersistentVolumeClaim'),
        expected: KEPT,
      },
      'or only the Namespace': { policy: keeping('Namespace'), expected: KEPT },
      'goes if its claims are allowed to': {
        policy: protect({ kinds: ['PersistentVolumeClaim'], action: 'allow' }, { action: 'keep' }),
        expected: PASSED,
      },
      'or are going already': {
        survey: finding(claimIn('shop', { deletionTimestamp: timeAgo(1) })),
        expected: PASSED,
      },
      'or are under an override': { survey: finding(claimIn('shop', OVERRIDE)), expected: PASSED },
      'or were made to go with their StatefulSet': {
        survey: finding(ownedByA('StatefulSet')),
        expected: PASSED,
      },
      "is kept for an operator's claim": { survey: finding(ownedByA('Database')), expected: KEPT },
      "is kept for the release's own claim, which was just kept": {
        records: both,
        survey: finding(ownedBy('a', inside)),
        expected: KEPT,
      },
      'even if the guard may not list claims': { records: both, survey: undefined, expected: KEPT },
      'leaves the warning to a claim that the same upgrade deletes': {
        records: both,
        survey: finding(ownedBy('a', inside)),
        policy: WARN,
        expected: PASSED,
      },
      'is kept from a hook that would empty it': {
        object: withMetadata(namespace, HOOK),
        records: [
          record({ name: 'a' }),
          upgrading('a', 1, { hooks: { 'pre-upgrade': [namespace] }, stamp: stamp(1) }),
        ],
        expected: 'refuse protected 403 by a',
      },
    },
    { ...shared, policy: KEEP, survey: finding(inside) },
  );

  test('the entry lists what goes along, with the volumes', async () => {
    const { entries } = await judgeDelete({ ...shared, survey: finding(inside) });
    expect(entries[0].contents).toEqual(['PersistentVolumeClaim shop/data (volume pv-1)']);
  });
});

describe("a release's own CRD", () => {
  const definition = crd('example.com');
  const instance = widget('example.com', 'w', { namespace: 'shop' });
  const finding = (...found) => surveyOf('Widget.example.com', ...found);
  const both = [record({ name: 'a', objects: [definition, instance] }), upgrading('a')];
  const keptIn = (namespace) =>
    protect(
      { kinds: ['CustomResourceDefinition'], namespaces: [namespace], action: 'keep' },
      { action: 'warn' },
    );

  testDeletes(
    {
      'is kept for an instance': { expected: KEPT },
      'is kept from an upgrade by default': { policy: {}, expected: KEPT },
      'goes with a warning under protect: warn': { policy: WARN, expected: WARNED },
      'goes if it has none': { survey: finding(), expected: PASSED },
      'or only those that the same upgrade deletes': {
        records: both,
        survey: finding(ownedBy('a', instance)),
        expected: PASSED,
      },
      'unless those are to be kept': {
        records: both,
        survey: finding(ownedBy('a', instance)),
        policy: protect({ kinds: ['Widget'], action: 'keep' }),
        expected: KEPT,
      },
      "counts as being in its instances' namespaces": { policy: keptIn('shop'), expected: KEPT },
      "and in no other but its release's": { policy: keptIn('dev'), expected: WARNED },
    },
    {
      object: ownedBy('a', definition),
      records: droppingObject('a', definition),
      policy: KEEP,
      survey: finding(instance),
    },
  );
});

describe("a GitOps party's own claim", () => {
  const annotated = (key, value) =>
    withMetadata(trackedBy('shop', DATA), { annotations: { [key]: value } });
  const byArgo = {
    object: trackedBy('shop', DATA),
    user: ARGO,
    records: [pruning('shop', [DATA])],
  };
  const byFlux = {
    object: labelledBy('apps', DATA),
    user: FLUX,
    records: [kustomization('apps', { lists: [DATA] })],
  };

  testDeletes(
    {
      'is kept from Argo CD': { expected: 'refuse protected 403 by argocd:shop' },
      'also from one that runs elsewhere': {
        user: ARGO_ELSEWHERE,
        records: [],
        expected: 'refuse protected 403 by argocd:shop',
      },
      'and from a forced sync': {
        object: annotated('argocd.argoproj.io/sync-options', 'Force=true'),
        records: [syncing('shop', { wants: [DATA] })],
        expected: 'refuse protected 403 by argocd:shop',
      },
      'and from Flux': { ...byFlux, expected: 'refuse protected 403 by flux:flux/apps' },
      'goes with a warning by default': { policy: {}, expected: 'warn protected by argocd:shop' },
      'goes if it is a hook': {
        object: annotated('argocd.argoproj.io/hook', 'PreSync'),
        expected: 'allow own-delete by argocd:shop',
      },
      "an untracked one goes through Argo CD's web page": {
        object: DATA,
        records: [application('shop')],
        expected: 'allow unclaimed',
      },
    },
    { ...byArgo, policy: KEEP },
  );
});
