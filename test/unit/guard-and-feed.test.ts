/** The guard with its real feed: which verdicts wait, what a probe is told, what is reloaded. */
import { policyFrom } from '../../src/commands/shared/policy-file';
import { LedgerFeed } from '../../src/sources/feed';
import { ServedTypes } from '../../src/sources/served-types';
import { emptySources } from '../../src/sources/sources';
import { SECOND } from '../../src/util/time';
import { Guard } from '../../src/server/guard';
import { Notebook } from '../../src/server/notebook';
import { parseReview } from '../../src/server/review';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { application, refOf } from '../support/gitops-parties';
import { MemoryCluster } from '../support/memory-cluster';
import { memoryLog } from '../support/memory-log';
import { configMap, namespaceObject, record, review, widget } from '../support/objects';
import { holding, owned, ownedBy, stamp, surveyFinding, upgrading, X } from '../support/situations';

useFakeTime();
const stopping = useStopping();

let api;
let ledger;
let guard;
beforeEach(() => {
  api = new MemoryCluster();
});

async function start() {
  const policy = policyFrom({});
  const sources = emptySources(policy);
  const log = memoryLog();
  ledger = sources.ledger;
  const servedTypes = new ServedTypes(api, ledger, log);
  const onLoaded = () => servedTypes.expire();
  const options = { guardNamespace: 'guard', recordOwners: ['helm'], onLoaded };
  const feed = new LedgerFeed(api, sources, options, log);
  guard = new Guard({
    volumes: { hasAnyFor: () => false },
    policy,
    guardNamespace: 'guard',
    ledger,
    tools: sources.tools,
    feed,
    log,
    now: Date.now,
    servedTypes,
    surveyor: { survey: async () => surveyFinding() },
    notebook: new Notebook(api, ledger, 'guard'),
    store: { testWrite: async () => undefined },
    trail: { report() {} },
  });
  await feed.start(stopping.signal());
  void servedTypes.run(stopping.signal());
  await settle();
}

/** Returns a function that tells the answer so far. */
async function send(sent, timeout) {
  let answer = 'waiting';
  guard.admit(parseReview(sent), sent.request.operation, timeout).then((response) => {
    answer = response.status?.code ?? 'allowed';
  });
  await settle();
  return () => answer;
}

const deleting = (oldObject, user = 'alice') => review('DELETE', { oldObject, user });

describe('while a release is being read', () => {
  const other = ownedBy('b', configMap('y', { namespace: 'prod' }));
  let deliver;

  /** Alice upgrades the release `slow`, which lists x, and its first revision is slow to come. */
  beforeEach(async () => {
    api.add(holding('slow', { status: 'superseded' }), holding('slow', { version: 2 }));
    api.add(record({ name: 'b', objects: [other] }));
    await start();
    const delivery = new Promise((resolve) => (deliver = resolve));
    api.before({ method: 'GET', name: 'sh.helm.release.v1.slow.v1' }, () => delivery);
    api.add(upgrading('slow', 1, { version: 3, objects: X }));
    await elapse(250);
  });

  test.each([
    ['its marks', deleting(ownedBy('slow', configMap('z', { namespace: 'prod' })), 'bob')],
    ['an object that it lists', deleting(owned('b'), 'bob')],
    ['the Namespace of its records', deleting(namespaceObject('prod'), 'bob')],
    ['its user', deleting(other)],
    ['a service account', deleting(other, 'system:serviceaccount:ops:deployer')],
    [
      'a transfer to it',
      review('UPDATE', { oldObject: other, object: ownedBy('slow', other), user: 'bob' }),
    ],
  ])('a request with %s waits for it', async (_name, sent) => {
    const answer = await send(sent);
    expect(answer()).toBe('waiting');
    deliver();
    await settle();
    expect(['waiting', 503]).not.toContain(answer());
  });

  test('a request that has waited a second is asked to try again', async () => {
    const answer = await send(deleting(other));
    await elapse(SECOND);
    expect(answer()).toBe(503);
  });

  test('a request is not judged without it when a new list has abandoned the read', async () => {
    const answer = await send(deleting(other));
    api.before({ method: 'LIST' }, () => new Promise(() => {}), Infinity);
    api.endWatches(410);
    await elapse(200);
    deliver();
    await settle();
    expect(answer()).toBe(503);
  });

  test("another user's delete, and another Namespace, do not wait", async () => {
    expect((await send(deleting(other, 'bob')))()).toBe('allowed');
    expect((await send(deleting(namespaceObject('empty'), 'bob')))()).toBe('allowed');
  });

  test("the same user's run of another release does not wait", async () => {
    api.add(record({ name: 'c', objects: [other] }), upgrading('c'));
    expect((await send(deleting(other)))()).toBe(404);
  });

  test('an operation whose record is still in the queue counts', async () => {
    api.add(upgrading('slow', 1, { version: 4, stamp: stamp(1, { user: 'bob' }) }));
    expect((await send(deleting(other, 'bob')))()).toBe('waiting');
  });
});

test.each([
  [3, 2.5],
  [10, 5],
  [30, 5],
])('with a timeout of %d s, a barrier that hangs is given up after %d s', async (timeout, wait) => {
  await start();
  api.before({ method: 'PATCH' }, () => new Promise(() => {}), Infinity);
  const answer = await send(deleting(owned('a')), timeout * SECOND);
  await elapse(wait * SECOND - 1);
  expect(answer()).toBe('waiting');
  await elapse(1);
  expect(answer()).toBe(503);
});

test('a probe can ask the guard to try its writes', async () => {
  await start();
  const oldObject = configMap('release-guard-policy', { namespace: 'guard' });
  const probe = async (value) => {
    const annotations = { 'release-guard.io/unguarded-until': value };
    const object = { ...oldObject, metadata: { ...oldObject.metadata, annotations } };
    const sent = review('UPDATE', { oldObject, object, dryRun: true });
    return (await guard.admit(parseReview(sent), 'UPDATE')).warnings.slice(1);
  };
  expect(await probe('probe-writes')).toEqual(['release-guard: the writes were tried']);
  api.fail({ method: 'PATCH', plural: 'configmaps' }, 422, Infinity);
  expect(await probe('probe')).toEqual([]);
  expect(await probe('probe-writes')).toEqual([
    'release-guard: the writes were tried',
    'release-guard: it cannot write its barrier ConfigMap: scripted 422',
    'release-guard: it cannot write its notes: scripted 422',
  ]);
});

test.each([
  ['breaks the watches', () => api.endWatches(503)],
  ['breaks nothing', () => {}],
])('a restore that %s brings back Applications and the scopes of kinds', async (_name, then) => {
  const listed = widget('example.com', 'w');
  const state = () => [
    ledger.itemsFor(refOf(X[0])).length,
    ledger.scopes.resolve(refOf(listed)).namespace,
  ];
  api.serve('argoproj.io/v1alpha1', 'Application', { namespaced: true });
  api.add(application('web'), record({ name: 'a', objects: [listed] }));
  const restore = api.backUp();
  api.serve('example.com/v1', 'Widget', { namespaced: false });
  await start();
  api.remove('applications', application('web'));
  api.add(record({ name: 'lost' }));
  await settle();
  expect(state()).toEqual([0, '']);

  restore();
  api.stopServing('Widget');
  api.serve('example.com/v1', 'Widget', { namespaced: true });
  api.version += 100;
  then();
  await elapse(15 * SECOND);
  expect(state()).toEqual([1, 'prod']);
});
