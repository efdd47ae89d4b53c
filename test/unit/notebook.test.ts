import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { Ledger } from '../../src/ledger/ledger';
import { Notebook, NotebookFull } from '../../src/server/notebook';
import { MAX_PAGES, NoteLoader, pageName } from '../../src/sources/notes';
import { MINUTE } from '../../src/util/time';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';
import { configMap } from '../support/objects';
import { objectsIn } from '../support/offered';
import { ScriptedApi } from '../support/scripted-api';

useFakeTime();
const stopping = useStopping();

const object = { group: '', kind: 'ConfigMap', namespace: 'prod', name: 'x' };
const surrender = (uid) => ({ kind: 'surrender', uid, owner: 'prod/a', object, at: NOW });
const surrenders = (count) => Array.from({ length: count }, (_, index) => surrender(`u${index}`));
const blocked = (user, at = NOW) => ({
  kind: 'blocked-removal',
  uid: 'u',
  user,
  finalizers: ['example.com/a'],
  object,
  at,
});

let api;
let ledger;
let notebook;
let firstPage;
const reload = () => new NoteLoader(api, ledger, 'guard').load();
const store = (...notes) => notebook.write({ store: notes, forget: [] });
const putPage = (number, data) =>
  api.put('configmaps', configMap(pageName(number), { namespace: 'guard' }, data));

async function storedNotes() {
  await reload();
  return ledger.notes.all();
}

beforeEach(async () => {
  api = new ScriptedApi();
  ledger = new Ledger(policyFrom({}));
  notebook = new Notebook(api, ledger, 'guard');
  firstPage = putPage(0, {});
  await reload();
});

test('a thousand notes that come during one write go into the next', async () => {
  let finishFirst;
  const held = new Promise((resolve) => {
    finishFirst = resolve;
  });
  api.before({ method: 'PATCH' }, () => held);
  const answered = jest.fn();
  const writes = [store(surrender('first')).then(answered)];
  await settle();
  for (const note of surrenders(1000)) writes.push(store(note).then(answered));
  await settle();
  expect(answered).not.toHaveBeenCalled();
  finishFirst();
  await Promise.all(writes);
  expect(api.sent({ method: 'PATCH' })).toHaveLength(2);
  expect(await storedNotes()).toHaveLength(1001);
});

test('a failed write fails all of its notes, and no later one', async () => {
  api.fail({ method: 'PATCH' }, 500);
  const results = await Promise.allSettled(surrenders(2).map((note) => store(note)));
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  await store(surrender('later'));
  expect(await storedNotes()).toEqual([surrender('later')]);
});

describe('more notes than one page holds', () => {
  const notes = surrenders(4000);
  beforeEach(async () => {
    await store(...notes);
    await reload();
  });

  test('go to further pages, which the first one owns', () => {
    const [first, ...further] = api.all('configmaps').map(({ metadata }) => metadata);
    expect(ledger.notes.all()).toHaveLength(notes.length);
    expect(first.ownerReferences).toBeUndefined();
    expect(further.map(({ name }) => name)).toEqual([pageName(1), pageName(2)]);
    for (const { ownerReferences, labels } of further) {
      expect(ownerReferences).toMatchObject([{ name: pageName(0), uid: firstPage.metadata.uid }]);
      expect(labels.owner).toBe('release-guard');
    }
  });

  test('are forgotten on whichever page they are', async () => {
    await notebook.write({ store: [], forget: notes.slice(1) });
    expect(await storedNotes()).toEqual([notes[0]]);
  });

  test('are changed where they are, even on a full page', async () => {
    const changed = { ...notes[0], owner: 'prod/b' };
    await store(changed);
    await reload();
    expect(ledger.notes.about(changed.object, changed)).toEqual([changed]);
  });
});

test('a note is refused when every page is full', async () => {
  for (let number = 0; number < MAX_PAGES; number++) {
    ledger.notes.byNumber.set(number, { size: 2 ** 20, notes: new Map() });
  }
  await expect(store(surrender('u'))).rejects.toBeInstanceOf(NotebookFull);
  expect(api.sent({ method: 'PATCH' })).toEqual([]);
});

test('the ConfigMap of a released version still loads', async () => {
  const text =
    '{"v":1,"release":"prod/a","object":{"group":"","kind":"ConfigMap","namespace":"prod",' +
    '"name":"x"},"at":"2026-03-01T12:00:00.000Z"}';
  api.put('configmaps', configMap('release-guard-surrenders', { namespace: 'guard' }, { u: text }));
  expect(await storedNotes()).toEqual([surrender('u')]);
});

test("one object's notes stand side by side, under keys that a ConfigMap may have", async () => {
  const notes = [surrender('u'), blocked('system:serviceaccount:a:b'), blocked('bob@example.com')];
  await store(...notes);
  expect(await storedNotes()).toEqual(notes);
  for (const key of Object.keys(api.all('configmaps')[0].data)) expect(key).toMatch(/^[\w.-]+$/);
});

test('a blocked removal is swept once it has run out', async () => {
  const recent = blocked('bob', NOW - 4 * MINUTE);
  await store(blocked('alice', NOW - 6 * MINUTE), recent);
  await reload();
  void notebook.keepTidy({ isLive: true }, memoryLog(), stopping.signal());
  await elapse(0);
  expect(await storedNotes()).toEqual([recent]);
});

test("the chart's Role lets the guard make and patch every page", () => {
  const manifests = readFileSync(join(__dirname, '../../deploy/guard/manifests.yaml'), 'utf8');
  const writable = objectsIn(manifests)
    .filter(({ kind }) => kind === 'Role')
    .flatMap(({ rules }) => rules)
    .filter(({ resources }) => resources.includes('configmaps'))
    .filter(({ verbs }) => verbs.includes('create') && verbs.includes('patch'))
    .flatMap(({ resourceNames }) => resourceNames);
  const pages = Array.from({ length: MAX_PAGES }, (_, number) => pageName(number));
  expect(writable.filter((name) => name.startsWith(pageName(0)))).toEqual(pages);
});
