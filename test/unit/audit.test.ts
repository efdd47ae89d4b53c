import { generateKeyPairSync } from 'node:crypto';
import { evictions } from '../../src/audit/retention';
import { DecisionQueue } from '../../src/audit/sinks/queue';
import { DecisionStore } from '../../src/audit/sinks/store';
import { csvLine } from '../../src/commands/shared/output';
import { ApiError } from '../../src/kube/api';
import { DAY } from '../../src/util/time';
import { judge, NOW } from '../support/judge';
import { review } from '../support/objects';
import { holding, owned } from '../support/situations';

const entry = (id, namespace, verdict = 'refuse') => ({
  id,
  verdict,
  rule: 'direct-delete',
  requestId: 'r',
  user: 'u',
  message: 'm',
  holders: [],
  object: { group: '', kind: 'ConfigMap', namespace, name: id },
});

describe("the user's groups", () => {
  async function entryWith(groups, records = [holding('a')]) {
    const { entries } = await judge(review('DELETE', { oldObject: owned('a'), groups }), records);
    return entries[0];
  }
  const named = (count, length) => Array(count).fill('g'.repeat(length));

  test.each([
    [3, 10, 3, undefined],
    [0, 10, 0, undefined],
    [150, 5, 100, 50],
    [200, 36, 55, 145],
    [2, 100_000, 2, undefined],
  ])('%i of %i characters leave %i', async (count, length, kept, omitted) => {
    const { groups, groupsOmitted } = await entryWith(named(count, length));
    expect([groups.length, groupsOmitted]).toEqual([kept, omitted]);
    expect(groups.join('').length).toBeLessThanOrEqual(2000);
  });

  test("are part of a decision's id, so that no repeat overwrites them", async () => {
    const { id } = await entryWith(['dev']);
    expect((await entryWith(['dev'])).id).toBe(id);
    expect((await entryWith(['ops'])).id).not.toBe(id);
  });

  test('are left out of a decision that is not on the trail', async () => {
    expect(await entryWith(['dev'], [])).not.toHaveProperty('groups');
  });
});

describe('retention', () => {
  const LIMITS = { retention: 30 * DAY, maxRecordsPerNamespace: 100, maxRecords: 100 };
  // A capital letter is evidence; the digit is the age in days.
  const evicted = (namespaces, limits) =>
    evictions(
      Object.entries(namespaces).flatMap(([namespace, names]) =>
        names.map((name) => ({
          name,
          namespace,
          weight: Number(/^[A-Z]/.test(name)),
          lastSeen: NOW - Number(name.slice(1)) * DAY,
        })),
      ),
      { ...LIMITS, ...limits },
      NOW,
    ).map(({ name }) => name);

  test('age removes even evidence', () => expect(evicted({ a: ['A31', 'a29'] })).toEqual(['A31']));
  test('a full namespace loses its routine decisions first, oldest first', () =>
    expect(evicted({ a: ['A9', 'a1', 'a2'], b: ['b9'] }, { maxRecordsPerNamespace: 2 })).toEqual([
      'a2',
    ]));
  test("a noisy tenant's refusals cannot push out another's older ones", () =>
    expect(
      evicted({ noisy: ['N1', 'N2', 'N3', 'N4'], quiet: ['Q20', 'q1'] }, { maxRecords: 3 }),
    ).toEqual(['N3', 'N4', 'q1']));
});

test('the queue folds repeats, and keeps room for refusals and for other namespaces', () => {
  const queue = new DecisionQueue(16);
  const accepted = (namespace, verdict) =>
    Array.from({ length: 9 }, (_, index) =>
      queue.add(entry(`${namespace}-${verdict}-${index}`, namespace, verdict), NOW),
    ).filter(Boolean).length;
  expect([
    accepted('a', 'restore'),
    accepted('a', 'refuse'),
    accepted('a', 'refuse'),
    accepted('b', 'refuse'),
  ]).toEqual([2, 2, 2, 4]);
  expect([accepted('c', 'restore'), accepted('c', 'refuse')]).toEqual([0, 4]);
  expect(queue.take(3).map((batch) => batch.count)).toEqual([1, 1, 2]);
});

describe('the store', () => {
  const { privateKey } = generateKeyPairSync('ed25519');
  const KEYS = { key: async () => privateKey };
  const LISTENER = { dropped() {}, created() {}, stored() {}, signed() {}, failing() {} };

  async function storeThree(afterWrite) {
    const result = { stored: undefined, dropped: 0, writes: 0 };
    const api = {
      async call(method, _path, { body }) {
        if (method === 'GET') return result.stored ?? Promise.reject(new ApiError(404, ''));
        result.writes++;
        return afterWrite(result, body);
      },
    };
    const store = new DecisionStore(
      api,
      'guard',
      KEYS,
      { ...LISTENER, dropped: (count) => (result.dropped += count) },
      { warn() {}, error() {} },
    );
    for (let repeat = 0; repeat < 3; repeat++) store.add(entry('rg-1', 'a'));
    await store.flush();
    return result;
  }

  test('does not count twice when a write lands but its answer is lost', async () => {
    const result = await storeThree((state, body) => {
      state.stored = body;
      throw new Error('connection reset');
    });
    expect(result).toMatchObject({ stored: { spec: { count: 3 } }, writes: 1, dropped: 0 });
  });

  test('makes a new decision in one call, and adds a lone repeat to it', async () => {
    const methods = [];
    let stored;
    const api = {
      async call(method, _path, { body }) {
        methods.push(method);
        if (method === 'POST' && stored) throw new ApiError(409, 'it exists');
        stored = body ?? stored;
        return stored;
      },
    };
    const listener = { ...LISTENER, created: jest.fn() };
    for (let replica = 0; replica < 2; replica++) {
      const store = new DecisionStore(api, 'guard', KEYS, listener, { warn() {}, error() {} });
      store.add(entry('rg-1', 'a'));
      await store.flush();
    }
    expect([methods, stored.spec.count]).toEqual([['POST', 'POST', 'GET', 'PUT'], 2]);
    expect(listener.created).toHaveBeenCalledTimes(1);
  });

  test('counts what the API server will never take as dropped', async () => {
    expect(await storeThree(() => Promise.reject(new ApiError(422, 'invalid')))).toMatchObject({
      writes: 1,
      dropped: 3,
    });
  });
});

test('CSV cells stay text', () => {
  expect(csvLine(['=1+1', ' @x', '-2', 'a,"b"', 'x\r\n=y', '\t=z', 'a;=b', 'plain'])).toBe(
    `"'=1+1","' @x","'-2","a,""b""",x\\u000d\\u000a=y,\\u0009=z,"a;=b",plain`,
  );
});
