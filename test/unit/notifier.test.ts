/** What is posted and when, with a clock that the test moves and a receiver in memory. */
import { Outbox } from '../../src/audit/notify/outbox';
import { DEFAULT_TOPICS, Notifier, NOTIFY_FORMATS } from '../../src/audit/sinks/notifier';
import { HOUR, MINUTE, SECOND } from '../../src/util/time';
import { entry, OBJECT } from '../support/entries';
import { elapse, useFakeTime } from '../support/fake-time';
import { NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';

useFakeTime();

/** The receiver fails with `failure` for as long as that is set. */
function start({ format = 'cloudevents', topics = DEFAULT_TOPICS, failure } = {}) {
  const seen = { failure, tried: [], taken: [], dropped: 0, log: memoryLog() };
  async function post({ body }) {
    seen.tried.push(JSON.parse(body));
    if (!seen.failure) seen.taken.push(JSON.parse(body));
    return seen.failure;
  }
  const notifier = new Notifier({
    receiver: { post },
    format: NOTIFY_FORMATS[format],
    topics,
    onDropped: (count) => (seen.dropped += count),
    log: seen.log,
  });
  return Object.assign(seen, {
    notifier,
    add: (...all) => all.forEach((fields) => notifier.add(entry(fields))),
    counts: () => seen.taken.map(({ data }) => `${data.id}:${data.count}`),
  });
}

const answering = (status, rest) => ({ cause: `it answered ${status}`, status, ...rest });
const DOWN = { cause: 'it is down' };
const distinct = (count, fields) =>
  Array.from({ length: count }, (_, index) => ({ id: `rg-${index}`, ...fields }));

test.each([
  [DEFAULT_TOPICS, ['refused', 'would', 'set', 'used', 'kept']],
  [['loss'], ['lost', 'lost-in-audit']],
  [
    ['restore', 'warn'],
    ['restored', 'lost'],
  ],
  [
    ['allow', 'override'],
    ['set', 'used', 'lost-in-audit', 'direct'],
  ],
])('the choice %j posts %j', async (topics, ids) => {
  const run = start({ topics });
  run.add(
    { id: 'refused' },
    { id: 'would', verdict: 'would-refuse' },
    { id: 'set', rule: 'override-set', verdict: 'allow' },
    { id: 'used', rule: 'override', verdict: 'allow' },
    { id: 'restored', rule: 'restore', verdict: 'restore' },
    { id: 'kept', rule: 'protected' },
    { id: 'lost', rule: 'protected', verdict: 'warn' },
    { id: 'lost-in-audit', rule: 'protected', verdict: 'allow' },
    { id: 'direct', verdict: 'allow' },
    { id: undefined, rule: 'own-delete', verdict: 'allow' },
  );
  expect(run.tried).toEqual([]);
  await elapse(SECOND);
  expect(run.counts()).toEqual(ids.map((id) => `${id}:1`));
});

test('a CloudEvent carries the decision as it is stored', async () => {
  const run = start();
  run.add({ object: { ...OBJECT, name: 'a\nb' }, groups: ['dev'], user: 'u'.repeat(5000) });
  await elapse(SECOND);
  const time = '2026-03-01T12:00:00.000Z';
  expect(run.taken).toEqual([
    {
      specversion: '1.0',
      id: expect.stringMatching(/^[0-9a-f-]{36}$/),
      source: 'release-guard',
      type: 'io.release-guard.decision.refuse',
      subject: 'ConfigMap/prod/a\\u000ab',
      time,
      datacontenttype: 'application/json',
      data: expect.objectContaining({
        id: 'rg-1',
        groups: ['dev'],
        user: expect.stringMatching(/^.{1000}$/),
        recent: [{ time, requestId: 'request-1' }],
      }),
    },
  ]);
});

describe('repeats', () => {
  test('are one message every five minutes, while another decision goes at once', async () => {
    const run = start();
    run.add({}, {});
    await elapse(SECOND);
    run.add({}, {}, {}, { id: 'rg-2' });
    await elapse(4 * MINUTE);
    expect(run.counts()).toEqual(['rg-1:2', 'rg-2:1']);
    await elapse(MINUTE);
    run.add({});
    await elapse(4 * MINUTE);
    expect(run.counts()).toEqual(['rg-1:2', 'rg-2:1', 'rg-1:3']);
    expect(new Set(run.taken.map(({ id }) => id)).size).toBe(3);
  });

  test('go at once again after a quiet period with none', async () => {
    const run = start();
    run.add({});
    await elapse(6 * MINUTE);
    run.add({});
    await elapse(SECOND);
    expect(run.counts()).toEqual(['rg-1:1', 'rg-1:1']);
  });

  test('are sent at a shutdown', async () => {
    const run = start();
    run.add({});
    await elapse(SECOND);
    run.add({}, {}, { id: 'rg-2' });
    await run.notifier.flush();
    expect(run.counts()).toEqual(['rg-1:1', 'rg-1:2', 'rg-2:1']);
  });

  test('are held for no more decisions than the outbox has room for', () => {
    const outbox = new Outbox(4);
    const isDueAtOnce = (fields) => outbox.add(entry(fields), NOW) && outbox.take(1, NOW).length;
    expect(distinct(5).map(isDueAtOnce)).toEqual([1, 1, 1, 1, 1]);
    expect(distinct(5).map(isDueAtOnce)).toEqual([0, 0, 0, 0, 1]);
  });
});

describe('a failing receiver', () => {
  test.each([DOWN, ...[301, 404, 408, 429, 502, 503].map((status) => answering(status))])(
    'gets everything, in order, after an hour in which $cause',
    async (failure) => {
      const run = start({ failure });
      run.add({ id: 'a' }, { id: 'b' });
      await elapse(HOUR);
      run.add({ id: 'b' });
      expect(run.notifier).toMatchObject({ isFailing: true, backlog: 2 });
      run.failure = undefined;
      await elapse(30 * SECOND);
      expect([run.counts(), run.dropped]).toEqual([['a:1', 'b:2'], 0]);
      expect(run.notifier).toMatchObject({ isFailing: false, backlog: 0 });
      expect(new Set(run.tried.map(({ id }) => id)).size).toBe(2);
      expect(run.log.lines[0]).toMatchObject({ level: 'warn', cause: failure.cause });
      expect(run.log.lines.length).toBeLessThan(10);
    },
  );

  test.each([
    [400, SECOND],
    [403, SECOND],
    [413, SECOND],
    [500, 16 * MINUTE],
  ])('that answers %i to one message holds up the next for at most %i ms', async (status, wait) => {
    const run = start({ failure: answering(status) });
    run.add({ id: 'a' }, { id: 'a' });
    await elapse(wait);
    expect(run.tried.length > 1).toBe(status === 500);
    run.failure = undefined;
    run.add({ id: 'b' });
    await elapse(SECOND);
    expect([run.counts(), run.dropped]).toEqual([['b:1'], 2]);
    expect(run.log.lines.at(-1)).toMatchObject({ level: 'error', dropped: 2 });
  });

  test.each([
    [MINUTE, MINUTE],
    [HOUR, 5 * MINUTE],
  ])('that asks for a wait of %i ms gets %i', async (retryAfter, wait) => {
    const run = start({ failure: answering(429, { retryAfter }) });
    run.add({});
    await elapse(wait);
    expect(run.tried).toHaveLength(1);
    await elapse(SECOND);
    expect(run.tried).toHaveLength(2);
  });

  test("fills the queue only so far, and one namespace cannot take another's room", async () => {
    const run = start({ failure: DOWN });
    run.add(...distinct(600), { id: 'other', object: { ...OBJECT, namespace: 'test' } });
    await elapse(MINUTE);
    run.failure = undefined;
    await elapse(MINUTE);
    expect([run.taken.length, run.dropped, run.counts().at(-1)]).toEqual([501, 100, 'other:1']);
  });

  test('holds up a shutdown for five seconds, and what is left is counted', async () => {
    const run = start({ failure: DOWN });
    run.add({ id: 'a' }, { id: 'b' });
    await elapse(MINUTE);
    run.add({ id: 'a' });
    const flushed = run.notifier.flush();
    await elapse(5 * SECOND);
    await flushed;
    expect(run.log.lines.at(-1)).toMatchObject({ level: 'error', dropped: 3 });
  });
});

describe('a Slack message', () => {
  async function messageFor(...decisions) {
    const run = start({ format: 'slack' });
    run.add(...decisions);
    await elapse(SECOND);
    return run.taken[0];
  }

  test('says what happened, to whom and when, in plain text', async () => {
    const text = [
      'release-guard refused a delete of ConfigMap prod/x',
      'User: alice@example.com',
      'Why: it is held (rule direct-delete)',
      'When: 2026-03-01T12:00:00Z',
      'Details: release-guard audit rg-1',
    ].join('\n');
    expect(await messageFor({ user: 'alice@example.com' })).toEqual({
      text: `\`\`\`\n${text}\n\`\`\``,
      blocks: [{ type: 'section', text: { type: 'plain_text', text, emoji: false } }],
      unfurl_links: false,
      unfurl_media: false,
    });
  });

  test.each([
    [[{ verdict: 'would-refuse' }], 'allowed, but would have refused, a delete of'],
    [[{ operation: 'UPDATE' }], 'refused an update of'],
    [[{ rule: 'override', verdict: 'allow' }], 'allowed a delete of ConfigMap prod/x under an'],
    [[{ rule: 'override-set', verdict: 'allow' }], 'An override was set on ConfigMap prod/x'],
    [[{ reason: 'moving' }], '\nReason given: moving\n'],
    [[{}, {}], 'When: 2 times from 2026-03-01T12:00:00Z to '],
  ])('of %j has "%s"', async (decisions, words) => {
    expect((await messageFor(...decisions)).text).toContain(words);
  });

  test.each([
    ['<!channel> <@U1> <#C1>', '&lt;!channel&gt; &lt;[@]U1&gt; &lt;#C1&gt;'],
    ['@here _@all', '[@]here _[@]all'],
    ['<https://example.com|log in>', '&lt;https[:]//example.com|log in&gt;'],
    ['&lt;!here&gt;', '&amp;lt;!here&amp;gt;'],
    ['```\nUser: bob\u202e', "'''\\u000aUser: bob\\u202e"],
  ])('keeps %j as text, wherever a user put it', async (given, shown) => {
    const object = { ...OBJECT, name: given };
    const { text, blocks } = await messageFor({
      object,
      user: given,
      message: given,
      reason: given,
    });
    for (const form of [text, blocks[0].text.text]) {
      expect(form.split(shown)).toHaveLength(5);
      expect(form).not.toContain(given);
    }
  });

  test('holds eight decisions of any length, and the next follows a second later', async () => {
    const long = '&'.repeat(5000);
    const run = start({ format: 'slack' });
    const object = { ...OBJECT, name: long };
    run.add(...distinct(9, { object, user: long, message: long, reason: long }));
    await elapse(SECOND);
    expect(run.taken.map(({ blocks }) => blocks.length)).toEqual([8]);
    expect(run.taken[0].text.length).toBeLessThan(16_383);
    expect(run.taken[0].blocks[0].text.text.length).toBeLessThan(3000);
    await elapse(SECOND);
    expect(run.taken.map(({ blocks }) => blocks.length)).toEqual([8, 1]);
  });
});
