/** The record of when the guard ran: what a replica writes, and what a reader makes of it. */
import { createHash } from 'node:crypto';
import { periodsOf } from '../../src/audit/runs/periods';
import { RunRecorder } from '../../src/audit/runs/recorder';
import {
  listRuns,
  MAX_RECORD_SIZE,
  readRun,
  storeRuns,
  summarisePolicy,
  writeRun,
} from '../../src/audit/runs/store';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { DAY, MINUTE, SECOND } from '../../src/util/time';
import { elapse, settle, useFakeTime } from '../support/fake-time';
import { NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';
import { sampleRun } from '../support/sample-report';
import { ScriptedApi } from '../support/scripted-api';

const minutes = (time) => (time - NOW) / MINUTE;
const run = (from, until, fields) => sampleRun(NOW + from * MINUTE, NOW + until * MINUTE, fields);
const CRASHED = { ended: false };
const AUDIT = { policy: { mode: 'audit' } };

/** The periods from minute 0, each as "coverage from-until". */
function account(runs, { now = 60, namespace } = {}) {
  return periodsOf(runs, { from: NOW, now: NOW + now * MINUTE, namespace }).map(
    ({ coverage, from, until, followsSilence }) =>
      `${coverage} ${minutes(from)}-${minutes(until)}${followsSilence ? ' after silence' : ''}`,
  );
}

describe('the account', () => {
  test.each([
    ['no run', [], ['unrecorded 0-60']],
    ['the time before the first run', [run(10, 60)], ['unrecorded 0-10', 'enforce 10-60']],
    ['a run that began earlier', [run(-10, 70)], ['enforce 0-60']],
    ['a run that ended earlier', [run(-10, -5)], ['down 0-60']],
    ['a stop', [run(0, 10), run(30, 60)], ['enforce 0-10', 'down 10-30', 'enforce 30-60']],
    ['a crash', [run(0, 10, CRASHED)], ['enforce 0-10', 'down 10-60 after silence']],
    ['one replica of two crashing', [run(0, 10, CRASHED), run(0, 60)], ['enforce 0-60']],
    ['a beat that is not due yet', [run(0, 59, CRASHED)], ['enforce 0-59', 'unconfirmed 59-60']],
    ['a goodbye a moment ago', [run(0, 59)], ['enforce 0-59', 'down 59-60']],
    [
      'a roll-out, in which the weaker mode counts',
      [run(0, 20, AUDIT), run(10, 60)],
      ['audit 0-10', 'audit 10-20', 'enforce 20-60'],
    ],
    [
      'a new policy with the same mode',
      [run(0, 20, { policy: { transfers: 'deny' } }), run(20, 60)],
      ['enforce 0-20', 'enforce 20-60'],
    ],
    [
      'missing webhooks that one replica saw',
      [run(0, 60), run(20, 30, { registered: false })],
      ['enforce 0-20', 'unregistered 20-30', 'enforce 30-60'],
    ],
  ])('of %s', (_title, runs, expected) => {
    expect(account(runs)).toEqual(expected);
  });

  const many = Object.fromEntries(Array.from({ length: 201 }, (_, index) => [`n${index}`, 'warn']));
  test.each([
    [{ namespaceModes: { dev: 'audit' } }, undefined, 'partial'],
    [{ namespaceModes: { dev: 'audit' } }, 'dev', 'audit'],
    [{ namespaceModes: { dev: 'audit' } }, 'prod', 'enforce'],
    [{ namespaceModes: { dev: 'enforce' } }, undefined, 'enforce'],
    [{ mode: 'audit', namespaceModes: { prod: 'enforce' } }, undefined, 'partial'],
    [{ mode: 'audit', namespaceModes: { prod: 'warn' } }, undefined, 'audit'],
    [{ exempt: { namespaces: ['dev'] } }, undefined, 'partial'],
    [{ exempt: { namespaces: ['dev'] }, namespaceModes: { dev: 'warn' } }, 'dev', 'exempt'],
  ])('under %j, for the namespace %s, is %s', (policy, namespace, coverage) => {
    expect(account([run(0, 60, { policy })], { namespace })).toEqual([`${coverage} 0-60`]);
  });

  test('under narrowed hooks vouches for no namespace in full, and keeps a weaker mode', () => {
    const runs = [run(0, 60, { narrowed: true, policy: { namespaceModes: { dev: 'audit' } } })];
    expect(account(runs, { namespace: 'prod' })).toEqual(['partial 0-60']);
    expect(account(runs, { namespace: 'dev' })).toEqual(['audit 0-60']);
  });

  test('does not guess the mode of a namespace that did not fit into the record', () => {
    const runs = [run(0, 60, { policy: { namespaceModes: many } })];
    expect(account(runs, { namespace: 'n199' })).toEqual(['warn 0-60']);
    expect(account(runs, { namespace: 'n200' })).toEqual(['unrecorded 0-60']);
  });
});

describe('the format', () => {
  const STORED =
    '{"v":1,"from":"2026-03-01T12:00:00.000Z","until":"2026-03-01T12:10:00.000Z","ended":true,"registered":true,"policy":{"digest":"0123456789ab","mode":"enforce","exceptions":[["dev","audit"]],"unlisted":0},"retention":2592000000}';

  test('of version 1 is read and written', () => {
    expect(readRun(STORED)).toMatchObject({ from: NOW, until: NOW + 10 * MINUTE });
    expect(JSON.parse(writeRun(readRun(STORED)))).toEqual(JSON.parse(STORED));
  });

  test.each([
    ['no JSON', '{'],
    ['a later version', STORED.replace('"v":1', '"v":2')],
    ['a bad time', STORED.replace('2026-03-01T12:10', 'soon')],
    ['an unknown mode', STORED.replace('enforce', 'lax')],
  ])('with %s is unreadable', (_title, text) => {
    expect(readRun(text)).toBeUndefined();
  });

  test("has the start of the SHA-256 of the policy's text", () => {
    const { digest } = summarisePolicy(policyFrom({}), 'mode: enforce\n');
    expect(digest).toBe(createHash('sha256').update('mode: enforce\n').digest('hex').slice(0, 12));
  });
});

test('a full record drops the runs that ended first, and so invents no outage', async () => {
  const api = new ScriptedApi();
  const short = Array.from({ length: 1000 }, (_, index) => [`k${index}`, run(index, index + 1)]);
  await storeRuns(api, 'guard', new Map([['long', run(-5, 1000)], ...short]));
  const [{ data }] = api.all('configmaps');
  const size = Object.entries(data).flat().join('').length;
  expect(size).toBeLessThanOrEqual(MAX_RECORD_SIZE);
  expect(size).toBeGreaterThan(0.99 * MAX_RECORD_SIZE);
  expect(['k0', 'k999', 'long'].filter((key) => key in data)).toEqual(['k999', 'long']);
  expect(account((await listRuns(api, 'guard')).runs, { now: 1000 })).toEqual(['enforce 0-1000']);
});

describe('a replica', () => {
  useFakeTime();
  const HOOKS = 'validatingwebhookconfigurations';
  const hooks = { metadata: { name: 'release-guard' } };
  let api;
  let log;
  beforeEach(() => {
    api = new ScriptedApi();
    log = memoryLog();
    api.put(HOOKS, hooks);
    api.put('mutatingwebhookconfigurations', hooks);
  });

  async function start(policy = {}) {
    const draining = new AbortController();
    const policyText = JSON.stringify(policy);
    const settings = { namespace: 'guard', policy: policyFrom(policy), policyText, retention: DAY };
    const recorder = new RunRecorder(api, settings, log);
    recorder.start(draining.signal);
    await settle();
    return () => {
      draining.abort();
      return recorder.finish();
    };
  }

  async function pass(count) {
    for (let minute = 0; minute < count; minute++) await elapse(MINUTE);
  }

  const recorded = async () =>
    account((await listRuns(api, 'guard')).runs, { now: minutes(Date.now()) });

  test('keeps one run up to date, and ends it at once when it turns unready', async () => {
    const stop = await start();
    await pass(3);
    expect(await recorded()).toEqual(['enforce 0-3']);
    await elapse(30 * SECOND);
    await stop();
    await elapse(30 * SECOND);
    expect(await recorded()).toEqual(['enforce 0-3.5', 'down 3.5-4']);
    expect((await listRuns(api, 'guard')).runs).toHaveLength(1);
  });

  test("leaves another replica's run alone", async () => {
    const stop = await start({ mode: 'audit' });
    await pass(1);
    await start();
    await pass(1);
    await stop();
    await pass(1);
    expect(await recorded()).toEqual(['audit 0-1', 'audit 1-2', 'enforce 2-3']);
  });

  test('bridges one failed beat, but not a time in which it was cut off', async () => {
    await start();
    api.fail({ plural: HOOKS }, 500, 1);
    await pass(2);
    api.fail({ plural: HOOKS }, 500, 3);
    await pass(5);
    expect(await recorded()).toEqual(['enforce 0-2', 'down 2-6 after silence', 'enforce 6-7']);
  });

  test('does not vouch, at its end, for a time in which it was cut off', async () => {
    const stop = await start();
    await pass(1);
    api.fail({ plural: HOOKS }, 500, Infinity);
    await pass(4);
    await stop();
    expect(await recorded()).toEqual(['enforce 0-1', 'down 1-5 after silence']);
  });

  test('counts a minute as switched off if a webhook was missing at either end', async () => {
    await start();
    await pass(2);
    api.remove(HOOKS, hooks);
    await pass(2);
    api.put(HOOKS, hooks);
    await pass(3);
    expect(await recorded()).toEqual(['enforce 0-2', 'unregistered 2-5', 'enforce 5-7']);
  });

  const rule = (apiGroups, resources, scope) => ({ rules: [{ apiGroups, resources, scope }] });
  const whole = { name: 'owned.release-guard.io', ...rule(['*'], ['*']), namespaceSelector: {} };
  test.each([
    ['a selector', { namespaceSelector: { matchLabels: { team: 'a' } } }],
    ['named groups', rule(['', 'apps'], ['*'])],
    ['named resources', rule(['*'], ['secrets'])],
    ['one scope', rule(['*'], ['*'], 'Namespaced')],
  ])('counts a minute as enforced in part if a hook had %s at either end', async (_name, part) => {
    const stamp = { name: 'stamp.release-guard.io', ...rule([''], ['secrets']) };
    const register = (hook) => api.put(HOOKS, { ...hooks, webhooks: [hook, stamp] });
    register(whole);
    await start();
    await pass(2);
    register({ ...whole, ...part });
    await pass(2);
    register(whole);
    await pass(3);
    expect(await recorded()).toEqual(['enforce 0-2', 'partial 2-5', 'enforce 5-7']);
  });

  test('that may not look at the webhooks still records', async () => {
    api.fail({ plural: HOOKS }, 403, Infinity);
    await start();
    await pass(1);
    expect(await recorded()).toEqual(['enforce 0-1']);
  });

  test('that may not write warns once, and stores all once it may', async () => {
    const allow = api.fail({ method: 'PATCH' }, 403, Infinity);
    await start();
    await pass(5);
    expect(await recorded()).toEqual(['unrecorded 0-5']);
    expect(log.problems()).toMatchObject([{ msg: 'could not record that the guard is running' }]);
    allow();
    await pass(1);
    expect(await recorded()).toEqual(['enforce 0-6']);
  });

  test('does not hold up its shutdown for a write that hangs', async () => {
    const stop = await start();
    api.before({ method: 'PATCH' }, () => new Promise(() => {}));
    const stopped = jest.fn();
    void stop().then(stopped);
    await elapse(5 * SECOND);
    expect(stopped).toHaveBeenCalled();
  });
});
