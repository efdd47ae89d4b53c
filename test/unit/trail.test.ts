/** The trail's sinks, seen through the log's lines, the metrics and what reaches the cluster. */
import pino from 'pino';
import { followDecisions, listDecisions } from '../../src/audit/query';
import { setUpAudit } from '../../src/audit/setup';
import { Trail } from '../../src/audit/sinks/sink';
import { createLog } from '../../src/server/log';
import { DAY, MINUTE, SECOND } from '../../src/util/time';
import { entry, OBJECT } from '../support/entries';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { NOW } from '../support/judge';
import { ScriptedApi } from '../support/scripted-api';

useFakeTime();
const stopping = useStopping();

const DECISIONS = 'guarddecisions';
const LIMITS = { retention: 30 * DAY, maxRecordsPerNamespace: 100, maxRecords: 100 };

let api;
let output;
beforeEach(() => {
  api = new ScriptedApi();
  output = [];
  jest.spyOn(pino, 'destination').mockReturnValue({ write: (text) => output.push(text) });
  // Each log adds a listener for the process's exit, and these tests make many logs.
  jest.spyOn(process, 'on').mockReturnValue(process);
});
afterEach(() => jest.restoreAllMocks());

function newTrail({ level = 'info', limits, options, readings } = {}) {
  const log = createLog(level);
  const { trail, metrics, start } = setUpAudit({
    api,
    guardNamespace: 'guard',
    options: { ...LIMITS, ...limits, ...options },
    log,
    ledgerFindings: () => [],
    onStoring() {},
    readings: {
      releases: () => 0,
      ledgerSilence: () => 0,
      isBarrierFailing: () => false,
      ledgerFullness: () => 0,
      findings: async () => ({}),
      retainedSizes: () => [],
      certificateExpiry: () => undefined,
      ...readings,
    },
  });
  return {
    log,
    metrics,
    report: (decision, isSilent = false) => trail.report(decision, isSilent),
    flush: () => trail.flush(),
    startBackground: () => start(stopping.signal()),
  };
}

const logged = () => output.join('').split('\n').filter(Boolean).map(JSON.parse);
const storedIds = () => api.all(DECISIONS).map(({ metadata }) => metadata.name);

async function reading({ metrics }, series) {
  const lines = (await metrics.registry.metrics()).split('\n');
  const line = lines.find((candidate) => candidate.startsWith(`release_guard_${series} `));
  return line && Number(line.split(' ').at(-1));
}

/** Stores decisions as another replica would. */
async function storeElsewhere(...decisions) {
  const trail = newTrail();
  for (const decision of decisions) trail.report(entry(decision));
  await trail.flush();
}

test('the trail hands an entry to every sink, and its flush waits for the slowest', async () => {
  let finishSlow;
  const quick = { add: jest.fn(), flush: jest.fn().mockResolvedValue() };
  const slow = { add: jest.fn(), flush: () => new Promise((resolve) => (finishSlow = resolve)) };
  const trail = new Trail([slow, quick]);
  trail.report(entry(), true);
  expect(slow.add.mock.calls).toEqual([[entry(), true]]);
  expect(quick.add.mock.calls).toEqual([[entry(), true]]);

  const onFlushed = jest.fn();
  trail.flush().then(onFlushed);
  await settle();
  expect(quick.flush).toHaveBeenCalled();
  expect(onFlushed).not.toHaveBeenCalled();
  finishSlow();
  await settle();
  expect(onFlushed).toHaveBeenCalled();
});

