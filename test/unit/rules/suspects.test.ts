/** Release a once had the object, and b has adopted it. Alice runs both unless a case differs. */
import { record } from '../../support/objects';
import { testDeletes } from '../../support/rule-cases';
import {
  dropping,
  failedDrop,
  holding,
  hookOn,
  HOUR,
  owned,
  STALE,
  stamp,
  uninstalling,
  uninstallingWithHook,
  unreadable,
  upgrading,
  X,
} from '../../support/situations';

const BY_A = 'refuse foreign-owner 404 by a';
const BY_A_AT_REST = 'refuse foreign-owner 403 by a';
const HELD = 'refuse held-by-another 404 by b';
const BY_OWNER = 'allow own-delete by b';
const DIRECT = 'warn direct-delete';
const DENY = { directDeletes: 'deny' };

const shared = { object: owned('b') };
const revision = (version, status, rest) => record({ name: 'a', version, status, ...rest });
const rollingBack = revision(3, 'pending-rollback', { stamp: stamp(1) });
const droppingAfterHook = (name, event = 'pre-upgrade') =>
  dropping(name, 1, { hooks: hookOn(event) });
const keeping = (name) => dropping(name, 1, { objects: X });

describe('what a release once listed', () => {
  const past = [holding('b'), holding('a', { status: 'superseded' }), revision(2, 'deployed')];
  const kept = [
    holding('b'),
    revision(1, 'superseded'),
    revision(2, 'uninstalled', { objects: X }),
  ];
  testDeletes(
    {
      'in an uninstalled revision, as it rolls back': {
        records: [...kept, rollingBack],
        expected: BY_A,
      },
      'in an uninstalled revision, at rest': { records: kept, expected: DIRECT },
      'in a revision that failed long ago, as it rolls back': {
        records: [
          holding('b'),
          revision(1, 'deployed'),
          revision(2, 'failed', { objects: X, stamp: stamp(HOUR) }),
          rollingBack,
        ],
        expected: BY_A,
      },
      'in a past revision, during any operation': {
        records: [...past, rollingBack],
        expected: BY_A,
      },
      'in a past revision, at rest': { records: past, expected: DIRECT },
      "in a past revision, for another user's delete": {
        records: [...past, rollingBack],
        user: 'bob',
        expected: DIRECT,
      },
      'in no revision': {
        records: [holding('b'), revision(2, 'deployed'), rollingBack],
        expected: DIRECT,
      },
      'in a record that cannot be read, as it is uninstalled': {
        records: [holding('b'), unreadable(uninstalling('a'))],
        expected: BY_A,
      },
      'in a record that cannot be read, once that uninstall is stale': {
        records: [holding('b'), unreadable(uninstalling('a', { stamp: stamp(STALE) }))],
        expected: DIRECT,
      },
    },
    shared,
  );
});

describe('a release deletes what its new revision still lists', () => {
  testDeletes(
    {
      'while another holds it': { records: [...keeping('b'), holding('a')], expected: HELD },
      'while no other does': { records: keeping('b'), expected: DIRECT },
      'which lends no rights under directDeletes: deny': {
        records: keeping('b'),
        policy: DENY,
        expected: 'refuse direct-delete 403',
      },
      'as an expected delete does': { records: dropping('b'), policy: DENY, expected: BY_OWNER },
    },
    { ...shared, noted: [] },
  );
});

describe("the owner's uninstall has a pre-delete hook", () => {
  const waiting = uninstallingWithHook('b', 'Running');
  const rerun = uninstallingWithHook('b', 'Running', { hookAge: 600 });
  testDeletes(
    {
      'while it waits or has failed, the other release is blamed': {
        records: [waiting, ...dropping('a')],
        expected: BY_A,
      },
      'however long ago that was': {
        records: [
          uninstallingWithHook('b', 'Running', { age: 9 * HOUR, hookAge: 9 * HOUR }),
          ...dropping('a'),
        ],
        expected: BY_A,
      },
      'and the owner still holds the object': {
        records: [waiting],
        policy: DENY,
        expected: 'refuse direct-delete 403',
      },
      'once the hook has passed, the owner deletes it': {
        records: [uninstallingWithHook('b', 'Succeeded'), ...dropping('a')],
        expected: BY_OWNER,
      },
      'so does a rerun with --no-hooks': { records: [rerun], policy: DENY, expected: BY_OWNER },
    },
    { ...shared, noted: [] },
  );
});

