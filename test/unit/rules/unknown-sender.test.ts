import { namespaceObject, record } from '../../support/objects';
import { testDeletes } from '../../support/rule-cases';
import {
  droppingObject,
  holding,
  owned,
  ownedBy,
  ownerReference,
  surrender,
  withMetadata,
} from '../../support/situations';

const REFUSED = 'refuse unknown-sender 403';
const BY_HAND = 'warn direct-delete';
const KAPP = { labels: { 'kapp.k14s.io/app': '1' } };

describe('a delete with no known sender', () => {
  testDeletes(
    {
      'is refused if two releases hold the object': {
        records: [holding('a'), holding('b')],
        expected: REFUSED,
      },
      'whatever directDeletes says': {
        records: [holding('a'), holding('b')],
        policy: { directDeletes: 'allow' },
        expected: REFUSED,
      },
      'or twins do': {
        records: [holding('a'), holding('a', { storedIn: 'flux' })],
        expected: REFUSED,
      },
      'or it is marked for another release': {
        object: owned('b'),
        records: [holding('a'), record({ name: 'b' })],
        expected: REFUSED,
      },
      'unless that one has vanished': { object: owned('b'), expected: BY_HAND },
      'or has given it up': {
        object: owned('b'),
        records: [holding('a'), record({ name: 'b' }), surrender('b')],
        expected: BY_HAND,
      },
      "is refused if it bears kapp's marks": {
        object: withMetadata(owned('a'), KAPP),
        expected: REFUSED,
      },
      'unless a controller has copied them': {
        object: withMetadata(owned('a'), {
          ...KAPP,
          ownerReferences: [{ ...ownerReference('Widget'), controller: true }],
        }),
        expected: BY_HAND,
      },
    },
    { object: owned('a'), records: [holding('a')] },
  );
});

describe("the guard's own Namespace", () => {
  const namespace = namespaceObject('release-guard');
  const dropping = droppingObject('a', namespace);
  testDeletes(
    {
      'is kept from a chart while a release is in it': {
        records: [...dropping, record({ name: 'other', namespace: 'release-guard' })],
        expected: 'refuse contains-held 404 by a',
      },
      'and goes if none is': { records: dropping, expected: 'allow own-delete by a' },
    },
    { object: ownedBy('a', namespace) },
  );
});
