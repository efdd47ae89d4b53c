import { ago } from '../../support/judge';
import { record } from '../../support/objects';
import { testDeletes } from '../../support/rule-cases';
import {
  dropping,
  failedDrop,
  holding,
  installingWithHook,
  owned,
  STALE,
  stamp,
  uninstalling,
  unreadable,
  upgrading,
} from '../../support/situations';

const BY_A = 'refuse foreign-owner 404 by a';
const BY_A_AT_REST = 'refuse foreign-owner 403 by a';

describe('the suspects', () => {
  testDeletes(
    {
      "another user's release is no suspect": {
        records: [holding('b'), ...dropping('a', 1, { stamp: stamp(1, { user: 'bob' }) })],
        expected: 'warn direct-delete',
      },
      "it is one for that user's own delete": {
        records: [holding('b'), ...dropping('a', 1, { stamp: stamp(1, { user: 'bob' }) })],
        user: 'bob',
        expected: BY_A,
      },
      "a record with no stamp is anyone's": {
        records: dropping('a', 1, { stamp: undefined, createdAt: ago(1) }),
        expected: BY_A,
      },
      'a failure drops for two minutes': { records: failedDrop('a', 119), expected: BY_A_AT_REST },
      'and no longer': { records: failedDrop('a', 121), expected: 'warn direct-delete' },
      'and still after its rollback has finished': {
        records: [
          holding('a', { status: 'superseded' }),
          record({
            name: 'a',
            version: 2,
            status: 'superseded',
            stamp: stamp(5, { operation: 'upgrade' }),
          }),
          holding('a', { version: 3 }),
        ],
        expected: BY_A_AT_REST,
      },
      'an operation is fresh until staleAfter': {
        records: dropping('a', 59),
        policy: { staleAfter: '1m' },
        expected: BY_A,
      },
      'and stale from then on': {
        records: dropping('a', 61),
        policy: { staleAfter: '1m' },
        expected: 'refuse foreign-owner 403 by a',
      },
      'a pending revision below the highest is a suspect, but not in flight': {
        records: [...dropping('a'), record({ name: 'a', version: 3 })],
        expected: BY_A_AT_REST,
      },
      'and no suspect once it has been silent for staleAfter': {
        records: [...dropping('a', STALE), record({ name: 'a', version: 3 })],
        expected: 'allow unclaimed',
      },
      'an unreadable pending revision may be dropping anything': {
        records: [holding('a'), unreadable(upgrading('a'))],
        expected: BY_A,
      },
      'a hook of the running operation is dropped': {
        records: [installingWithHook('a', 'post-install')],
        expected: 'refuse foreign-owner 403 by a',
      },
      'a hook of another operation is not expected to go, but still makes a suspect': {
        records: [installingWithHook('a', 'pre-upgrade')],
        expected: BY_A,
      },
      'an untrusted record still tells who is deleting': {
        records: [uninstalling('a', { storedIn: 'tenant' })],
        policy: { trustedNamespaces: [] },
        expected: BY_A,
      },
    },
    { object: owned('b') },
  );
});

describe('their order', () => {
  testDeletes(
    {
      'a running suspect beats an owner that has just failed': {
        records: [...dropping('a'), ...failedDrop('b', 5)],
        expected: BY_A,
      },
      'a fresh suspect beats a stale owner': {
        records: [...dropping('a'), ...dropping('b', STALE)],
        expected: BY_A,
      },
      'one that has just failed beats a stale owner': {
        records: [...failedDrop('a', 5), ...dropping('b', STALE)],
        expected: BY_A_AT_REST,
      },
      'of two that have just failed, the owner is not blamed while it holds the object': {
        records: [
          ...failedDrop('b', 1),
          holding('b', { version: 3 }),
          holding('a', { status: 'superseded' }),
          record({ name: 'a', version: 2, status: 'failed', stamp: stamp(5) }),
          record({ name: 'a', version: 3 }),
        ],
        expected: BY_A_AT_REST,
      },
      'the owner wins among fresh suspects': {
        records: [...dropping('a', 1), ...dropping('b', 60)],
        expected: 'allow own-delete by b',
      },
      'the newest wins among others': {
        object: owned('c'),
        records: [...dropping('a', 9), ...dropping('b', 2)],
        expected: 'refuse foreign-owner 404 by b',
      },
      'a tie goes to the first name': {
        records: [...dropping('a'), ...dropping('c')],
        expected: BY_A,
      },
      'in whatever order a replica read the records': {
        records: [...dropping('c'), ...dropping('a')],
        expected: BY_A,
      },
    },
    { object: owned('b') },
  );
});