describe('two suspects', () => {
  testDeletes(
    {
      'an owner that a pre-upgrade hook can stop has not let go': {
        records: [...droppingAfterHook('b'), ...dropping('a')],
        expected: BY_A,
      },
      'nor has one with a pre-rollback hook': {
        records: [
          ...dropping('b', 1, { status: 'pending-rollback', hooks: hookOn('pre-rollback') }),
          ...dropping('a'),
        ],
        expected: BY_A,
      },
      'one with only a post-upgrade hook has': {
        records: [...droppingAfterHook('b', 'post-upgrade'), ...dropping('a')],
        expected: BY_OWNER,
      },
      'alone, an owner with a pre-hook deletes its object': {
        records: droppingAfterHook('b'),
        policy: DENY,
        expected: BY_OWNER,
      },
      'a holder with a pre-hook has not let go either': {
        records: [...dropping('b'), ...droppingAfterHook('a')],
        expected: HELD,
      },
      "another user's leaving owner does not excuse alice's release": {
        records: [...dropping('b', 1, { stamp: stamp(1, { user: 'bob' }) }), ...dropping('a')],
        expected: BY_A,
      },
    },
    shared,
  );
});

describe('one service account writes the records, and another deletes', () => {
  const writer = { user: 'system:serviceaccount:ops:writer' };
  const run = (name, age = 1, rest = {}) =>
    dropping(name, age, { stamp: stamp(age, writer), ...rest });
  testDeletes(
    {
      "another's object is refused": { records: [holding('b'), ...run('a')], expected: BY_A },
      'its own object goes': { records: run('b'), policy: DENY, expected: 'allow unclaimed' },
      'but after a pre-hook it still holds that, and the account gains no rights': {
        records: run('b', 1, { hooks: hookOn('pre-upgrade') }),
        policy: DENY,
        expected: 'refuse direct-delete 403',
      },
      'a person is not taken for it': {
        records: [holding('b'), ...run('a')],
        user: 'bob',
        expected: DIRECT,
      },
      'nor is any account once the operation is stale': {
        records: [holding('b'), ...run('a', STALE)],
        expected: 'refuse unknown-sender 403',
      },
      'or has failed': {
        records: [holding('b'), ...run('a', 1, { status: 'failed' })],
        expected: 'refuse unknown-sender 403',
      },
      'or keeps the object': {
        records: [holding('b'), ...run('a', 1, { objects: X })],
        expected: 'refuse unknown-sender 403',
      },
    },
    { ...shared, user: 'system:serviceaccount:ops:deleter' },
  );
});

describe('a 404, on which kubectl would wait for ever', () => {
  testDeletes(
    {
      'is not sent after a failure': { records: failedDrop('a', 1), expected: BY_A_AT_REST },
      'is sent while a rollback follows it': {
        records: [...failedDrop('a', 1), rollingBack],
        expected: BY_A,
      },
    },
    shared,
  );
});

describe('a surrender', () => {
  testDeletes(
    {
      'is noted when the owner drops what another holds': {
        records: [...dropping('b'), holding('a')],
        expected: HELD,
        noted: ['prod/b'],
      },
      'also after a pre-hook': {
        records: [...droppingAfterHook('b'), holding('a')],
        expected: HELD,
        noted: ['prod/b'],
      },
      'is not noted after a failure': {
        records: [...failedDrop('b', 1), holding('a')],
        expected: 'refuse held-by-another 403 by b',
      },
      'nor while its uninstall is in a hook': {
        records: [uninstallingWithHook('b', 'Running'), holding('a')],
        expected: 'refuse held-by-another 403 by b',
      },
      "nor for another release's delete": {
        records: [holding('b'), holding('a'), upgrading('a')],
        expected: BY_A,
      },
    },
    { ...shared, noted: [] },
  );
});

describe('a far-fetched suspect, beside an owner whose upgrade has a pre-hook', () => {
  const onceListed = [holding('a', { status: 'superseded' }), record({ name: 'a', version: 2 })];
  testDeletes(
    {
      'is left out if it is stale and only once listed the object': {
        records: [...droppingAfterHook('b'), ...onceListed, upgrading('a', STALE, { version: 3 })],
        expected: 'allow own-delete by b',
      },
      'counts while it is in flight': {
        records: [...droppingAfterHook('b'), ...onceListed, upgrading('a', 1, { version: 3 })],
        expected: BY_A,
      },
      'is left out if it is unreadable': {
        records: [...droppingAfterHook('b'), unreadable(uninstalling('a'))],
        expected: 'allow own-delete by b',
      },
      'counts if it is unreadable and the owner is not dropping the object': {
        records: [holding('b'), upgrading('b', 1, { objects: X }), unreadable(uninstalling('a'))],
        expected: BY_A,
      },
    },
    { object: owned('b') },
  );
});
