import { createPublicKey } from 'node:crypto';
import { HeadWriter } from '../../src/audit/seals/head-writer';
import { lineOf, PAGE_SIZE, withLines } from '../../src/audit/seals/register';
import { Sealer } from '../../src/audit/seals/sealer';
import { digestOf } from '../../src/audit/seals/signing';
import { verifyTrail } from '../../src/audit/seals/verify';
import { signed, withBatch } from '../../src/audit/stored-decision';
import { unrecordedSpans } from '../../src/commands/shared/trail-account';
import { ApiError } from '../../src/kube/api';
import { DAY, HOUR } from '../../src/util/time';

const LIMITS = { retention: DAY, maxRecords: 100 };
const MADE = '2026-01-01T00:00:00Z';

/** Keeps objects by path, and refuses a stale write as an API server does. */
function objectStore() {
  const objects = new Map();
  let version = 0;
  const put = (path, body) => {
    const old = objects.get(path);
    const { resourceVersion = old?.metadata.resourceVersion } = body.metadata;
    if (resourceVersion !== old?.metadata.resourceVersion) throw new ApiError(409, 'stale');
    const metadata = {
      ...body.metadata,
      resourceVersion: String(++version),
      creationTimestamp: MADE,
    };
    objects.set(path, JSON.parse(JSON.stringify({ ...old, ...body, metadata })));
    return objects.get(path);
  };
  const under = (path) =>
    [...objects].filter(([key]) => key.startsWith(`${path}/`)).map(([, one]) => one);
  async function call(method, path, { body } = {}) {
    if (method === 'DELETE') return objects.delete(path);
    if (path.endsWith('/guardseals') && method === 'GET')
      return { metadata: {}, items: under(path) };
    if (method === 'GET')
      return objects.get(path) ?? Promise.reject(new ApiError(404, 'not found'));
    if (method !== 'POST') return put(path, body);
    const target = `${path}/${body.metadata.name}`;
    return objects.has(target) ? Promise.reject(new ApiError(409, 'exists')) : put(target, body);
  }
  return {
    call,
    objects,
    pages: () => under('/apis/release-guard.io/v1/namespaces/guard/guardseals'),
  };
}

function replicaOn(api, seals = []) {
  const head = new HeadWriter(api, 'guard', LIMITS.retention, (seal) => seals.push(seal));
  return { head, sealer: new Sealer(api, 'guard', head, LIMITS, console) };
}

function decision(key, id, time = Date.now(), earlier = undefined) {
  const object = { group: '', kind: 'ConfigMap', namespace: 'prod', name: id };
  const entry = {
    id,
    object,
    operation: 'DELETE',
    verdict: 'refuse',
    rule: 'r',
    user: 'u',
    message: 'm',
    holders: [],
  };
  const batch = { entry, count: 1, firstSeen: time, recent: [{ time, requestId: 'r' }] };
  return signed(withBatch(earlier, batch, 'writer', 'writer:1'), key);
}

async function setUp() {
  const api = objectStore();
  const seals = [];
  const replica = replicaOn(api, seals);
  const key = await replica.head.key();
  const register = (resources, { head } = replica) =>
    head.change((current) =>
      withLines(
        current,
        resources.map(({ spec }) => lineOf(spec)),
      ),
    );
  const remove = (resources, isSound = true) =>
    replica.sealer.noteRemovals(resources.map(({ spec }) => ({ decision: spec, isSound })));
  const verify = (decisions, seal) => {
    const evidence = { pages: api.pages(), laterPages: [], decisions, unsignedUntil: 0 };
    return verifyTrail(evidence, createPublicKey(key), seal);
  };
  const problems = (...given) => verify(...given).problems.map(({ type }) => type);
  const many = (prefix, count, time) =>
    Array.from({ length: count }, (_, index) => decision(key, `${prefix}${index}`, time));
  return { api, seals, key, register, remove, verify, problems, many, ...replica };
}

test('a digest survives what the API server does to a value', () => {
  expect(digestOf({ b: 'half \ud83d', a: undefined, c: [1] })).toBe(
    digestOf({ c: [1], b: 'half \ufffd' }),
  );
  expect(digestOf({ a: '1' })).not.toBe(digestOf({ a: 1 }));
});

test('replicas that write at once, over several pages, lose no line', async () => {
  const { api, register, problems, many } = await setUp();
  const batches = ['a', 'b', 'c', 'd'].map((prefix) => many(prefix, PAGE_SIZE * 0.75));
  await Promise.all(batches.map((batch) => register(batch, replicaOn(api))));
  const all = batches.flat();
  expect(problems(all)).toEqual([]);
  expect(problems(batches.flatMap((batch) => batch.slice(1)))).toEqual(Array(4).fill('removed'));
});

