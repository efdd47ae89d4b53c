import { configMap, crd, namespaceObject, record, widget } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import {
  disownedFrom,
  droppingObject,
  holding,
  hookOn,
  KEPT,
  ownedBy,
  ownerReference,
  surrender,
  surveyFinding,
  timeAgo,
  timeAhead,
  unguardedUntil,
  uninstalling,
  upgrading,
  withMetadata,
} from '../../support/situations';

const REFUSED = 'refuse contains-held 404 by a';
const ALLOWED = 'allow own-delete by a';

describe('a release prunes its Namespace', () => {
  const namespace = namespaceObject('shop');
  const object = ownedBy('a', namespace);
  const inside = configMap('x', { namespace: 'shop' });
  const pruning = droppingObject('a', namespace);
  const clusterRole = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'x' },
  };

  testDeletes(
    {
      "with another release's object in it": {
        records: [...pruning, record({ name: 'b', objects: [inside] })],
        expected: REFUSED,
      },
      "with a live release's records in it": {
        records: [...pruning, record({ name: 'b', storedIn: 'shop' })],
        expected: REFUSED,
      },
      'with its own records in it': {
        records: [
          record({ name: 'a', storedIn: 'shop', objects: [namespace] }),
          upgrading('a', 1, { storedIn: 'shop' }),
        ],
        expected: REFUSED,
      },
      'with its own records in it, as it is uninstalled': {
        records: [uninstalling('a', { storedIn: 'shop', objects: [namespace] })],
        expected: ALLOWED,
      },
      'with an object in it that it still lists': {
        records: [
          record({ name: 'a', objects: [namespace, inside] }),
          upgrading('a', 1, { objects: [inside] }),
        ],
        expected: REFUSED,
      },
      'with an object in it that it drops too': {
        records: [record({ name: 'a', objects: [namespace, inside] }), upgrading('a')],
        expected: ALLOWED,
      },
      'with an object in it that the other release is dropping': {
        records: [...pruning, ...droppingObject('b', inside)],
        expected: ALLOWED,
      },
      "with an uninstalled release's records in it": {
        records: [...pruning, holding('b', { namespace: 'shop', status: 'uninstalled' })],
        expected: ALLOWED,
      },
      "while the other release's objects are elsewhere": {
        records: [...pruning, holding('b')],
        expected: ALLOWED,
      },
      'while a release of that namespace, stored elsewhere, has only a ClusterRole': {
        records: [
          ...pruning,
          record({ name: 'b', namespace: 'shop', storedIn: 'prod', objects: [clusterRole] }),
        ],
        expected: ALLOWED,
      },
    },
    { object },
  );

  test('the refusal lists what would be destroyed', async () => {
    const records = [...pruning, holding('b', { namespace: 'shop' })];
    expectRefusal(await judgeDelete({ object, records }), {
      code: 404,
      message:
        'release prod/a may not delete Namespace shop: that would destroy ' +
        'ConfigMap shop/x of release shop/b, the records of release shop/b',
      advice: 'Move or uninstall those first',
      target: 'namespace/shop',
    });
  });
});

describe('a release prunes its CRD', () => {
  const definition = crd('example.com');
  const pruning = droppingObject('a', definition);
  const widgets = [widget('example.com', 'w')];

  testDeletes(
    {
      'while another release holds an object of that kind': {
        records: [...pruning, record({ name: 'b', objects: widgets })],
        expected: REFUSED,
      },
      'while that release is in another namespace': {
        records: [...pruning, record({ name: 'b', namespace: 'dev', objects: widgets })],
        expected: REFUSED,
      },
      'while another release holds that kind of another group': {
        records: [...pruning, record({ name: 'b', objects: [widget('other.io', 'w')] })],
        expected: ALLOWED,
      },
      'while it still lists objects of that kind': {
        records: [
          record({ name: 'a', objects: [definition, ...widgets] }),
          upgrading('a', 1, { objects: widgets }),
        ],
        expected: REFUSED,
      },
      'along with its objects of that kind': {
        records: [record({ name: 'a', objects: [definition, ...widgets] }), upgrading('a')],
        expected: ALLOWED,
      },
    },
    { object: ownedBy('a', definition) },
  );
});

