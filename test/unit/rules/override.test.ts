import { judgeDelete, testDeletes, testUpdates } from '../../support/rule-cases';
import {
  dropping,
  holding,
  HOUR,
  MARK_KEYS,
  owned,
  rebuilt,
  setBy,
  timeAgo,
  timeAhead,
  unguardedUntil,
  unowned,
} from '../../support/situations';

const REFUSED = 'refuse foreign-owner 404 by a';
const until = (time) => owned('b', unguardedUntil(time));

describe("a prune of another release's object, under an override", () => {
  testDeletes(
    {
      'that ends in an hour': { object: until(timeAhead(HOUR)), expected: 'allow override by a' },
      'that ends in 24 hours': {
        object: until(timeAhead(24 * HOUR)),
        expected: 'allow override by a',
      },
      'that is written in another zone': {
        object: until('2026-03-01T08:00:00-05:00'),
        expected: 'allow override by a',
      },
      'that has passed in its own zone': {
        object: until('2026-03-01T13:00:00+02:00'),
        expected: REFUSED,
      },
      'that has expired': { object: until(timeAgo(1)), expected: REFUSED },
      'that ends this instant': { object: until(timeAgo(0)), expected: REFUSED },
      'that is too far ahead': { object: until(timeAhead(25 * HOUR)), expected: REFUSED },
      'that has no zone': { object: until('2026-03-01T23:00:00'), expected: REFUSED },
      'that is no time': { object: until('true'), expected: REFUSED },
    },
    { records: dropping('a') },
  );
});

const override = unguardedUntil(timeAhead(HOUR), 'replacing the database');

describe('a direct delete that the policy denies', () => {
  testDeletes(
    {
      'passes under an override': { object: owned('a', override), expected: 'allow override' },
      'is refused without one': { object: owned('a'), expected: 'refuse direct-delete 403' },
    },
    { records: [holding('a')], policy: { directDeletes: 'deny' } },
  );
});

describe('a write', () => {
  const finalizer = setBy('operator', { finalizers: ['example.com/keep'] });
  testUpdates(
    {
      'may strip the marks, and the override with them': {
        after: rebuilt(unowned()),
        expected: 'allow override',
      },
      'may not once the override has expired': {
        before: owned('a', unguardedUntil(timeAgo(1))),
        after: rebuilt(unowned()),
        expected: 'restore restore',
        restored: MARK_KEYS,
      },
      "may remove another manager's finalizer": {
        before: owned('a', { ...override, ...finalizer }),
        after: owned('a', override),
        writer: 'kubectl-patch',
        expected: ['allow override', 'allow finalizer-removal'],
      },
      'may make a transfer that the policy denies': {
        after: owned('b', override),
        policy: { transfers: 'deny' },
        expected: ['allow override', 'allow transfer by b'],
      },
      'that loses nothing does not use the override': {
        after: owned('a', override),
        expected: 'allow nothing-lost',
      },
    },
    { before: owned('a', override), records: [holding('a')] },
  );
});

test('its use joins the trail with the reason, and the client hears nothing', async () => {
  const { entries, response } = await judgeDelete({
    object: owned('b', override),
    records: dropping('a'),
  });
  expect(entries).toMatchObject([
    {
      id: expect.any(String),
      owner: 'prod/b',
      reason: 'replacing the database',
      message: 'ConfigMap prod/x is unguarded until 2026-03-01T13:00:00Z',
    },
  ]);
  expect(response.warnings).toBeUndefined();
});
