import { ApiError } from '../../src/kube/api';
import {
  declaredHooks,
  hasHooks,
  isArmed,
  secretOf,
  withLiveHooks,
} from '../../src/kube/live-hooks';
import { HookKeeper } from '../../src/server/hooks/keeper';
import { OVERLAP, PLAIN, Secrets } from '../../src/server/hooks/secrets';

const [ONE, TWO] = ['1', '2'].map((digit) => digit.repeat(32));

const hook = (name, rest) => ({
  name,
  clientConfig: { service: { name: 'release-guard', namespace: 'guard', path: '/validate' } },
  failurePolicy: 'Ignore',
  objectSelector: {},
  matchConditions: [{ name: 'some', expression: 'true' }],
  ...rest,
});
const annotations = {
  'release-guard.io/fails-closed': 'owned',
  'release-guard.io/namespace': 'guard',
};
const CHARTS = {
  metadata: { annotations, resourceVersion: '1' },
  webhooks: [hook('owned'), hook('stamp', { objectSelector: { matchLabels: { owner: 'helm' } } })],
};
const live = (secret, isProven, from = CHARTS) => ({
  ...from,
  webhooks: withLiveHooks(from, secret, isProven),
});
const closedIn = ({ webhooks }) =>
  webhooks.filter(({ failurePolicy }) => failurePolicy === 'Fail').map(({ name }) => name);

describe('the live hooks', () => {
  test('fail closed only once they are proven, and then need no probe', () => {
    const [waiting, armed] = [live(ONE, false), live(ONE, true)];
    expect([CHARTS, waiting, armed].map(closedIn)).toEqual([[], [], ['live.owned']]);
    expect([CHARTS, waiting, armed].map(isArmed)).toEqual([false, false, true]);
    expect([waiting, armed].map(({ webhooks }) => webhooks.length)).toEqual([5, 4]);
  });

  test("give the chart's own back unchanged, however often they are made", () => {
    const again = live(TWO, true, live(ONE, false));
    expect([secretOf(CHARTS), secretOf(again)]).toEqual([undefined, TWO]);
    expect(declaredHooks(again)).toEqual(CHARTS.webhooks);
    expect(again).toEqual(live(TWO, true));
  });

  test('are not written again for their order', () => {
    const { webhooks } = live(ONE, true);
    expect(hasHooks({ webhooks: webhooks.toReversed() }, webhooks)).toBe(true);
    expect(hasHooks(live(TWO, true), webhooks)).toBe(false);
  });
});

describe('a secret', () => {
  const accepted = (secrets, now) => [PLAIN, ONE, TWO].filter((one) => secrets.accepts(one, now));

  test('counts for a moment after it is replaced, and no longer', () => {
    const secrets = new Secrets(true);
    secrets.learn([live(ONE, true)], 0);
    secrets.learn([live(TWO, true)], 100);
    secrets.learn([live(TWO, true)], 200);
    expect(accepted(secrets, 99 + OVERLAP)).toEqual([ONE, TWO]);
    expect(accepted(secrets, 100 + OVERLAP)).toEqual([TWO]);
  });

  test.each([
    ['a configuration still has plain paths', true, [CHARTS, live(ONE, true)], [PLAIN, ONE]],
    ["the chart's guard is switched off", true, [], []],
    ['another guard has no configuration', false, [], [PLAIN]],
  ])('when %s', (_when, registeredOnly, configurations, expected) => {
    const secrets = new Secrets(registeredOnly);
    secrets.learn(configurations, 0);
    expect(accepted(secrets, 0)).toEqual(expected);
  });

  test("is taken out of the API server's errors", () => {
    const error = new ApiError(
      500,
      `Post "https://guard.svc:443/validate/${ONE}?timeout=10s": EOF`,
    );
    expect(error.message).toBe('Post "https://guard.svc:443/validate/(secret)?timeout=10s": EOF');
  });

  test('is replaced as a replica starts, and again after five minutes', async () => {
    let stored = live(ONE, true);
    let reads = 0;
    const call = async (method, path, { body }) => {
      if (path.includes('/mutating')) throw new ApiError(404, 'not found');
      if (method === 'GET') reads++;
      else stored = { ...body, metadata: { annotations, resourceVersion: `v${reads}` } };
      return stored;
    };
    const log = { info() {}, debug() {} };
    const keeper = new HookKeeper({ api: { call }, namespace: 'guard', isReady: () => true, log });
    const secretAfter = async (minutes) => {
      jest.spyOn(performance, 'now').mockReturnValue(minutes * 60_000);
      keeper.wake();
      for (const before = reads; reads === before;) await new Promise(setImmediate);
      await new Promise(setImmediate);
      return secretOf(stored);
    };
    const stopping = new AbortController();
    jest.spyOn(performance, 'now').mockReturnValue(0);
    try {
      await keeper.start(stopping.signal);
      const atStart = secretOf(stored);
      expect(atStart).not.toBe(ONE);
      expect(await secretAfter(4)).toBe(atStart);
      expect(await secretAfter(6)).not.toBe(atStart);
      expect(isArmed(stored)).toBe(true);
    } finally {
      stopping.abort();
      jest.restoreAllMocks();
    }
  });
});