describe('a release deletes a Namespace whose contents were listed', () => {
  const namespace = namespaceObject('shop');
  const listed = configMap('x', { namespace: 'shop' });
  const live = withMetadata(listed, { uid: 'u' });
  const found = (owner, metadata = {}) =>
    surveyFinding(withMetadata(ownedBy(owner, live), metadata));
  const uninstall = uninstalling('a', { objects: [namespace, listed] });
  const holder = record({ name: 'b', objects: [listed] });
  const controlled = { ownerReferences: [ownerReference('parent', { controller: true })] };
  const failed = { objects: [], kinds: [], failure: 'listing it failed (no answer)' };
  const shared = { object: ownedBy('a', namespace), records: [uninstall] };

  testDeletes(
    {
      'with its own object': { survey: found('a'), expected: ALLOWED },
      "with nobody's object": { survey: surveyFinding(live), expected: ALLOWED },
      'with one marked for another': { survey: found('b'), expected: REFUSED },
      'with one that the other has given up': {
        survey: found('b'),
        records: [uninstall, surrender('b')],
        expected: ALLOWED,
      },
      'with one that was disowned': {
        survey: surveyFinding(withMetadata(live, disownedFrom('a'))),
        expected: REFUSED,
      },
      'with one that Argo CD took over': {
        survey: found('a', {
          annotations: {
            'argocd.argoproj.io/tracking-id': 'shop:/ConfigMap:shop/x',
          },
        }),
        expected: REFUSED,
      },
      'with one that is kept': { survey: found('a', KEPT), expected: REFUSED },
      'with a kept one that it never listed': {
        survey: surveyFinding(withMetadata(live, KEPT)),
        records: droppingObject('a', namespace),
        expected: REFUSED,
      },
      "with another's under an override": {
        survey: found('b', unguardedUntil(timeAhead(60), 'teardown')),
        expected: ALLOWED,
      },
      "with another's whose override has ended": {
        survey: found('b', unguardedUntil(timeAgo(60), 'teardown')),
        expected: REFUSED,
      },
      "with another's that is terminating": {
        survey: found('b', { deletionTimestamp: timeAgo(1) }),
        expected: ALLOWED,
      },
      "with one that has a controller, and another's marks": {
        survey: found('b', controlled),
        expected: REFUSED,
      },
      'with one that has a controller, and that another holds': {
        survey: found('b', controlled),
        records: [uninstall, holder],
        expected: REFUSED,
      },
      'with one that another lists, and that does not exist': {
        survey: surveyFinding(),
        records: [uninstall, holder],
        expected: ALLOWED,
      },
      'with one that another lists, of a kind that the guard may not list': {
        survey: { ...surveyFinding(), kinds: [] },
        records: [uninstall, holder],
        expected: REFUSED,
      },
      'with its own object, which an upgrade with a pre-hook drops too': {
        survey: found('a'),
        records: [
          record({ name: 'a', objects: [namespace, listed] }),
          upgrading('a', 1, { hooks: hookOn('pre-upgrade') }),
        ],
        expected: ALLOWED,
      },
      'but the listing failed': { survey: failed, expected: REFUSED },
    },
    shared,
  );

  test.each([
    ['that would destroy ConfigMap shop/x of release prod/b', found('b')],
    ['that would destroy ConfigMap shop/x (whose resource policy is keep)', found('a', KEPT)],
    ['what it would destroy is unknown, because listing it failed (no answer)', failed],
  ])('the refusal says: %s', async (why, survey) => {
    const { entries } = await judgeDelete({ ...shared, survey });
    expect(entries[0].message).toBe(`release prod/a may not delete Namespace shop: ${why}`);
  });
});