describe('the log', () => {
  test.each([
    ['a refusal', 'error', {}, false, ['warn']],
    ['an allowed delete on the trail', 'error', { verdict: 'allow' }, false, ['info']],
    ['a routine decision', 'info', { id: undefined }, false, ['info']],
    ['a routine decision', 'warn', { id: undefined }, false, []],
    ['a silent decision', 'info', { id: undefined }, true, []],
    ['a silent decision', 'debug', { id: undefined }, true, ['debug']],
  ])('of %s at the level %s', (_name, level, fields, silent, levels) => {
    const { report, log } = newTrail({ level });
    report(entry(fields), silent);
    log.flush();
    expect(logged().map((line) => line.level)).toEqual(levels);
  });

  test('holds decisions for one write, but not past a line of its own', () => {
    const { report, log } = newTrail();
    jest.setSystemTime(NOW + 7);
    report(entry());
    expect(output).toEqual([]);
    log.error({ cause: 'why' }, 'what');
    const time = '2026-03-01T12:00:00.007Z';
    expect(output).toHaveLength(1);
    expect(logged()).toEqual([
      { level: 'warn', time, msg: 'decision', ...entry() },
      { level: 'error', time, msg: 'what', cause: 'why' },
    ]);
  });

  test("keeps a user's text whole, in a form that a terminal does not act on", () => {
    const { report, log } = newTrail();
    const user = 'a\n\x1b[2J\x9b\u2028\u202eb';
    report(entry({ user }));
    log.flush();
    expect(output.join('')).toMatch(/^[ -~]+\n$/);
    expect(logged()).toMatchObject([{ user }]);
  });
});

describe('stored decisions', () => {
  test('fold repeats into one write, and add up across replicas', async () => {
    const trail = newTrail();
    for (let repeat = 0; repeat < 3; repeat++) trail.report(entry());
    expect(await reading(trail, 'audit_backlog')).toBe(1);
    await elapse(SECOND);
    expect(api.sent({ method: 'POST', plural: DECISIONS })).toHaveLength(1);
    expect(await reading(trail, 'audit_backlog')).toBe(0);
    await storeElsewhere({});
    const seen = { firstSeen: '2026-03-01T12:00:00.000Z', lastSeen: '2026-03-01T12:00:01.000Z' };
    expect(api.all(DECISIONS)).toMatchObject([{ spec: { count: 4, user: 'alice', ...seen } }]);
  });

  test('leave out a decision that is not on the trail, which is only counted', async () => {
    const trail = newTrail();
    trail.report(entry({ id: undefined, verdict: 'allow' }));
    await trail.flush();
    expect(api.requests).toEqual([]);
    expect(await reading(trail, 'decisions_total{rule="direct-delete",verdict="allow"}')).toBe(1);
  });

  test('wait for the end of a burst, but not for a trickle after it', async () => {
    const trail = newTrail();
    const send = async (prefix, count) => {
      for (let index = 0; index < count; index++) trail.report(entry({ id: `${prefix}-${index}` }));
      await elapse(SECOND);
    };
    for (const second of [1, 2, 3, 4]) await send(`burst-${second}`, 30);
    expect(storedIds()).toEqual([]);
    for (const second of [1, 2, 3, 4]) await send(`trickle-${second}`, 1);
    expect(storedIds().length).toBeGreaterThan(120);
  });

  test('outlast an outage', async () => {
    const recover = api.fail({ plural: DECISIONS }, 503, Infinity);
    newTrail().report(entry());
    await elapse(MINUTE);
    expect(storedIds()).toEqual([]);
    recover();
    await elapse(2 * SECOND);
    expect(api.all(DECISIONS)).toMatchObject([{ spec: { count: 1 } }]);
  });

  test('are counted as dropped if the outage outlasts the shutdown', async () => {
    api.fail({ plural: DECISIONS }, 503, Infinity);
    const trail = newTrail();
    trail.report(entry());
    trail.report(entry());
    const flushed = trail.flush();
    await elapse(15 * SECOND);
    await flushed;
    expect(await reading(trail, 'audit_dropped_total{sink="records"}')).toBe(2);
    expect(logged().at(-1)).toMatchObject({ level: 'error', dropped: 2 });
  });
});

