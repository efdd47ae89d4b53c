import { configMap, crd, namespaceObject, record, widget } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import {
  droppingObject,
  holding,
  ownedBy,
  uninstalling,
  upgrading,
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
      'with only its own object in it': {
        records: [
          record({ name: 'a', objects: [namespace, inside] }),
          upgrading('a', 1, { objects: [inside] }),
        ],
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
      'while only it holds objects of that kind': {
        records: [
          record({ name: 'a', objects: [definition, ...widgets] }),
          upgrading('a', 1, { objects: widgets }),
        ],
        expected: ALLOWED,
      },
    },
    { object: ownedBy('a', definition) },
  );
});
