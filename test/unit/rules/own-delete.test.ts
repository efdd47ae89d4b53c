import { judgeDelete, testDeletes } from '../../support/rule-cases';
import {
  dropping,
  failedDrop,
  installingWithHook,
  owned,
  STALE,
  uninstalling,
  unowned,
  X,
} from '../../support/situations';

const ALLOWED = 'allow own-delete by a';

testDeletes(
  {
    'an upgrade prunes': { records: dropping('a'), expected: ALLOWED },
    'a rollback prunes': {
      records: dropping('a', 1, { status: 'pending-rollback' }),
      expected: ALLOWED,
    },
    'an uninstall deletes': { records: [uninstalling('a')], expected: ALLOWED },
    'a hook makes room for itself': {
      records: [installingWithHook('a', 'pre-install')],
      expected: ALLOWED,
    },
    'a cancelled upgrade goes on pruning': { records: failedDrop('a', 5), expected: ALLOWED },
    'the prune of an upgrade that has gone stale counts as a direct delete': {
      records: dropping('a', STALE),
      expected: 'warn direct-delete',
    },
    'a prune passes where direct deletes are denied': {
      records: dropping('a'),
      policy: { directDeletes: 'deny' },
      expected: ALLOWED,
    },
    'a prune of an object that has lost its marks passes': {
      object: unowned(),
      records: dropping('a'),
      expected: ALLOWED,
    },
    'an upgrade that keeps the object is not behind its delete': {
      records: dropping('a', 1, { objects: X }),
      expected: 'warn direct-delete',
    },
  },
  { object: owned('a') },
);

test('a routine prune stays off the trail, and the client hears nothing', async () => {
  const { entries, response } = await judgeDelete({ object: owned('a'), records: dropping('a') });
  expect(entries).toMatchObject([{ rule: 'own-delete', owner: 'prod/a' }]);
  expect(entries[0].id).toBeUndefined();
  expect(response.warnings).toBeUndefined();
});
