/** The watch on Applications, seen through the holders that the ledger then names. */
import { getEventListeners } from 'node:events';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { ARGO_CD } from '../../src/sources/argocd/tool';
import { GitOpsFeed } from '../../src/sources/gitops/feed';
import { emptySources } from '../../src/sources/sources';
import { MINUTE, SECOND } from '../../src/util/time';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { application, refOf, syncing, withStatus } from '../support/gitops-parties';
import { MemoryCluster } from '../support/memory-cluster';
import { memoryLog } from '../support/memory-log';
import { X } from '../support/situations';

useFakeTime();
const stopping = useStopping();

const APPLICATIONS = { plural: 'applications' };

let api;
let ledger;
let log;
let feed;
beforeEach(() => {
  api = new MemoryCluster();
  log = memoryLog();
  const sources = emptySources(policyFrom({}));
  ledger = sources.ledger;
  feed = new GitOpsFeed(api, sources.gitOps[0], ledger, log);
});

function install(...applications) {
  api.serve('argoproj.io/v1alpha1', 'Application', { namespaced: true });
  api.add(...applications);
}

async function start() {
  await feed.start(stopping.signal());
  await settle();
}

const listers = () => ledger.itemsFor(refOf(X[0])).map(({ party }) => party.name);
const isInSight = () => ledger.toolsInSight.has(ARGO_CD);
const catchUp = (involved = []) => feed.catchUp(involved, Date.now() + SECOND);

test('a cluster without the CRD is no problem, and has nothing to wait for', async () => {
  await start();
  expect([isInSight(), await catchUp(), log.problems()]).toEqual([false, true, []]);
  expect(api.sent(APPLICATIONS)).toEqual([]);
});

test.each([
  ['the list of API groups', () => jest.spyOn(api, 'call').mockRejectedValueOnce(new Error('cut'))],
  ["the tool's API group", () => (api.downVersions = ['argoproj.io/v1alpha1'])],
])('it has not caught up while the discovery of %s fails', async (_name, breakDiscovery) => {
  install(application('shop'));
  breakDiscovery();
  await start();
  expect([await catchUp(), log.problems().length]).toEqual([false, 1]);
  api.downVersions = [];
  await elapse(5 * SECOND);
  expect([await catchUp(), listers()]).toEqual([true, ['argocd:shop']]);
});

test("a sync's commit is followed, though nothing else in the status changes", async () => {
  const syncingTo = (revision) =>
    withStatus(syncing('shop'), { operationState: { phase: 'Running', syncResult: { revision } } });
  const commit = () => ledger.inventoryOf(ledger.partiesNamed('argocd:shop')[0]).revision;
  install(syncing('shop'));
  await start();
  expect(commit()).toBeUndefined();
  for (const revision of ['a'.repeat(40), 'b'.repeat(40)]) {
    api.add(syncingTo(revision));
    await settle();
    expect(commit()).toBe(revision);
  }
});

test('Applications are loaded, and then followed', async () => {
  install(application('old'));
  await start();
  expect([isInSight(), listers()]).toEqual([true, ['argocd:old']]);
  api.add(application('new'));
  api.remove('applications', application('old'));
  await settle();
  expect(listers()).toEqual(['argocd:new']);
});

test('a CRD is gained, lost and gained again', async () => {
  await start();
  install(application('shop'));
  await elapse(5 * SECOND);
  expect([isInSight(), listers()]).toEqual([true, ['argocd:shop']]);

  api.remove('applications', application('shop'));
  api.stopServing('Application');
  const stopFailing = api.fail(APPLICATIONS, 404, Infinity);
  api.endWatches();
  await elapse(MINUTE);
  expect([isInSight(), listers(), await catchUp()]).toEqual([false, [], true]);

  stopFailing();
  install(application('again'));
  await elapse(5 * SECOND);
  expect([isInSight(), listers()]).toEqual([true, ['argocd:again']]);
});

describe('a 403', () => {
  beforeEach(() => install(application('shop')));

  test('from the start is told once, and the right is used when it comes', async () => {
    const grant = api.fail(APPLICATIONS, 403, Infinity);
    await start();
    await elapse(MINUTE);
    expect([isInSight(), await catchUp()]).toEqual([false, true]);
    expect(log.problems()).toMatchObject([{ tool: 'argocd', cause: 'scripted 403' }]);
    grant();
    await elapse(5 * SECOND);
    expect(listers()).toEqual(['argocd:shop']);
  });

  test('leaves nothing behind at each attempt', async () => {
    api.fail(APPLICATIONS, 403, Infinity);
    await start();
    const listeners = () => getEventListeners(stopping.signal(), 'abort').length;
    const atFirst = listeners();
    await elapse(MINUTE);
    expect(listeners()).toBe(atFirst);
  });

  test.each([
    ['for a moment keeps the parties', 2, ['argocd:shop']],
    ['that lasts forgets the parties', Infinity, []],
  ])('%s', async (_name, times, expected) => {
    await start();
    api.fail(APPLICATIONS, 403, times);
    api.endWatches();
    await settle();
    expect(listers()).toEqual(['argocd:shop']);
    await elapse(5 * MINUTE);
    expect([isInSight(), listers()]).toEqual([expected.length > 0, expected]);
  });
});

describe.each([
  ['few', 1, { LIST: 1, GET: 0 }],
  ['many', 201, { LIST: 0, GET: 1 }],
])('catching up among %s Applications', (_name, count, requests) => {
  let involved;
  beforeEach(async () => {
    const others = Array.from({ length: count }, (_, n) => application(`n${n}`, { wants: [] }));
    install(application('shop'), ...others);
    await start();
    involved = ledger.partiesNamed('argocd:shop');
    api.requests = [];
  });

  test('asks for metadata alone, and writes nothing', async () => {
    expect(await catchUp(involved)).toBe(true);
    const sent = (method) => api.sent({ method }).length;
    expect({ LIST: sent('LIST'), GET: sent('GET') }).toEqual(requests);
    expect(api.requests.filter(({ metadataOnly }) => !metadataOnly)).toEqual([]);
  });

  test('waits for a change that the watch has not brought', async () => {
    api.stallWatches();
    api.add(application('shop', { wants: [] }));
    const answered = jest.fn();
    const waiting = feed.catchUp(involved, Date.now() + MINUTE).then(answered);
    await settle();
    expect(answered).not.toHaveBeenCalled();
    api.endWatches();
    await waiting;
    expect([answered.mock.calls, listers()]).toEqual([[[true]], []]);
  });

  test('fails if the API server does', async () => {
    api.fail(APPLICATIONS, 500);
    expect(await catchUp(involved)).toBe(false);
  });
});

test('a change of health leaves the inventory alone, and a sync does not', async () => {
  install(application('shop'));
  await start();
  const put = jest.spyOn(ledger, 'put');
  api.add(withStatus(application('shop'), { health: { status: 'Degraded' } }));
  await settle();
  expect(put).not.toHaveBeenCalled();
  api.add(syncing('shop'));
  await settle();
  expect(put).toHaveBeenCalledTimes(1);
});

test('an unreadable status is told once, hides no other, and can be mended', async () => {
  const broken = withStatus(application('broken'), { resources: [7] });
  install(broken, application('shop'));
  await start();
  api.add(broken);
  await settle();
  expect(listers()).toEqual(['argocd:shop']);
  expect(log.problems()).toMatchObject([{ party: 'argocd:broken', code: 'corrupt' }]);
  api.add(application('broken'));
  await settle();
  expect(listers().sort()).toEqual(['argocd:broken', 'argocd:shop']);
});
