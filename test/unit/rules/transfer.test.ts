import { marks, record } from '../../support/objects';
import { expectRefusal, judgeUpdate, testUpdates } from '../../support/rule-cases';
import {
  disownedFrom,
  FLUX_MARKS,
  holding,
  MARK_KEYS,
  owned,
  ownerReference,
  rebuilt,
  timeAgo,
  unowned,
} from '../../support/situations';

const deny = { transfers: 'deny' };
const disowned = unowned(disownedFrom('a'));
const shared = { before: owned('a'), after: owned('b'), records: [holding('a')] };

describe('by default', () => {
  const finalizers = ['example.com/keep'];
  const ownerReferences = [ownerReference('parent')];
  testUpdates(
    {
      'a change of owner gets a warning while the old one holds the object': {
        expected: 'warn transfer by b',
      },
      'and none once it has let go': { records: [], expected: 'allow transfer by b' },
      'a change of namespace alone is a change of owner': {
        after: unowned(marks('a', 'dev')),
        expected: 'warn transfer by dev/a',
      },
      'disowning is a transfer, so the marks stay away': {
        after: disowned,
        expected: 'warn transfer',
      },
      "a note about another release's disowning is none": {
        after: unowned(disownedFrom('b')),
        expected: 'restore restore',
        restored: MARK_KEYS,
      },
      'only finalizers are restored with it': {
        before: owned('a', { finalizers, ownerReferences, ...FLUX_MARKS }),
        after: rebuilt(owned('b')),
        expected: ['restore restore', 'warn transfer by b'],
        restored: finalizers,
      },
    },
    shared,
  );
});

describe('under deny', () => {
  testUpdates(
    {
      'a change of owner is refused while the old one holds the object': {
        expected: 'refuse transfer 403 by b',
      },
      'so is disowning': { after: disowned, expected: 'refuse transfer 403' },
      'a refused write gets no patch': {
        before: owned('a', { finalizers: ['example.com/keep'] }),
        after: rebuilt(owned('b')),
        expected: 'refuse transfer 403 by b',
      },
      'it passes once the old owner has let go': {
        records: [record({ name: 'a' })],
        expected: 'allow transfer by b',
      },
      'a first owner is no transfer': { before: unowned(), expected: 'allow nothing-lost' },
      'nor is a change on a terminating object': {
        before: owned('a', { deletionTimestamp: timeAgo(5) }),
        expected: 'allow nothing-lost',
      },
    },
    { ...shared, policy: deny },
  );
});

test('the refusal names both releases', async () => {
  expectRefusal(await judgeUpdate({ ...shared, policy: deny }), {
    code: 403,
    message:
      'ConfigMap prod/x may not move from release prod/a to release prod/b while prod/a holds it',
    advice: 'The policy denies transfers',
  });
});

test.each([
  ['to release prod/b', owned('b')],
  ['out of Helm', disowned],
])('the warning for a move %s says how to finish it', async (destination, after) => {
  const { entries, response } = await judgeUpdate({ ...shared, after });
  const [{ id }] = entries;
  expect(response.warnings).toEqual([
    `release-guard: ConfigMap prod/x moved from release prod/a ${destination}. [${id}]`,
    'Drop it from prod/a, or its next upgrade takes it back.',
  ]);
});
