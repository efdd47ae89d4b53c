import { ago } from '../../support/judge';
import { namespaceObject, record } from '../../support/objects';
import { testDeletes } from '../../support/rule-cases';
import {
  dropping,
  failedDrop,
  holding,
  owned,
  STALE,
  stamp,
  uninstalling,
  unreadable,
  upgrading,
  X,
} from '../../support/situations';

describe("release a's hold stops the owner's prune", () => {
  const HELD = 'refuse held-by-another 404 by b';
  const FREE = 'allow own-delete by b';
  const besideOwner = (...records) => [...dropping('b'), ...records];
  const superseded = holding('a', { status: 'superseded' });

  testDeletes(
    {
      'a deployed revision holds': { records: besideOwner(holding('a')), expected: HELD },
      'an uninstalled one does not': {
        records: besideOwner(holding('a', { status: 'uninstalled' })),
        expected: FREE,
      },
      'an install holds before it has finished': {
        records: besideOwner(holding('a', { status: 'pending-install', stamp: stamp(1) })),
        expected: HELD,
      },
      'a hook holds nothing': {
        records: besideOwner(record({ name: 'a', hooks: { 'pre-install': X } })),
        expected: FREE,
      },
      'a fresh dropper has let go': { records: besideOwner(...dropping('a')), expected: FREE },
      'a stale dropper still holds': {
        records: besideOwner(...dropping('a', STALE)),
        expected: HELD,
      },
      'so does one that failed': { records: besideOwner(...failedDrop('a', 5)), expected: HELD },
      'an unreadable pending revision may be keeping the object': {
        records: besideOwner(holding('a'), unreadable(upgrading('a'))),
        expected: HELD,
      },
      'a superseded revision holds when none is deployed': {
        records: besideOwner(superseded),
        expected: HELD,
      },
      'a superseded revision below a deployed one does not': {
        records: besideOwner(superseded, record({ name: 'a', version: 2 })),
        expected: FREE,
      },
      'nor below one that is being uninstalled': {
        records: besideOwner(superseded, uninstalling('a', { version: 2, objects: [] })),
        expected: FREE,
      },
      'a failed upgrade holds what it added': {
        records: besideOwner(
          record({ name: 'a' }),
          holding('a', { version: 2, status: 'failed', createdAt: ago(10) }),
        ),
        expected: HELD,
      },
      'but not what someone else has made since': {
        records: besideOwner(
          record({ name: 'a' }),
          holding('a', { version: 2, status: 'failed', createdAt: ago(7200) }),
        ),
        expected: FREE,
      },
      'a failed install holds nothing that is marked for another': {
        records: besideOwner(holding('a', { status: 'failed' })),
        expected: FREE,
      },
    },
    { object: owned('b') },
  );
});

describe('a hold makes any other delete a direct one', () => {
  const HELD = 'warn direct-delete';
  const FREE = 'allow unclaimed';

  testDeletes({
    'a failed install holds what bears its marks': {
      object: owned('a'),
      records: [holding('a', { status: 'failed' })],
      expected: HELD,
    },
  });

  describe('in an identity', () => {
    const ingress = (apiVersion) => ({
      apiVersion,
      kind: 'Ingress',
      metadata: { name: 'x', namespace: 'prod' },
    });
    testDeletes(
      {
        'the version plays no part': { object: ingress('networking.k8s.io/v1'), expected: HELD },
        'the group does': { object: ingress('other.io/v1'), expected: FREE },
      },
      { records: [record({ name: 'a', objects: [ingress('networking.k8s.io/v1beta1')] })] },
    );
  });

  describe('a record', () => {
    testDeletes(
      {
        'that is untrusted holds nothing in another namespace': {
          object: owned('b'),
          expected: FREE,
        },
        'that is untrusted does not hold that Namespace': {
          object: namespaceObject('prod'),
          expected: FREE,
        },
        'that is untrusted holds what bears its marks': { object: owned('a'), expected: HELD },
        'that is untrusted holds objects in its own namespace': {
          object: owned('b'),
          records: [holding('a')],
          expected: HELD,
        },
        'that is trusted holds objects anywhere': {
          object: owned('b'),
          records: [holding('a', { storedIn: 'flux-system' })],
          expected: HELD,
        },
      },
      {
        records: [holding('a', { storedIn: 'tenant' })],
        policy: { trustedNamespaces: ['flux-*'] },
      },
    );
  });
});