describe('Events', () => {
  const role = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'ClusterRole' };

  test.each([
    [
      'a refusal',
      {},
      {
        metadata: { namespace: 'prod' },
        involvedObject: { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'x' },
        type: 'Warning',
        reason: 'GuardRefused',
        message: '[rg-1] it is held (user alice)',
      },
    ],
    ['an allowed delete', { verdict: 'allow' }, { type: 'Normal', reason: 'GuardAllowed' }],
    ['audit mode', { verdict: 'would-refuse' }, { type: 'Warning', reason: 'GuardWouldRefuse' }],
    [
      'a cluster-scoped object',
      { object: { ...role, namespace: '', name: 'x' } },
      { metadata: { namespace: 'default' }, involvedObject: { apiVersion: `${role.group}/v1` } },
    ],
    ['a line break', { user: 'a\nb' }, { message: '[rg-1] it is held (user a\\u000ab)' }],
    [
      'a long message',
      { message: 'm'.repeat(2000) },
      { message: expect.stringMatching(/^.{900,1000}$/) },
    ],
  ])('describe %s', async (_name, fields, event) => {
    await storeElsewhere(fields);
    expect(api.all('events')).toMatchObject([event]);
  });

  test.each([
    [4, 1],
    [5, 2],
  ])('for a repeat after %i minutes number %i', async (minutes, events) => {
    const trail = newTrail();
    trail.report(entry());
    jest.setSystemTime(NOW + minutes * MINUTE);
    trail.report(entry());
    await trail.flush();
    expect(api.all('events')).toHaveLength(events);
  });

  test('are limited to 50 at once and 5 a second, while every decision is stored', async () => {
    const trail = newTrail();
    for (let index = 0; index < 60; index++) trail.report(entry({ id: `burst-${index}` }));
    await elapse(SECOND);
    for (let index = 0; index < 10; index++) trail.report(entry({ id: `later-${index}` }));
    await trail.flush();
    expect(api.all('events')).toHaveLength(55);
    expect(await reading(trail, 'audit_dropped_total{sink="events"}')).toBe(15);
    expect(storedIds()).toHaveLength(70);
  });

  test('are counted as dropped when refused, and not sent again', async () => {
    api.fail({ plural: 'events' }, 403);
    const trail = newTrail();
    trail.report(entry());
    await elapse(MINUTE);
    expect(api.sent({ plural: 'events' })).toHaveLength(1);
    expect(await reading(trail, 'audit_dropped_total{sink="events"}')).toBe(1);
  });
});

test('the metrics show a notification that is retried, and then that it was dropped', async () => {
  const post = jest.fn().mockResolvedValue({ cause: 'it is down' });
  const options = { notifyReceiver: { post }, notifyFormat: 'slack', notifyOn: ['refuse'] };
  const trail = newTrail({ options });
  const series = ['notify_failing', 'notify_backlog', 'audit_dropped_total{sink="notifications"}'];
  const readings = () => Promise.all(series.map((one) => reading(trail, one)));
  trail.report(entry());
  await elapse(SECOND);
  expect(await readings()).toEqual([1, 1, 0]);
  expect(storedIds()).toEqual(['rg-1']);
  post.mockResolvedValue({ cause: 'it says no', status: 400 });
  await elapse(SECOND);
  expect(await readings()).toEqual([0, 0, 1]);
});

test.each([
  [true, 1],
  [undefined, 0],
])('with openReports %s, a new decision makes %i reports', async (openReports, count) => {
  const trail = newTrail({ options: { openReports } });
  trail.startBackground();
  trail.report(entry());
  await elapse(5 * SECOND);
  expect(api.all('reports')).toHaveLength(count);
});