test('a removal excuses a decision in whichever order it is registered, but not a later repeat', async () => {
  const { key, register, remove, problems } = await setUp();
  const first = decision(key, 'x', Date.now() - 2);
  await remove([first]);
  await register([first]);
  expect(problems([])).toEqual([]);
  await register([decision(key, 'x')]);
  expect(problems([])).toEqual(['removed']);
});

test('the removal of an edited decision excuses nothing', async () => {
  const { key, register, remove, problems } = await setUp();
  const one = decision(key, 'x');
  await register([one]);
  await remove([one], false);
  expect(problems([])).toEqual(['removed']);
});

test('a removed decision is still missed after a repeat has made it anew', async () => {
  const { key, register, problems } = await setUp();
  const anew = decision(key, 'x');
  await register([decision(key, 'x', Date.now() - HOUR), anew]);
  expect(problems([anew])).toEqual(['edited']);
});

test('expired pages go, and what still counts of them stays registered', async () => {
  const { api, sealer, register, remove, problems, many } = await setUp();
  const [lingering, ...expired] = many('old', PAGE_SIZE, Date.now() - 2 * DAY);
  await register([lingering, ...expired]);
  await remove(expired);
  expect(api.pages()).toHaveLength(2);
  await sealer.tidy();
  expect(api.pages().map(({ spec }) => spec.number)).not.toContain(0);
  expect([problems([lingering]), problems([])]).toEqual([[], ['removed']]);
});

test('a missing page shows, before and after the guard has noticed', async () => {
  const { api, sealer, register, problems, many } = await setUp();
  await register(many('a', PAGE_SIZE));
  api.objects.delete([...api.objects.keys()].find((path) => path.includes('/page-')));
  expect(problems([])).toEqual(['register']);
  await sealer.tidy();
  expect(problems([])).toEqual(['register']);
});

test('a running replica puts back a head that was replaced by an older one, and says so', async () => {
  const { api, key, sealer, register, problems } = await setUp();
  await sealer.tidy();
  const [path, older] = [...api.objects].find(([name]) => name.endsWith('/head'));
  await register([decision(key, 'x')]);
  api.objects.set(path, older);
  await sealer.tidy();
  expect(problems([])).toEqual(['register', 'removed']);
});

test('a kept seal fits after repeats and more pages, but not after an uncounted removal', async () => {
  const { key, seals, register, remove, problems, many } = await setUp();
  const first = decision(key, 'x', Date.now() - 2);
  await register([first]);
  const seal = seals.at(-1);
  const later = [decision(key, 'x', Date.now(), first), ...many('a', PAGE_SIZE)];
  await register(later);
  expect(problems(later, seal)).toEqual([]);
  await remove(later.slice(0, 1));
  expect([problems(later.slice(1)), problems(later.slice(1), seal)]).toEqual([[], ['seal']]);
});

test('an unsigned decision is not verifiable if it is older than the key, and added if not', async () => {
  const { key, sealer, verify } = await setUp();
  await sealer.tidy();
  const unsigned = (name, creationTimestamp) => ({
    ...decision(key, name),
    metadata: { name, creationTimestamp },
  });
  expect(verify([unsigned('old', MADE), unsigned('new', '2026-01-01T00:00:01Z')])).toMatchObject({
    unverifiable: ['old'],
    problems: [{ type: 'added', id: 'new' }],
  });
});

test('the spans that were not recorded are those without a storing replica', () => {
  const policy = { digest: '', mode: 'enforce', exceptions: [], unlisted: 0 };
  const run = (from, until, rest) => ({
    from: from * HOUR,
    until: until * HOUR,
    ended: true,
    registered: true,
    policy,
    retention: DAY,
    ...rest,
  });
  const runs = [run(1, 2), run(3, 5), run(4, 5, { unstored: 'a quota' })];
  const hours = (span) =>
    unrecordedSpans(runs, span, 5 * HOUR).map((text) => text.match(/(?<=T)\d\d/g).join('-'));
  expect(hours({})).toEqual(['02-03', '04-05']);
  expect(hours({ since: 0, until: 2.5 * HOUR })).toEqual(['00-01', '02-02']);
  expect(hours({ since: HOUR, until: 2 * HOUR })).toEqual([]);
});
