import { judgeUpdate, testUpdates } from '../../support/rule-cases';
import {
  holding,
  HOUR,
  MARK_KEYS,
  owned,
  timeAgo,
  timeAhead,
  unguardedUntil,
  unowned,
} from '../../support/situations';

const override = unguardedUntil(timeAhead(HOUR), 'replacing the database');
const expired = unguardedUntil(timeAgo(1));
const shared = { before: owned('a'), records: [holding('a')] };

testUpdates(
  {
    'setting an override is reported': {
      after: owned('a', override),
      expected: 'allow override-set',
    },
    'also on an object that no release has': {
      before: unowned(),
      after: unowned(override),
      records: [],
      expected: 'allow override-set',
    },
    'so is extending one': {
      before: owned('a', override),
      after: owned('a', unguardedUntil(timeAhead(2 * HOUR))),
      expected: 'allow override-set',
    },
    'keeping one is not': {
      before: owned('a', override),
      after: owned('a', override),
      expected: 'allow nothing-lost',
    },
    'nor is removing one': {
      before: owned('a', override),
      after: owned('a'),
      expected: 'allow nothing-lost',
    },
    'it works in the write that sets it': {
      after: unowned(override),
      expected: ['allow override', 'allow override-set'],
    },
    'one that has passed gets a warning, and lifts nothing': {
      after: unowned(expired),
      expected: ['restore restore', 'warn override-set'],
      restored: MARK_KEYS,
    },
    'one that is no time gets a warning': {
      after: owned('a', unguardedUntil('tomorrow')),
      expected: 'warn override-set',
    },
  },
  shared,
);

test('the entry has the time and the reason', async () => {
  const { entries } = await judgeUpdate({ ...shared, after: owned('a', override) });
  expect(entries).toMatchObject([
    {
      id: expect.any(String),
      owner: 'prod/a',
      reason: 'replacing the database',
      message: 'ConfigMap prod/x is unguarded until 2026-03-01T13:00:00Z',
    },
  ]);
});

test('a long reason is cut short', async () => {
  const after = owned('a', unguardedUntil(timeAhead(HOUR), 'x'.repeat(501)));
  const { entries } = await judgeUpdate({ ...shared, after });
  expect(entries[0].reason).toBe(`${'x'.repeat(497)}...`);
});

test.each([
  [timeAgo(1), 'has no effect: its time has passed'],
  ['tomorrow', 'has no effect: its time is not a time such as 2026-03-01T13:00:00Z'],
  [timeAhead(25 * HOUR), 'more than 24 hours ahead'],
])('the client hears what is wrong with the time %s', async (time, flaw) => {
  const { response } = await judgeUpdate({ ...shared, after: owned('a', unguardedUntil(time)) });
  expect(response.warnings[0]).toContain(flaw);
});

test('a refusal says why the override in the same write did not lift it', async () => {
  const write = { ...shared, after: owned('b', expired), policy: { transfers: 'deny' } };
  const { response } = await judgeUpdate(write);
  expect(response.status).toMatchObject({
    code: 403,
    message: expect.stringContaining('has no effect: its time has passed'),
  });
});