describe('metrics', () => {
  test.each([
    ['ledger_releases', { releases: () => 3 }, 3],
    ['ledger_silence_seconds', { ledgerSilence: () => 2500 }, 2.5],
    ['certificate_expiry_timestamp_seconds', { certificateExpiry: () => NOW }, NOW / SECOND],
    ['certificate_expiry_timestamp_seconds', {}, 0],
    ['findings{type="contested"}', { findings: async () => ({ contested: 2 }) }, 2],
    ['ledger_fullness_ratio', { ledgerFullness: () => 0.25 }, 0.25],
    // An alert on an increase needs these to exist before the first one is counted.
    ['decisions_total{rule="direct-delete",verdict="refuse"}', {}, 0],
    ['decisions_total{rule="foreign-owner",verdict="would-refuse"}', {}, 0],
    ['decisions_total{rule="override",verdict="allow"}', {}, 0],
    ['decisions_total{rule="override-set",verdict="allow"}', {}, 0],
    ['decisions_total{rule="override-set",verdict="warn"}', {}, 0],
    ['decisions_total{rule="protected",verdict="allow"}', {}, 0],
    ['decisions_total{rule="protected",verdict="warn"}', {}, 0],
    ['audit_dropped_total{sink="records"}', {}, 0],
    ['audit_dropped_total{sink="notifications"}', {}, 0],
  ])('have %s', async (series, readings, value) => {
    expect(await reading(newTrail({ readings }), series)).toBe(value);
  });

  test('time the answered requests, and count the failed ones apart', async () => {
    const trail = newTrail();
    trail.metrics.observeRequest('delete', 200, 0.25);
    trail.metrics.observeRequest('delete', 400, 2);
    expect(await reading(trail, 'request_duration_seconds_sum{route="delete"}')).toBe(0.25);
    expect(await reading(trail, 'request_errors_total{route="delete",code="400"}')).toBe(1);
  });
});

describe('the retention sweep', () => {
  beforeEach(async () => {
    await storeElsewhere({ id: 'old' });
    jest.setSystemTime(NOW + 20 * DAY);
    await storeElsewhere({ id: 'refusal' });
    jest.setSystemTime(NOW + 31 * DAY);
    await storeElsewhere(
      { id: 'routine', verdict: 'restore' },
      { id: 'elsewhere', verdict: 'restore', object: { ...OBJECT, namespace: 'test' } },
    );
  });

  async function sweep(limits) {
    const trail = newTrail({ limits });
    trail.startBackground();
    await settle();
    return trail;
  }

  test.each([
    [{}, ['elsewhere', 'refusal', 'routine']],
    [{ maxRecordsPerNamespace: 1 }, ['elsewhere', 'refusal']],
    [{ maxRecords: 1 }, ['refusal']],
  ])('with the limits %j keeps %j', async (limits, kept) => {
    const trail = await sweep(limits);
    expect(storedIds().sort()).toEqual(kept);
    expect(await reading(trail, 'audit_evicted_total')).toBe(4 - kept.length);
  });

  test.each([
    ['repeated', () => storeElsewhere({ id: 'old' }), true],
    ['deleted by another replica', () => api.remove(DECISIONS, api.all(DECISIONS)[0]), false],
  ])('passes over a decision that has just been %s', async (_name, meanwhile, isKept) => {
    api.before({ method: 'DELETE' }, meanwhile);
    const trail = await sweep();
    expect(storedIds().includes('old')).toBe(isKept);
    expect(await reading(trail, 'audit_evicted_total')).toBe(0);
    expect(logged().filter((line) => line.cause)).toEqual([]);
  });

  test('names the cause of a failure, and tries again in ten minutes', async () => {
    api.fail({ method: 'LIST' }, 500);
    await sweep();
    expect(logged().at(-1)).toMatchObject({ level: 'warn', cause: 'scripted 500' });
    expect(storedIds()).toContain('old');
    await elapse(10 * MINUTE);
    expect(storedIds()).not.toContain('old');
  });

  test('comes early after a burst', async () => {
    const trail = await sweep({ maxRecords: 4 });
    trail.report(entry({ id: 'first' }));
    trail.report(entry({ id: 'second' }));
    await elapse(SECOND);
    expect(storedIds().sort()).toEqual(['elsewhere', 'first', 'refusal', 'second']);
  });
});

