import { gunzipSync, gzipSync } from 'node:zlib';
import { gracedAmong, lengthOfGrace, periodOf } from '../../src/model/grace';
import { isStillUsed } from '../../src/rules/stop';
import { GraceHooks } from '../../src/server/grace/hooks';
import { Keeper } from '../../src/server/grace/keeper';
import { answer } from '../../src/server/response';
import { parseReview } from '../../src/server/review';
import { withManifest } from '../../src/sources/helm/format/payload';
import { emptySources } from '../../src/sources/sources';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/util/time';
import { MemoryCluster } from '../support/memory-cluster';
import { claim, encodeRelease, review } from '../support/objects';

const BORN = Date.parse('2026-01-01T00:00:00Z');
const BOUNDS = { min: 15 * MINUTE, max: 7 * DAY };
const iso = (time) => new Date(time).toISOString();

const DATA = claim('data', { namespace: 'prod', uid: 'c' }, { volumeName: 'pv' });
const volume = (spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: 'pv', creationTimestamp: iso(BORN), ...metadata },
  spec: {
    claimRef: { namespace: 'prod', name: 'data', uid: 'c' },
    persistentVolumeReclaimPolicy: 'Delete',
    ...spec,
  },
  status: { phase: 'Bound' },
});

/** A replica's parts for grace, on a cluster in memory whose clock the test sets. */
function setUp(stored = volume(), settings = {}) {
  const cluster = new MemoryCluster([stored]);
  const world = { cluster, serverTime: BORN, entries: [] };
  const policy = policyFrom(settings);
  const call = (method, path, options) =>
    path === '/version'
      ? options.onServerTime(world.serverTime)
      : cluster.call(method, path, JSON.parse(JSON.stringify(options)));
  const conclude = (judgement) => {
    const { response, reports } = answer(judgement);
    world.entries.push(...reports.map(({ entry }) => `${entry.rule}:${entry.verdict}`));
    return response;
  };
  const parts = {
    ...emptySources(policy),
    policy,
    api: { call },
    guard: { conclude, judgeAfresh: async (judgement) => judgement },
    volumes: {
      named: () => undefined,
      graced: () => gracedAmong(cluster.all('persistentvolumes')),
    },
    feed: { catchUp: async () => true, slowReleases: [] },
    log: { flush() {}, warn: (fields) => world.entries.push(fields.cause) },
  };
  const keeper = new Keeper(parts);
  const current = () => cluster.find('persistentvolumes', 'pv');
  return Object.assign(world, {
    policy: () => current().spec.persistentVolumeReclaimPolicy,
    remove: (oldObject = DATA, rest = {}) =>
      new GraceHooks(parts).admit(parseReview(review('DELETE', { oldObject, ...rest }))),
    release(time, spec = {}) {
      const status = { phase: 'Released', lastPhaseTransitionTime: iso(time) };
      cluster.add({ ...current(), spec: { ...current().spec, ...spec }, status });
    },
    sweepAt(time) {
      world.serverTime = time;
      return keeper.sweep();
    },
  });
}

test.each([
  [MINUTE, BOUNDS, 15 * MINUTE],
  [3 * HOUR, BOUNDS, 3 * HOUR],
  [365 * DAY, BOUNDS, 7 * DAY],
  [MINUTE, { ...BOUNDS, max: 10 * SECOND }, 10 * SECOND],
])('a volume that has lived %i ms, under %j, gets %i ms', (age, bounds, length) => {
  expect(lengthOfGrace(volume(), bounds, BORN + age)).toBe(length);
});

test('a grace has no end while its claim is there', () => {
  expect(periodOf({ volume: volume(), grace: { ...BOUNDS, claim: { uid: 'c' } } })).toBeUndefined();
});

