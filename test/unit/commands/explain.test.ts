import { cli, cliJson, failure, storedDecision } from '../../support/cli';
import { ago } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import {
  dropping,
  holding,
  HOUR,
  owned,
  setBy,
  stamp,
  surrender,
  timeAgo,
  timeAhead,
  unguardedUntil,
  unowned,
} from '../../support/situations';

async function explain(objects) {
  const { code, json } = await cliJson('explain cm/x', { cluster: new MemoryCluster(objects) });
  expect(code).toBe(0);
  return json;
}

test('it says who has a shared object, and what each delete would get', async () => {
  expect(await explain([holding('a'), holding('b'), owned('b')])).toMatchObject({
    object: { kind: 'ConfigMap', namespace: 'prod', name: 'x', uid: 'u' },
    owner: 'prod/b',
    surrendered: false,
    holders: ['prod/a', 'prod/b'],
    override: null,
    deletes: [
      { by: 'prod/b', verdict: 'refuse', rule: 'held-by-another', code: 404 },
      { by: 'prod/a', verdict: 'refuse', rule: 'foreign-owner', code: 404 },
      { by: null, verdict: 'refuse', rule: 'unknown-sender' },
    ],
  });
});

test('the last holder may delete what the owner has given up', async () => {
  const { surrendered, deletes } = await explain([holding('a'), owned('b'), surrender('b')]);
  expect(surrendered).toBe(true);
  expect(deletes.find(({ by }) => by === 'prod/a')).toMatchObject({ rule: 'own-delete' });
});

test('it names a release that is dropping the object', async () => {
  const explanation = await explain([...dropping('a'), owned('a')]);
  expect(explanation).toMatchObject({ holders: [], dropping: ['prod/a'] });
});

test('an object that nobody has can only be deleted directly', async () => {
  expect(await explain([unowned()])).toMatchObject({
    owner: null,
    deletes: [{ by: null, verdict: 'allow', rule: 'unclaimed' }],
  });
});

test.each([
  ['older', HOUR, { verdict: 'refuse', rule: 'adopted-by-failed' }],
  ['newer', 599, { verdict: 'allow', rule: 'own-delete' }],
])("a failed install's delete of an object that is %s than it", async (_name, age, expected) => {
  const failed = holding('a', { status: 'failed', createdAt: ago(600), stamp: stamp(590) });
  const { deletes } = await explain([failed, owned('a', { creationTimestamp: timeAgo(age) })]);
  expect(deletes[0]).toMatchObject({ by: 'prod/a', ...expected });
});

describe('an object with a finalizer, an override and a past', () => {
  const namesake = { group: '', kind: 'Secret', namespace: 'prod', name: 'x' };
  const objects = [
    holding('a'),
    owned('a', {
      ...unguardedUntil(timeAhead(HOUR), 'a move'),
      ...setBy('operator', { finalizers: ['example.com/keep'] }),
    }),
    storedDecision('rg-own'),
    storedDecision('rg-namesake', { object: namesake }),
  ];

  test('as JSON', async () => {
    expect(await explain(objects)).toMatchObject({
      finalizers: [{ name: 'example.com/keep', managers: ['operator'] }],
      override: { until: '2026-03-01T13:00:00Z', reason: 'a move' },
      decisions: [{ id: 'rg-own' }],
    });
  });

  test('as text', async () => {
    const { stdout } = await cli('explain configmaps/x', { cluster: new MemoryCluster(objects) });
    expect(stdout).toMatch(/Owner: +release prod\/a\n/);
    expect(stdout).toContain('example.com/keep (set by operator)');
    expect(stdout).toContain('until 2026-03-01T13:00:00Z: a move');
    expect(stdout).toMatch(/by kubectl +allow +override/);
    expect(stdout).toContain('rg-own');
  });
});

test.each([403, 404])('it does without a trail that answers %i, and says so', async (status) => {
  const cluster = new MemoryCluster([owned('a')]);
  cluster.fail({ plural: 'guarddecisions' }, status);
  expect(await cliJson('explain cm/x', { cluster })).toMatchObject({
    code: 0,
    json: { owner: 'prod/a', decisions: [] },
    stderr: expect.stringContaining('past decisions are not shown'),
  });
});

test.each([
  ['x', 'must be KIND/NAME'],
  ['configmapp/x', 'ConfigMap'],
  ['cm/y', 'there is no ConfigMap prod/y'],
])('explain %s fails', async (argument, message) => {
  const cluster = new MemoryCluster([owned('a')]);
  expect(await cli(['explain', argument], { cluster })).toMatchObject(failure(message));
});