describe('reading decisions back', () => {
  /** `shown` gets each decision as `id:count`. */
  async function follow(filter = {}) {
    const follower = { shown: [] };
    const show = (decisions) => {
      for (const { id, count } of decisions) follower.shown.push(`${id}:${count}`);
    };
    const following = followDecisions(api, 'guard', filter, show, stopping.signal());
    follower.ended = following.catch((error) => error);
    await settle();
    return follower;
  }

  test.each([
    [{}, ['held', 'role']],
    [{ id: 'role' }, ['role']],
    [{ namespace: 'prod' }, ['held']],
    [{ namespace: 'infra' }, ['role']],
    [{ since: NOW + MINUTE }, ['role']],
    [{ release: 'a' }, ['held']],
    [{ release: 'infra/b' }, ['role']],
    [{ release: 'prod/b' }, []],
    [{ user: 'bob' }, ['role']],
    [{ verdict: 'refuse' }, ['held']],
    [{ rule: 'override' }, ['role']],
    [{ object: { name: 'x' } }, ['held', 'role']],
    [{ object: { kind: 'configmap', name: 'x' } }, ['held']],
    [{ object: { kind: 'ClusterRole.rbac.authorization.k8s.io', name: 'x' } }, ['role']],
    [{ user: 'bob', verdict: 'refuse' }, []],
  ])('with the filter %j finds %j, oldest first', async (filter, ids) => {
    const object = { ...OBJECT, group: 'rbac.authorization.k8s.io', kind: 'ClusterRole' };
    jest.setSystemTime(NOW + MINUTE);
    await storeElsewhere({
      id: 'role',
      object: { ...object, namespace: '' },
      owner: null,
      holders: ['infra/b'],
      user: 'bob',
      verdict: 'allow',
      rule: 'override',
    });
    jest.setSystemTime(NOW);
    await storeElsewhere({ id: 'held' });
    expect((await follow(filter)).shown).toEqual(ids.map((id) => `${id}:1`));
  });

  test.each([
    [404, 'this cluster has no audit trail'],
    [403, 'scripted 403'],
  ])('fails on a %i with its cause', async (status, message) => {
    api.fail({ method: 'LIST' }, status);
    await expect(listDecisions(api, 'guard', {})).rejects.toThrow(message);
  });

  test('shows each new decision and each repeat that the filter selects', async () => {
    await storeElsewhere({ id: 'a' });
    const { shown } = await follow({ user: 'alice' });
    await storeElsewhere({ id: 'b' }, { id: 'c', user: 'bob' });
    api.sendBookmarks();
    await storeElsewhere({ id: 'a' });
    api.remove(DECISIONS, { metadata: { namespace: 'guard', name: 'b' } });
    await storeElsewhere({ id: 'b' });
    await settle();
    expect(shown).toEqual(['a:1', 'b:1', 'a:2', 'b:1']);
  });

  test.each([undefined, 500, 403, 410])(
    'misses nothing and shows nothing twice when the watch ends with the status %s',
    async (status) => {
      const { shown } = await follow();
      await storeElsewhere({ id: 'before' });
      api.stallWatches();
      await storeElsewhere({ id: 'missed' });
      api.endWatches(status);
      await elapse(SECOND);
      expect(shown).toEqual(['before:1', 'missed:1']);
      expect(api.sent({ method: 'LIST' })).toHaveLength(status ? 2 : 1);
    },
  );

  test.each([401, 403])('gives up on a lasting %i', async (status) => {
    api.fail({ method: 'WATCH' }, status, Infinity);
    const { ended } = await follow();
    await elapse(MINUTE);
    expect(await ended).toMatchObject({ status });
  });

  test('ends without an error when it is stopped', async () => {
    const { ended } = await follow();
    stopping.stop();
    expect(await ended).toBeUndefined();
  });
});
