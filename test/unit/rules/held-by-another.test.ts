import { record } from '../../support/objects';
import { expectRefusal, judgeDelete, rollbackCaveat, testDeletes } from '../../support/rule-cases';
import {
  dropping,
  holding,
  owned,
  surrender,
  uninstalling,
  unowned,
} from '../../support/situations';

testDeletes(
  {
    'the owner may not prune what another release holds': {
      records: [...dropping('b'), holding('a')],
      expected: 'refuse held-by-another 404 by b',
    },
    'nor uninstall it': {
      records: [uninstalling('b'), holding('a')],
      expected: 'refuse held-by-another 404 by b',
    },
    'an object without marks is kept too': {
      object: unowned(),
      records: [...dropping('b'), holding('a')],
      expected: 'refuse held-by-another 404 by b',
    },
    'the owner may prune it when the other release is dropping it too': {
      records: [...dropping('b'), ...dropping('a')],
      expected: 'allow own-delete by b',
    },
    'or when the other release holds its namesake in another namespace': {
      records: [...dropping('b'), holding('a', { namespace: 'dev' })],
      expected: 'allow own-delete by b',
    },
  },
  { object: owned('b') },
);

describe('after the owner has given the object up', () => {
  const lastHolderDrops = [record({ name: 'b' }), ...dropping('a')];
  testDeletes(
    {
      'the last holder may delete it': {
        records: [...lastHolderDrops, surrender('b')],
        expected: 'allow own-delete by a',
      },
      'but not without the note': {
        records: lastHolderDrops,
        expected: 'refuse foreign-owner 404 by a',
      },
      'nor while a third release holds it': {
        records: [...lastHolderDrops, holding('c'), surrender('b')],
        expected: 'refuse held-by-another 404 by a',
      },
      'the note is void while the owner holds it again': {
        records: [holding('b'), ...dropping('a'), surrender('b')],
        expected: 'refuse foreign-owner 404 by a',
      },
      "a note from an earlier owner does not bind today's": {
        records: [...lastHolderDrops, surrender('c')],
        expected: 'refuse foreign-owner 404 by a',
      },
      'a note about an earlier object of that name does not count': {
        records: [...lastHolderDrops, surrender('b', 'earlier-uid')],
        expected: 'refuse foreign-owner 404 by a',
      },
      'a damaged note does not count': {
        records: [...lastHolderDrops, { ...surrender('b'), data: { u: '{"release":' } }],
        expected: 'refuse foreign-owner 404 by a',
      },
    },
    { object: owned('b') },
  );
});

test('the refusal names the other holders', async () => {
  const records = [...dropping('b'), holding('c'), holding('a')];
  expectRefusal(await judgeDelete({ object: owned('b'), records }), {
    code: 404,
    message:
      'release prod/b may not delete ConfigMap prod/x: it is held by release prod/a, release prod/c',
    advice: 'It goes when its last holder drops it',
    caveat: rollbackCaveat('b'),
  });
});
