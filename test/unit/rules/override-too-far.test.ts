/** An override that was set more than a day ahead must not start to work as its time draws near. */
import { applyPatch } from 'fast-json-patch';
import { judgeUpdate, testDeletes } from '../../support/rule-cases';
import {
  dropping,
  holding,
  HOUR,
  owned,
  setBy,
  timeAgo,
  timeAhead,
  unguardedUntil,
  withMetadata,
} from '../../support/situations';

const DAY = 24 * HOUR;
const UNTIL = 'release-guard.io/unguarded-until';
const REFUSED = 'refuse foreign-owner 404 by a';

/** An object whose override ends in half a day, and whose manager last wrote so long ago. */
function lastWritten(secondsAgo) {
  const metadata = setBy('script', unguardedUntil(timeAhead(DAY / 2)));
  metadata.managedFields[0].time = timeAgo(secondsAgo);
  return owned('b', metadata);
}

/** The object that the API server stores, once it has applied the response's patch. */
async function storedAfter(write) {
  const { response } = await judgeUpdate({ records: [holding('b')], writer: 'script', ...write });
  expect(response.allowed).toBe(true);
  const patch = response.patch ? JSON.parse(Buffer.from(response.patch, 'base64').toString()) : [];
  return applyPatch(JSON.parse(JSON.stringify(write.after)), patch, true).newDocument;
}

describe('a write that sets an override seven days ahead', () => {
  const write = { before: owned('b'), after: owned('b', unguardedUntil(timeAhead(7 * DAY))) };

  test('loses it where the guard enforces', async () => {
    expect(await storedAfter(write)).toEqual(write.before);
  });

  test.each(['warn', 'audit'])('is left as it is in %s mode', async (mode) => {
    expect(await storedAfter({ ...write, policy: { mode } })).toEqual(write.after);
  });
});

describe("a prune of another release's object, half a day before its override ends", () => {
  testDeletes(
    {
      'is refused if that was set six and a half days ago': {
        object: lastWritten(6.5 * DAY),
        expected: REFUSED,
      },
      'passes if that was set half a day ago': {
        object: lastWritten(DAY / 2),
        expected: 'allow override by a',
      },
    },
    { records: dropping('a') },
  );
});

describe('a later write by the same manager, which renews the time in managedFields', () => {
  const after = withMetadata(lastWritten(0), { labels: { touched: 'yes' } });

  test('loses an override that was too far ahead, and keeps its other changes', async () => {
    const { metadata } = await storedAfter({ before: lastWritten(6.5 * DAY), after });
    expect(Object.keys(metadata.annotations)).not.toContain(UNTIL);
    expect(metadata.labels.touched).toBe('yes');
  });

  test('keeps an override that was sound', async () => {
    expect(await storedAfter({ before: lastWritten(DAY / 2), after })).toEqual(after);
  });

  test('is not covered by the override that it carries along', async () => {
    const { entries } = await judgeUpdate({
      before: lastWritten(6.5 * DAY),
      after: withMetadata(after, { annotations: { 'meta.helm.sh/release-name': 'a' } }),
      records: [holding('b')],
      policy: { transfers: 'deny' },
    });
    expect(entries).toContainEqual(
      expect.objectContaining({ verdict: 'refuse', rule: 'transfer' }),
    );
  });
});
