/** The loader, the watch and the barrier, seen through the holders that the ledger then names. */
import { MINUTE, SECOND, sleep } from '../../src/util/time';
import { LedgerFeed } from '../../src/sources/feed';
import { Releases } from '../../src/sources/helm/model/releases';
import { withMarks } from '../../src/sources/marks';
import { emptySources } from '../../src/sources/sources';
import { Notebook } from '../../src/server/notebook';
import { parseReview } from '../../src/server/review';
import { RecordLoader } from '../../src/sources/helm/watch/record-loader';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { judgeWith, NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';
import { configMap, configMaps, record, review } from '../support/objects';
import { describeEntry } from '../support/rule-cases';
import { ScriptedApi } from '../support/scripted-api';
import { owned, stamp, uninstalling, uninstallingWithHook } from '../support/situations';

useFakeTime();
const stopping = useStopping();

const OPTIONS = { guardNamespace: 'guard', recordOwners: ['helm'] };
const BARRIER_WRITE = { method: 'PATCH', plural: 'secrets', name: 'release-guard-barrier' };
const SURRENDERS = 'release-guard-surrenders';

let api;
let sources;
let log;
beforeEach(() => {
  api = new ScriptedApi();
  sources = emptySources(policyFrom({}));
  log = memoryLog();
});

// These four functions are all that knows how the code under test is put together.

async function startFeed(options) {
  const feed = new LedgerFeed(api, sources, { ...OPTIONS, ...options }, log);
  const started = jest.fn();
  const notebook = new Notebook(api, sources.ledger, 'guard');
  const signal = stopping.signal();
  feed
    .start(signal)
    .then(started)
    .then(() => notebook.keepTidy(feed, log, signal));
  await settle();
  return {
    hasStarted: () => started.mock.calls.length > 0,
    isLive: () => feed.isLive,
    silence: () => Date.now() - feed.heardAt,
    catchUp: () => feed.catchUp(),
    isBarrierFailing: () => feed.isBarrierFailing,
    testBarriers: () => feed.testBarriers(),
    slowReleases: () => feed.slowReleases.map(({ party }) => party.name),
    surrender: (name, release) =>
      notebook.write({
        store: [
          {
            kind: 'surrender',
            uid: `uid-${name}`,
            owner: release,
            object: refOf(name),
            at: Date.now(),
          },
        ],
        forget: [],
      }),
  };
}

/** As a command does: once, and with no watch. */
const loadOnce = (options) =>
  new RecordLoader(api, 'secrets', sources.releases, { ...OPTIONS, ...options }).load();

const factsAbout = (name) =>
  sources.ledger.factsAbout(
    withMarks(refOf(name), configMap(name, { uid: `uid-${name}` })),
    Date.now(),
  );
const holdersOf = (name) => factsAbout(name).holders.map((holder) => holder.name);

const refOf = (name) => ({ group: '', kind: 'ConfigMap', namespace: 'prod', name });

/** A record of the release `name` that lists the ConfigMaps `listed`. */
const release = (name, listed = ['x'], rest = {}) =>
  record({ name, objects: configMaps(...listed), createdAt: NOW, ...rest });

const decoded = (base64) => Buffer.from(base64, 'base64').toString();
const storedAs = {
  secrets: (secret) => secret,
  configmaps: ({ metadata, data }) => ({ metadata, data: { release: decoded(data.release) } }),
};

function ownedBy(owner, { metadata, data }) {
  return { metadata: { ...metadata, labels: { ...metadata.labels, owner } }, data };
}

function inChunks({ metadata, data }) {
  const bytes = Buffer.from(decoded(data.release), 'base64');
  const name = `${metadata.name}.2`;
  const extraChunks = Buffer.from(JSON.stringify([name])).toString('base64');
  return {
    index: { metadata, data: { chunk: bytes.subarray(0, 40).toString('base64'), extraChunks } },
    chunk: {
      metadata: { name, namespace: 'prod', labels: { owner: 'helm', key: metadata.name } },
      data: { chunk: bytes.subarray(40).toString('base64') },
    },
  };
}

const recordsFetched = () =>
  api
    .sent({ method: 'GET' })
    .map(({ name }) => name)
    .filter((name) => name.startsWith('sh.helm.release.v1.'))
    .map((name) => name.replace('sh.helm.release.v1.', ''));

describe.each(['secrets', 'configmaps'])('records in %s', (driver) => {
  const put = (secret) => api.put(driver, storedAs[driver](secret));

  test('are loaded, and then followed through an upgrade and an uninstall', async () => {
    put(release('a', ['x']));
    const feed = await startFeed();
    expect([feed.hasStarted(), feed.isLive()]).toEqual([true, true]);
    expect(holdersOf('x')).toEqual(['prod/a']);

    const superseded = put(release('a', ['x'], { status: 'superseded' }));
    const upgraded = put(release('a', ['y'], { version: 2 }));
    await settle();
    expect([holdersOf('x'), holdersOf('y')]).toEqual([[], ['prod/a']]);

    api.remove(driver, superseded);
    api.remove(driver, upgraded);
    await settle();
    expect([holdersOf('x'), holdersOf('y')]).toEqual([[], []]);
    expect(log.problems()).toEqual([]);
  });

  test('are reloaded after a 410, and only the changed ones are fetched', async () => {
    put(release('same'));
    put(release('changed'));
    const deleted = put(release('deleted'));
    const otherDriver = driver === 'secrets' ? 'configmaps' : 'secrets';
    api.put(otherDriver, storedAs[otherDriver](release('other')));
    await startFeed();
    api.stallWatches();
    api.remove(driver, deleted);
    put(release('changed', ['y']));
    put(release('new'));
    api.requests = [];
    api.endWatches(410);
    await elapse(SECOND);
    expect(holdersOf('x')).toEqual(['prod/new', 'prod/other', 'prod/same']);
    expect(holdersOf('y')).toEqual(['prod/changed']);
    expect(recordsFetched().sort()).toEqual(['changed.v1', 'new.v1']);
    expect(api.sent({ method: 'LIST', metadataOnly: undefined })).toEqual([]);
  });

  test('that are unreadable are reported once, and hide no other', async () => {
    const broken = { metadata: release('broken').metadata, data: {} };
    api.put(driver, broken);
    put(release('a'));
    await startFeed();
    api.put(driver, broken);
    await settle();
    expect(holdersOf('x')).toEqual(['prod/a']);
    expect(log.problems()).toMatchObject([
      {
        namespace: 'prod',
        record: 'sh.helm.release.v1.broken.v1',
        problem: 'it has no "release" key',
      },
    ]);
  });
});

describe('the first load', () => {
  test.each([
    [['superseded', 'superseded', 'deployed'], [], [3]],
    [['superseded', 'deployed', 'pending-upgrade'], ['a.v3', 'a.v1'], [3]],
    [['superseded', 'superseded'], ['a.v2'], [2]],
    [['superseded', 'uninstalled'], [], []],
  ])('of %j fetches %j beside the deployed records', async (statuses, fetched, held) => {
    const versions = statuses.map((_status, index) => index + 1);
    for (const version of versions) {
      const status = statuses[version - 1];
      api.put('secrets', release('a', [`x${version}`], { version, status }));
    }
    await startFeed();
    expect(recordsFetched()).toEqual(fetched);
    expect(versions.filter((version) => holdersOf(`x${version}`).length)).toEqual(held);
  });

  test.each([
    [['helm'], ['prod/a']],
    [
      ['helm', 'operator'],
      ['prod/a', 'prod/b'],
    ],
  ])('with the owners %j finds %j', async (recordOwners, holders) => {
    api.put('secrets', release('a'));
    api.put('secrets', ownedBy('operator', release('b')));
    await startFeed({ recordOwners });
    expect(holdersOf('x')).toEqual(holders);
  });

  test('passes over a record that is deleted between the list and its fetch', async () => {
    const pending = api.put('secrets', release('a', ['x'], { status: 'pending-install' }));
    api.before({ method: 'GET', plural: 'secrets' }, () => api.remove('secrets', pending));
    await loadOnce();
    expect(recordsFetched()).toEqual(['a.v1']);
    expect(holdersOf('x')).toEqual([]);
  });

  test.each([
    ['a list', { method: 'LIST', plural: 'configmaps' }],
    ['the fetch of a record', { method: 'GET', plural: 'secrets' }],
    ['the barrier', BARRIER_WRITE],
  ])('is not over while %s fails', async (_name, request) => {
    api.put('secrets', release('a', ['x'], { status: 'pending-install' }));
    const recover = api.fail(request, 503, Infinity);
    const feed = await startFeed();
    await elapse(10 * SECOND);
    expect(feed.hasStarted()).toBe(false);
    expect(log.problems()[0]).toMatchObject({ cause: 'scripted 503' });
    recover();
    await elapse(3 * SECOND);
    expect(feed.hasStarted()).toBe(true);
    expect(holdersOf('x')).toEqual(['prod/a']);
  });

  test('of a command reads every page, and reports its progress', async () => {
    for (let index = 0; index < 45; index++) api.put('secrets', release(`r${index}`));
    const onProgress = jest.fn();
    await loadOnce({ onProgress });
    expect(holdersOf('x')).toHaveLength(45);
    expect(onProgress).toHaveBeenCalledTimes(45);
    expect(api.requests.some(({ query }) => query.continue)).toBe(true);
  });

  test('of one namespace asks for no other', async () => {
    api.put('secrets', release('a'));
    await loadOnce({ namespace: 'prod' });
    expect(holdersOf('x')).toEqual(['prod/a']);
    expect(api.sent({ namespace: 'prod' })).toEqual(api.requests);
  });
});

describe('a record in chunks', () => {
  const { index, chunk } = inChunks(release('a'));

  test('is read when its last chunk arrives', async () => {
    await startFeed();
    api.put('secrets', index);
    await settle();
    expect(holdersOf('x')).toEqual([]);
    api.put('secrets', chunk);
    await settle();
    expect(holdersOf('x')).toEqual(['prod/a']);
  });

  test('is read after a list if its last chunk came unseen', async () => {
    api.put('secrets', index);
    await startFeed();
    api.stallWatches();
    api.put('secrets', chunk);
    api.endWatches(410);
    await elapse(SECOND);
    expect(holdersOf('x')).toEqual(['prod/a']);
  });

  test.each([
    ['keeps its objects while a rewrite replaces the chunks', () => {}, ['prod/a']],
    ['does not pass its objects to a new record', () => api.remove('secrets', index), []],
  ])('%s', async (_name, meanwhile, holders) => {
    api.put('secrets', index);
    api.put('secrets', chunk);
    await startFeed();
    api.remove('secrets', chunk);
    meanwhile();
    api.put('secrets', index);
    await settle();
    expect(holdersOf('x')).toEqual(holders);
  });
});

describe('the watch', () => {
  test.each([
    ['times out', undefined, []],
    ['is throttled', 429, ['scripted 429', 'scripted 429']],
  ])('resumes without a list when it %s', async (_name, status, causes) => {
    await startFeed();
    api.sendBookmarks();
    const bookmark = String(api.version);
    api.stallWatches();
    api.put('secrets', release('a'));
    api.requests = [];
    api.endWatches(status);
    await elapse(SECOND);
    expect(holdersOf('x')).toEqual(['prod/a']);
    const resumed = { method: 'WATCH', query: { resourceVersion: bookmark } };
    expect(api.requests).toMatchObject([resumed, resumed]);
    expect(log.problems().map(({ cause }) => cause)).toEqual(causes);
  });

  test('keeps its holders through an outage, backs off, and is live again after', async () => {
    api.put('secrets', release('a'));
    const feed = await startFeed();
    const recover = api.fail({ method: 'WATCH' }, 503, Infinity);
    api.endWatches(503);
    await elapse(30 * SECOND);
    expect([feed.isLive(), feed.silence()]).toEqual([false, 30 * SECOND]);
    expect(holdersOf('x')).toEqual(['prod/a']);
    expect(api.sent({ method: 'WATCH', plural: 'secrets' }).length).toBeLessThan(40);
    expect(api.sent({ method: 'LIST', path: '/api/v1/secrets' })).toHaveLength(3);
    recover();
    await elapse(2 * SECOND);
    api.sendBookmarks();
    await settle();
    expect([feed.isLive(), feed.silence()]).toEqual([true, 0]);
  });

  test('tries an event again if it failed to take it in', async () => {
    const { index, chunk } = inChunks(release('a'));
    api.put('secrets', chunk);
    await startFeed();
    api.fail({ method: 'GET', name: chunk.metadata.name }, 500);
    api.put('secrets', index);
    await elapse(SECOND);
    expect(log.problems()).toMatchObject([{ cause: 'scripted 500' }]);
    expect(holdersOf('x')).toEqual(['prod/a']);
  });

  test('ends quietly when it is stopped', async () => {
    await startFeed();
    expect(api.openWatches).toBe(2);
    stopping.stop();
    await elapse(MINUTE);
    expect(api.openWatches).toBe(0);
    expect(log.problems()).toEqual([]);
  });
});

/** What a caller learns, and the holders at the moment that it does. */
async function catchUp(feed, wait = 0) {
  let result = 'still waiting';
  feed.catchUp().then((isCurrent) => {
    result = { isCurrent, holders: holdersOf('x') };
  });
  await elapse(wait);
  return result;
}

describe('the barrier', () => {
  test.each([
    ['a healthy watch', () => {}, 0],
    ['a stalled watch, by reconnecting', () => api.stallWatches(), 400],
    [
      'its own object being deleted',
      () => api.remove('secrets', { metadata: { namespace: 'guard', name: BARRIER_WRITE.name } }),
      0,
    ],
  ])('brings in an earlier write, given %s', async (_name, happen, wait) => {
    const feed = await startFeed();
    happen();
    api.put('secrets', release('a'));
    expect(await catchUp(feed, wait)).toEqual({ isCurrent: true, holders: ['prod/a'] });
  });

  test('fails within a second when its write never comes back, and works again after', async () => {
    const feed = await startFeed();
    const recover = api.fail({ method: 'WATCH' }, 429, Infinity);
    api.stallWatches();
    api.put('secrets', release('a'));
    expect(await catchUp(feed, SECOND)).toEqual({ isCurrent: false, holders: [] });
    expect(log.problems()).toContainEqual(
      expect.objectContaining({ cause: expect.stringContaining('is behind') }),
    );
    expect(feed.isBarrierFailing()).toBe(true);
    recover();
    // No request is needed to find that out.
    await elapse(10 * SECOND);
    expect([feed.isBarrierFailing(), holdersOf('x')]).toEqual([false, ['prod/a']]);
  });

  test('gives the event of a slow write as much more time, before it reconnects', async () => {
    const feed = await startFeed();
    api.before(BARRIER_WRITE, () => sleep(2 * SECOND));
    api.stallWatches();
    api.put('secrets', release('a'));
    api.requests = [];
    const caughtUp = feed.catchUp();
    await elapse(4 * SECOND);
    expect(api.sent({ method: 'WATCH', plural: 'secrets' })).toEqual([]);
    await elapse(SECOND);
    expect([await caughtUp, holdersOf('x')]).toEqual([true, ['prod/a']]);
  });

  test.each([429, 503, 504])('burdens a server that answers %d with no list', async (status) => {
    const feed = await startFeed();
    api.requests = [];
    api.fail(BARRIER_WRITE, status);
    expect([await feed.catchUp(), await feed.catchUp()]).toEqual([false, true]);
    expect(api.sent({ method: 'LIST' })).toEqual([]);
  });

  test('is shared among callers, but not with one that came after its write', async () => {
    const feed = await startFeed();
    api.requests = [];
    const callers = Array.from({ length: 10 }, () => feed.catchUp());
    expect(await Promise.all(callers)).toEqual(Array(10).fill(true));
    expect(api.sent(BARRIER_WRITE)).toHaveLength(2);
  });

  test('logs one failure once, however many callers meet it', async () => {
    const feed = await startFeed();
    api.fail(BARRIER_WRITE, 503, Infinity);
    const callers = Array.from({ length: 10 }, () => feed.catchUp());
    expect(await Promise.all(callers)).toEqual(Array(10).fill(false));
    const lines = log.problems().filter(({ msg }) => msg.startsWith('could not catch up'));
    expect(lines).toHaveLength(1);
  });

  test('does not pass its failure to those who wait for the next', async () => {
    const feed = await startFeed();
    api.fail(BARRIER_WRITE, 500);
    api.fail({ method: 'LIST' }, 500);
    expect(await Promise.all([feed.catchUp(), feed.catchUp()])).toEqual([false, true]);
  });

  test('keeps the connection when it is the guard that is slow', async () => {
    const { index, chunk } = inChunks(release('a'));
    api.put('secrets', chunk);
    const feed = await startFeed();
    api.before({ method: 'GET' }, () => new Promise((resolve) => setTimeout(resolve, 200)), 3);
    api.requests = [];
    api.put('secrets', index);
    api.put('secrets', index);
    api.put('secrets', index);
    expect(await catchUp(feed, 600)).toEqual({ isCurrent: true, holders: ['prod/a'] });
    expect(api.sent({ method: 'WATCH' })).toEqual([]);
  });

  test('notices that etcd went back, and forgets what was written since', async () => {
    api.put('secrets', release('old'));
    const feed = await startFeed();
    const restore = api.backUp();
    for (let write = 0; write < 10; write++) api.put('secrets', release('lost'));
    api.sendBookmarks();
    await settle();
    expect(holdersOf('x')).toEqual(['prod/lost', 'prod/old']);
    api.stallWatches();
    restore();
    expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/old'] });
  });
});

describe('a barrier that may not be written', () => {
  let feed;
  let allow;
  let stored;
  beforeEach(async () => {
    stored = api.put('secrets', release('a'));
    allow = api.fail({ method: 'PATCH', name: BARRIER_WRITE.name }, 422, Infinity);
    feed = await startFeed();
  });

  test('keeps no replica from starting, is told once, and counts as failing until it works', async () => {
    await elapse(MINUTE);
    expect([feed.hasStarted(), feed.isBarrierFailing()]).toEqual([true, true]);
    expect(log.problems()).toMatchObject([{ cause: 'scripted 422' }, { cause: 'scripted 422' }]);
    expect(await feed.testBarriers()).toEqual([
      'cannot write its barrier Secret: scripted 422',
      'cannot write its barrier ConfigMap: scripted 422',
    ]);
    allow();
    await elapse(5 * SECOND);
    expect([feed.isBarrierFailing(), await feed.testBarriers()]).toEqual([false, []]);
  });

  test.each([
    ['a new record', () => api.put('secrets', release('b')), ['prod/a', 'prod/b']],
    ['a changed record', () => api.put('secrets', release('a', ['y'])), []],
    ['a deleted record', () => api.remove('secrets', stored), []],
  ])('still waits for %s', async (_name, write, holders) => {
    api.stallWatches();
    write();
    expect(await catchUp(feed, 400)).toEqual({ isCurrent: true, holders });
  });

  test('still waits for a deleted page of notes', async () => {
    const metadata = { namespace: 'guard', labels: { owner: 'release-guard' } };
    const page = api.put('configmaps', configMap(SURRENDERS, metadata));
    await settle();
    api.stallWatches();
    api.remove('configmaps', page);
    expect(await catchUp(feed)).toBe('still waiting');
    await elapse(400);
    expect(sources.ledger.notes.byNumber.size).toBe(0);
  });

  test('waits neither for writes to other kinds nor for a page that no watch selects', async () => {
    api.put('configmaps', configMap(SURRENDERS, { namespace: 'guard' }));
    api.endWatches(410);
    await elapse(SECOND);
    api.put('leases', { metadata: { name: 'leader' } });
    expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/a'] });
  });

  test('fails if the watch does not bring what the list shows', async () => {
    api.fail({ method: 'WATCH' }, 429, Infinity);
    api.stallWatches();
    api.remove('secrets', stored);
    expect(await catchUp(feed, 2 * SECOND)).toEqual({ isCurrent: false, holders: ['prod/a'] });
  });

  test('does not wait for a write that hangs', async () => {
    allow();
    api.before({ method: 'PATCH' }, () => new Promise(() => {}), Infinity);
    await elapse(2 * SECOND);
    expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/a'] });
  });
});

describe('a restore of etcd', () => {
  const carryRevisionPast = () => (api.version += 100);
  const wentBack = () => log.problems().filter(({ msg }) => /has gone back/.test(msg));

  /** The watches stay open, and hear nothing of it. */
  async function undo(write, options) {
    const old = api.put('secrets', release('old'));
    const restore = api.backUp();
    await startFeed(options);
    write(old);
    await settle();
    expect(holdersOf('x')).not.toEqual(['prod/old']);
    restore();
  }

  const UNDONE = [
    ['an install', () => api.put('secrets', release('lost'))],
    ['a change', () => api.put('secrets', release('old', ['y']))],
    ['an uninstall', (old) => api.remove('secrets', old)],
  ];

  test.each(UNDONE)('of %s is mended as soon as the watch has broken', async (_name, write) => {
    const onLoaded = jest.fn();
    await undo(write, { onLoaded });
    carryRevisionPast();
    api.endWatches(503);
    await elapse(SECOND);
    expect(holdersOf('x')).toEqual(['prod/old']);
    expect(onLoaded).toHaveBeenCalledTimes(4);
  });

  test.each(UNDONE)('of %s is noticed though no connection broke', async (_name, write) => {
    await undo(write);
    carryRevisionPast();
    const listCached = jest.spyOn(api, 'listCached');
    await elapse(MINUTE);
    expect([holdersOf('x'), wentBack().length]).toEqual([['prod/old'], 1]);
    expect(listCached).not.toHaveBeenCalled();
  });

  test('is noticed by the revision alone', async () => {
    await startFeed();
    api.version -= 3;
    await elapse(5 * SECOND);
    expect(wentBack()).toHaveLength(1);
  });

  test('is noticed though records were written after it', async () => {
    const restore = api.backUp();
    api.put('secrets', release('lost'));
    await startFeed();
    await elapse(5 * SECOND);
    restore();
    carryRevisionPast();
    api.put('secrets', release('new'));
    await elapse(5 * SECOND);
    expect(holdersOf('x')).toEqual(['prod/new']);
  });

  test('is mended where another write has come by the same resource version', async () => {
    api.put('secrets', release('a'));
    await startFeed();
    const restore = api.backUp();
    api.put('secrets', release('a', ['x'], { status: 'uninstalled' }));
    await settle();
    api.stallWatches();
    restore();
    api.put('secrets', release('a'));
    api.endWatches(503);
    await elapse(SECOND);
    expect(holdersOf('x')).toEqual(['prod/a']);
  });

  test.each(UNDONE)('is not seen in %s whose event is late', async (_name, write) => {
    const old = api.put('secrets', release('old'));
    await startFeed();
    await elapse(5 * SECOND);
    api.stallWatches();
    write(old);
    await elapse(MINUTE);
    expect(wentBack()).toEqual([]);
  });
});

describe('a release whose chunk is slow', () => {
  const { index, chunk } = inChunks(release('slow'));
  const never = () => new Promise(() => {});
  let feed;
  let deliver;
  beforeEach(async () => {
    api.put('secrets', chunk);
    feed = await startFeed();
    const delivery = new Promise((resolve) => (deliver = resolve));
    api.before({ method: 'GET', name: chunk.metadata.name }, () => delivery, Infinity);
    api.put('secrets', index);
    await elapse(250);
  });
  afterEach(() => deliver());

  test.each(['secrets', 'configmaps'])(
    'holds up no record in %s, and no barrier',
    async (driver) => {
      api.put(driver, storedAs[driver](release('other')));
      expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/other'] });
      expect(feed.slowReleases()).toEqual(['prod/slow']);
      deliver();
      await settle();
      expect([holdersOf('x'), feed.slowReleases()]).toEqual([['prod/other', 'prod/slow'], []]);
    },
  );

  test('holds up no other record in chunks', async () => {
    const other = inChunks(release('other'));
    api.put('secrets', other.chunk);
    api.put('secrets', other.index);
    expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/other'] });
  });

  test('has its later events taken in their order', async () => {
    api.remove('secrets', index);
    api.put('secrets', release('slow', ['y']));
    await settle();
    deliver();
    await settle();
    expect([holdersOf('x'), holdersOf('y')]).toEqual([[], ['prod/slow']]);
  });

  test('holds up no list, and is read after it', async () => {
    api.endWatches(410);
    await elapse(SECOND);
    expect([await catchUp(feed), feed.slowReleases()]).toEqual([
      { isCurrent: true, holders: [] },
      ['prod/slow'],
    ]);
    deliver();
    await settle();
    expect(holdersOf('x')).toEqual(['prod/slow']);
  });

  test('does not come back by its late chunk after a list has found it gone', async () => {
    api.stallWatches();
    api.remove('secrets', index);
    api.endWatches(410);
    await elapse(SECOND);
    deliver();
    await elapse(SECOND);
    expect([holdersOf('x'), feed.slowReleases()]).toEqual([[], []]);
  });

  test('holds up no list that stands in for the barrier', async () => {
    api.fail(BARRIER_WRITE, 422, Infinity);
    api.remove('secrets', index);
    expect(await catchUp(feed)).toMatchObject({ isCurrent: true });
  });

  test('queues no more than 16 MiB, and then makes the watch wait', async () => {
    const large = { ...index, data: { ...index.data, padding: 'x'.repeat(2 ** 20) } };
    for (let write = 0; write < 16; write++) api.put('secrets', large);
    expect(await catchUp(feed, SECOND)).toMatchObject({ isCurrent: false });
    deliver();
    expect(await catchUp(feed)).toEqual({ isCurrent: true, holders: ['prod/slow'] });
  });

  test('is one of at most 13, and then the watch waits', async () => {
    api.before({ method: 'GET' }, never, Infinity);
    for (let other = 0; other < 20; other++) {
      api.put('secrets', inChunks(release(`r${other}`)).index);
    }
    await elapse(10 * SECOND);
    expect(feed.slowReleases()).toHaveLength(13);
    expect(await catchUp(feed, SECOND)).toMatchObject({ isCurrent: false });
  });
});

describe('surrenders', () => {
  const note = (name, age = 0) =>
    JSON.stringify({ v: 1, release: 'prod/a', object: refOf(name), at: new Date(NOW - age) });
  const store = (data, namespace = 'guard') =>
    api.put(
      'configmaps',
      configMap(SURRENDERS, { namespace, labels: { owner: 'release-guard' } }, data),
    );
  const stored = () =>
    api.all('configmaps').find(({ metadata }) => metadata.name === SURRENDERS).data;
  const surrenderedBy = (name) => factsAbout(name).notes[0]?.owner;

  test.each([
    ['a note', note('x'), 'prod/a'],
    ['text', 'not JSON', undefined],
    ['a note without a release', '{"object":{}}', undefined],
    ['a note without an object', '{"release":"prod/a"}', undefined],
  ])('are loaded from the ConfigMap, given %s', async (_name, text, expected) => {
    store({ 'uid-x': text, 'uid-y': note('y') });
    await startFeed();
    expect([surrenderedBy('x'), surrenderedBy('y')]).toEqual([expected, 'prod/a']);
  });

  test('are stored side by side, come back through the watch, and go with the object', async () => {
    const feed = await startFeed();
    await feed.surrender('x', 'prod/a');
    await feed.surrender('y', 'prod/a');
    await settle();
    expect(stored()).toEqual({ 'uid-x': note('x'), 'uid-y': note('y') });
    expect(surrenderedBy('x')).toBe('prod/a');
    api.remove('configmaps', { metadata: { namespace: 'guard', name: SURRENDERS } });
    await settle();
    expect(surrenderedBy('x')).toBeUndefined();
  });

  test('count only in the namespace of the guard', async () => {
    await startFeed();
    store({ 'uid-x': note('x') }, 'prod');
    await settle();
    expect(surrenderedBy('x')).toBeUndefined();
  });

  test('are swept once they are old and no release lists the object', async () => {
    api.put('secrets', release('b', ['listed']));
    store({
      'uid-listed': note('listed', 60 * MINUTE),
      'uid-old': note('old', 11 * MINUTE),
      'uid-recent': note('recent', 9 * MINUTE),
    });
    await startFeed();
    expect(Object.keys(stored())).toEqual(['uid-listed', 'uid-recent']);
    await elapse(10 * MINUTE);
    expect(Object.keys(stored())).toEqual(['uid-listed']);
  });

  test('are not swept while the watch is lost, since a release may list the object', async () => {
    store({ 'uid-x': note('x', 5 * MINUTE) });
    await startFeed();
    api.fail({ method: 'WATCH' }, 503, Infinity);
    api.endWatches(503);
    await elapse(10 * MINUTE);
    expect(Object.keys(stored())).toEqual(['uid-x']);
  });

  test('are stored while a sweep is slow', async () => {
    store({ 'uid-old': note('old', 60 * MINUTE) });
    api.before({ method: 'PATCH', name: SURRENDERS }, () => new Promise(() => {}));
    const feed = await startFeed();
    await feed.surrender('x', 'prod/a');
    expect(Object.keys(stored())).toEqual(['uid-old', 'uid-x']);
  });

  test('are swept the next time if a sweep fails', async () => {
    store({ 'uid-x': note('x', 60 * MINUTE) });
    api.fail({ method: 'PATCH', name: SURRENDERS }, 500);
    await startFeed();
    expect(log.problems()).toMatchObject([{ cause: 'scripted 500' }]);
    await elapse(10 * MINUTE);
    expect(stored()).toEqual({});
  });
});

/** The verdict on alice's delete of x, which is marked for b. */
function verdict() {
  const { request } = parseReview(review('DELETE', { oldObject: owned('b') }));
  const knowledge = { ...sources, policy: policyFrom({}), guardNamespace: 'guard' };
  return describeEntry(judgeWith(knowledge, request, Date.now()).entries[0]);
}

const IN_FLIGHT = 'refuse foreign-owner 404 by a';
const AT_REST = 'refuse foreign-owner 403 by a';
const NO_SUSPECT = 'allow unclaimed';

/** Stores a revision of a, which alice has just written. */
const revise = (version, status, listed) =>
  api.put('secrets', release('a', listed, { version, status, stamp: stampFor(status) }));
const stampFor = (status) =>
  status === 'failed' || status.startsWith('pending') ? stamp(0) : undefined;

describe('a record that is skipped for lack of room', () => {
  let filler;
  beforeEach(async () => {
    sources.releases = new Releases(sources.ledger, 30 * MINUTE, 3);
    filler = api.put('secrets', release('filler', ['p', 'q']));
    await startFeed();
    revise(1, 'deployed', ['x', 'y']);
    await settle();
  });

  test('is read again when there is room, and not before', async () => {
    api.put('secrets', release('small', ['r']));
    await settle();
    expect([holdersOf('x'), recordsFetched()]).toEqual([[], []]);
    api.remove('secrets', filler);
    await settle();
    expect([holdersOf('x'), recordsFetched()]).toEqual([['prod/a'], ['a.v1']]);
  });

  test("cannot delete what bears another's marks", async () => {
    expect(verdict()).toBe(NO_SUSPECT);
    api.put('secrets', uninstalling('a', { objects: configMaps('x', 'y') }));
    await settle();
    expect(verdict()).toBe(IN_FLIGHT);
  });
});

describe('a removed record', () => {
  test.each(['failed', 'uninstalled', 'superseded'])(
    'that was %s is still known to the rollback that pruned it',
    async (status) => {
      revise(1, 'superseded', ['y']);
      const old = stamp(3600, { deployed: status !== 'failed' });
      const pruned = api.put('secrets', release('a', ['x'], { version: 2, status, stamp: old }));
      await startFeed();
      api.remove('secrets', pruned);
      await settle();
      expect(verdict()).toBe(NO_SUSPECT);
      revise(3, 'pending-rollback', ['y']);
      await settle();
      expect(verdict()).toBe(IN_FLIGHT);
      expect(factsAbout('x').droppers).toMatchObject([{ isExpected: true }]);
      revise(3, 'deployed', ['y']);
      await settle();
      expect(verdict()).toBe(NO_SUSPECT);
    },
  );

  test('is forgotten if no operation follows soon', async () => {
    const old = revise(1, 'superseded', ['x']);
    revise(2, 'deployed', ['y']);
    await startFeed();
    api.remove('secrets', old);
    await elapse(3 * MINUTE);
    revise(3, 'pending-upgrade', ['y']);
    await settle();
    expect(verdict()).toBe(NO_SUSPECT);
  });

  test.each([
    ['an upgrade', () => [revise(1, 'deployed', ['x']), revise(2, 'pending-upgrade', [])]],
    ['an uninstall in its hook', () => [api.put('secrets', uninstallingWithHook('a', 'Running'))]],
  ])('of %s stays a suspect until staleAfter, and is then freed', async (_name, store) => {
    const records = store();
    await startFeed();
    for (const stored of records) api.remove('secrets', stored);
    await elapse(29 * MINUTE);
    expect([verdict(), sources.releases.roughCount]).toEqual([AT_REST, 1]);
    await elapse(2 * MINUTE);
    expect([verdict(), sources.releases.roughCount]).toEqual([NO_SUSPECT, 0]);
    expect(sources.ledger.itemsFor(refOf('x'))).toEqual([]);
  });

  test.each([
    ['pending-upgrade', IN_FLIGHT],
    ['failed', NO_SUSPECT],
  ])('that went unread, when its successor is %s: %s', async (status, expected) => {
    const records = [revise(1, 'superseded', ['y']), revise(3, 'deployed', ['y'])];
    await startFeed();
    api.stallWatches();
    for (const stored of records) api.remove('secrets', stored);
    revise(2, status, ['y']);
    api.endWatches(410);
    await elapse(SECOND);
    expect(verdict()).toBe(expected);
  });

  test('that was read long ago puts no suspicion on what it never listed', async () => {
    revise(1, 'deployed', ['y']);
    await startFeed();
    const records = [revise(1, 'superseded', ['y']), revise(3, 'deployed', ['y'])];
    await settle();
    for (const stored of records) api.remove('secrets', stored);
    revise(2, 'pending-upgrade', ['y']);
    await settle();
    expect(verdict()).toBe(NO_SUSPECT);
  });

  test('of an uninstall that has ended is no suspect', async () => {
    const stored = api.put('secrets', uninstalling('a'));
    await startFeed();
    api.remove('secrets', stored);
    await settle();
    expect(verdict()).toBe(NO_SUSPECT);
  });
});

describe('past revisions', () => {
  beforeEach(async () => {
    revise(1, 'superseded', ['x']);
    revise(2, 'superseded', ['y']);
    revise(3, 'deployed', ['y']);
    await startFeed();
  });

  test('are read when an operation begins, and only once', async () => {
    expect([verdict(), recordsFetched()]).toEqual([NO_SUSPECT, []]);
    revise(4, 'pending-upgrade', ['y']);
    await settle();
    expect([verdict(), recordsFetched()]).toEqual([IN_FLIGHT, ['a.v1', 'a.v2']]);
    revise(3, 'superseded', ['y']);
    revise(4, 'deployed', ['y']);
    await settle();
    expect(verdict()).toBe(NO_SUSPECT);
    revise(5, 'pending-upgrade', ['y']);
    await settle();
    expect([verdict(), recordsFetched()]).toEqual([IN_FLIGHT, ['a.v1', 'a.v2']]);
  });

  test('leave the ledger soon after a failure, though no record changes', async () => {
    revise(4, 'failed', ['y']);
    await settle();
    expect(verdict()).toBe(AT_REST);
    await elapse(3 * MINUTE);
    expect(sources.ledger.itemsFor(refOf('x'))).toEqual([]);
  });
});