describe("the volume's policy after a claim's delete", () => {
  const ownedByPod = (name) => ({
    ...DATA,
    metadata: {
      ...DATA.metadata,
      name,
      ownerReferences: [{ kind: 'Pod', name: 'db-0', uid: 'p' }],
    },
  });

  test.each([
    ['by default', {}, 'Retain'],
    ['in warn mode', { settings: { mode: 'warn' } }, 'Retain'],
    ['by an exempt user', { settings: { exempt: { users: ['alice'] } } }, 'Retain'],
    ['of a StatefulSet that scales down', { object: ownedByPod('data-db-0') }, 'Retain'],
    ["of a Pod's ephemeral claim", { object: ownedByPod('db-0-scratch') }, 'Delete'],
    ['in audit mode', { settings: { mode: 'audit' } }, 'Delete'],
    ['under protect: allow', { settings: { protect: 'allow' } }, 'Delete'],
    ['under max: 0s', { settings: { grace: { max: '0s' } } }, 'Delete'],
    ['as a dry run', { rest: { dryRun: true } }, 'Delete'],
    ['whose volume points elsewhere', { stored: volume({ claimRef: { uid: 'other' } }) }, 'Delete'],
    [
      'whose volume was deleted first',
      { stored: volume({}, { deletionTimestamp: iso(BORN) }) },
      'Delete',
    ],
  ])('%s', async (_name, { stored, settings, object, rest }, policy) => {
    const world = setUp(stored, settings);
    expect([(await world.remove(object, rest)).allowed, world.policy()]).toEqual([true, policy]);
  });

  test.each([
    [
      500,
      { allowed: false, status: { code: 503, details: { retryAfterSeconds: 1 } } },
      'no-grace:retry',
    ],
    [403, { allowed: true }, 'no-grace:warn'],
  ])('whose patch gets a %i', async (status, response, entry) => {
    const world = setUp();
    world.cluster.fail({ method: 'PATCH' }, status);
    expect([await world.remove(), world.entries]).toMatchObject([response, [entry]]);
  });
});

describe('the end of a grace', () => {
  const RELEASED = BORN + 4 * DAY;

  async function released(stored, spec) {
    const world = setUp(stored);
    await world.remove();
    await world.remove();
    world.release(RELEASED, spec);
    world.entries.length = 0;
    return world;
  }

  test('is announced once, and then gives the volume its own policy, not that of a first call', async () => {
    const world = await released(volume({ persistentVolumeReclaimPolicy: 'Recycle' }));
    for (const days of [2.9, 3.1, 4]) await world.sweepAt(RELEASED + days * DAY);
    expect([world.policy(), world.entries]).toEqual(['Retain', ['grace-ending:warn']]);
    await world.sweepAt(RELEASED + 4 * DAY + SECOND);
    expect([world.policy(), world.entries.at(-1)]).toEqual(['Recycle', 'grace-ended:allow']);
  });

  test.each([
    [
      'the volume was its own Retain',
      volume({ persistentVolumeReclaimPolicy: 'Retain' }),
      {},
      Infinity,
    ],
    ['another claim has released it', volume(), { claimRef: { uid: 'other' } }, Infinity],
    ['the API server does not tell the time', volume(), {}, NaN],
  ])('never comes if %s', async (_name, stored, spec, time) => {
    const world = await released(stored, spec);
    await world.sweepAt(time);
    expect([world.policy(), world.entries]).toEqual(['Retain', []]);
  });

  test('loses against a write that comes just before it', async () => {
    const world = await released();
    world.cluster.before({ method: 'PATCH' }, () => world.release(RELEASED, { claimRef: {} }));
    await world.sweepAt(RELEASED + 30 * DAY);
    expect([world.policy(), world.entries]).toEqual(['Retain', []]);
  });
});

test.each([
  ['claimName: data', true],
  ['{"claimName":"data"}', true],
  ["claimName: 'data' # kept", true],
  ['claimName: data-2', false],
  ['volumeName: data', false],
])('a manifest with %s mounts the claim: %s', (manifest, isUsed) => {
  expect(isStillUsed({ group: '', kind: 'PersistentVolumeClaim', name: 'data' }, manifest)).toBe(
    isUsed,
  );
});

test.each([
  [
    '{"config":{"id":12345678901234567890},"manifest":"old"}',
    '{"config":{"id":12345678901234567890},"manifest":"new \\"é\\""}',
  ],
  ['{"config":{"manifest":1}}', '{"manifest":"new \\"é\\"","config":{"manifest":1}}'],
])('a new manifest changes nothing else in %s', async (before, after) => {
  const record = { data: { release: encodeRelease(gzipSync(before)) } };
  const release = await withManifest('secrets', record, 'new "é"');
  expect(gunzipSync(Buffer.from(atob(release), 'base64')).toString()).toBe(after);
});

test('a record in chunks takes no new manifest', async () => {
  expect(await withManifest('secrets', { data: { chunk: '' } }, 'new')).toBeUndefined();
});
