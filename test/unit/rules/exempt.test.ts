import { ago } from '../../support/judge';
import { record } from '../../support/objects';
import { testDeletes, testUpdates } from '../../support/rule-cases';
import {
  disownedFrom,
  dropping,
  holding,
  MARK_KEYS,
  owned,
  ownerReference,
  timeAgo,
  unowned,
} from '../../support/situations';

const unstamped = dropping('a', 1, { stamp: undefined, createdAt: ago(1) });
const REFUSED = 'refuse foreign-owner 404 by a';

describe("a prune of another release's object", () => {
  testDeletes(
    {
      'is refused for an ordinary user': { expected: REFUSED },
      'is exempt for a control-plane controller': {
        user: 'system:serviceaccount:kube-system:generic-garbage-collector',
        expected: 'allow exempt',
      },
      'is refused for another account in kube-system': {
        user: 'system:serviceaccount:kube-system:helm-traefik',
        expected: REFUSED,
      },
      'is exempt for a node': { groups: ['system:nodes'], expected: 'allow exempt' },
      'is refused for an administrator': { groups: ['system:masters'], expected: REFUSED },
      'is exempt for a listed user': {
        policy: { exempt: { users: ['alice'] } },
        expected: 'allow exempt',
      },
      'is refused when another user is listed': {
        policy: { exempt: { users: ['bob'] } },
        expected: REFUSED,
      },
      'is exempt for a listed group': {
        groups: ['sre'],
        policy: { exempt: { groups: ['sre'] } },
        expected: 'allow exempt',
      },
      'is refused for another group': {
        groups: ['dev'],
        policy: { exempt: { groups: ['sre'] } },
        expected: REFUSED,
      },
      'is exempt in a listed namespace': {
        policy: { exempt: { namespaces: ['prod'] } },
        expected: 'allow exempt',
      },
      'is refused when another namespace is listed': {
        policy: { exempt: { namespaces: ['dev'] } },
        expected: REFUSED,
      },
      'is exempt once the object is terminating': {
        object: owned('b', { deletionTimestamp: timeAgo(5) }),
        records: dropping('a'),
        expected: 'allow exempt',
      },
    },
    { object: owned('b'), records: unstamped },
  );
});

describe('an object that a controller runs', () => {
  const controlled = { ownerReferences: [ownerReference('parent', { controller: true })] };
  testDeletes(
    {
      'is exempt without marks': { object: unowned(controlled), expected: 'allow exempt' },
      'is guarded with marks': { object: owned('a', controlled), expected: 'warn direct-delete' },
      'is guarded once disowned': {
        object: unowned({ ...controlled, ...disownedFrom('a') }),
        expected: 'warn direct-delete',
      },
      'is guarded if its owner reference is no controller': {
        object: unowned({ ownerReferences: [ownerReference('parent')] }),
        expected: 'warn direct-delete',
      },
    },
    { records: [holding('a')] },
  );
});

describe('of the objects that a release holds', () => {
  const held = (apiVersion, kind, metadata) => {
    const object = { apiVersion, kind, metadata: { name: 'x', namespace: 'prod', ...metadata } };
    return { object, records: [record({ name: 'a', objects: [object] })] };
  };
  const labels = { 'app.kubernetes.io/name': 'release-guard' };
  testDeletes({
    'a Lease is exempt': { ...held('coordination.k8s.io/v1', 'Lease'), expected: 'allow exempt' },
    'a Lease of another group is not': {
      ...held('other.io/v1', 'Lease'),
      expected: 'warn direct-delete',
    },
    'an Event is exempt': { ...held('v1', 'Event'), expected: 'allow exempt' },
    'a record is exempt': {
      ...held('v1', 'Secret', { name: 'sh.helm.release.v1.b.v1' }),
      expected: 'allow exempt',
    },
    'another Secret is not': { ...held('v1', 'Secret'), expected: 'warn direct-delete' },
    "the guard's own is exempt": {
      ...held('v1', 'Service', { namespace: 'release-guard', labels }),
      expected: 'allow exempt',
    },
    "one with the guard's label in another namespace is not": {
      ...held('v1', 'Service', { labels }),
      expected: 'warn direct-delete',
    },
    "one in the guard's namespace without its label is not": {
      ...held('v1', 'Service', { namespace: 'release-guard' }),
      expected: 'warn direct-delete',
    },
  });
});

describe('a write that strips the marks', () => {
  testUpdates(
    {
      'is left alone for an exempt user': {
        policy: { exempt: { users: ['alice'] } },
        expected: 'allow exempt',
      },
      'is restored for anyone else': {
        policy: { exempt: { users: ['bob'] } },
        expected: 'restore restore',
        restored: MARK_KEYS,
      },
    },
    { before: owned('a'), after: unowned(), records: [holding('a')] },
  );
});
