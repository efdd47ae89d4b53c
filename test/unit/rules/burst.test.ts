import { BURST_SIZE, surrendersAhead } from '../../../src/rules/delete/burst';
import { needsCatchUp } from '../../../src/rules/inquiries';
import { judge, noteChangesOf } from '../../../src/rules/judge';
import { parseReview } from '../../../src/server/review';
import { keyOf, writeNote } from '../../../src/sources/notes';
import { ago, knowledgeOf, NOW } from '../../support/judge';
import { configMap, configMaps, inConfigMap, record, review } from '../../support/objects';
import { ARGO_MARKS, owned, stamp, timeAgo, uninstalling } from '../../support/situations';

const names = (count) => ['x', ...Array.from({ length: count - 1 }, (_, index) => `x${index}`)];
const MANY = configMaps(...names(BURST_SIZE));
const holdingMany = (name, rest) => record({ name, objects: MANY, ...rest });
const leaving = (name, secondsAgo = 1) =>
  uninstalling(name, { objects: MANY, stamp: stamp(secondsAgo, { deployed: true }) });

const pageOf = (notes) =>
  configMap(
    'release-guard-surrenders',
    { namespace: 'release-guard' },
    Object.fromEntries(notes.map((note) => [keyOf(note), writeNote(note)])),
  );

async function notesAhead(name, records, { secondsAgo = 1, settings } = {}) {
  const { ledger, policy } = await knowledgeOf(records, settings);
  const [release] = ledger.partiesNamed(`prod/${name}`);
  return surrendersAhead(ledger, policy, release, ago(secondsAgo));
}

async function deleting(object, records, feed = { isLive: true, slowReleases: [] }) {
  const { request } = parseReview(review('DELETE', { oldObject: object }));
  const judgement = judge(await knowledgeOf(records), request, NOW);
  const [{ decision }] = judgement.outcomes;
  const writes = noteChangesOf(judgement).store.length;
  return { rule: decision.rule, waits: needsCatchUp(judgement, feed), writes };
}

const BOTH = [holdingMany('a'), holdingMany('b')];

describe('the notes ahead of an uninstall', () => {
  test('name each contested object, and no other', async () => {
    const own = record({ name: 'b', objects: [...MANY, configMap('own')] });
    const notes = await notesAhead('b', [holdingMany('a'), own]);
    expect(notes.map(({ object }) => object.name).sort()).toEqual(names(BURST_SIZE).sort());
  });

  const fewer = record({ name: 'a', objects: MANY.slice(1) });
  const twin = inConfigMap(holdingMany('b'));
  test.each([
    ['too few objects are contested', [fewer, holdingMany('b')]],
    ['the other release never deployed', [holdingMany('a', { status: 'failed' }), BOTH[1]]],
    ['the release has a twin', [...BOTH, twin]],
    ['the guard does not enforce', BOTH, { settings: { mode: 'audit' } }],
  ])('are none if %s', async (_why, ...rest) => {
    expect(await notesAhead('b', ...rest)).toEqual([]);
  });
});

describe('a delete of the burst', () => {
  let ofB;
  beforeAll(async () => {
    ofB = await notesAhead('b', BOTH);
  });
  const burst = () => [holdingMany('a'), leaving('b'), pageOf(ofB)];

  test('waits for nothing and writes nothing', async () => {
    const rule = 'held-by-another';
    expect(await deleting(owned('b'), burst())).toEqual({ rule, waits: false, writes: 0 });
    const unannounced = [holdingMany('a'), leaving('b')];
    expect(await deleting(owned('b'), unannounced)).toEqual({ rule, waits: true, writes: 1 });
  });

  test("passes at once when it is the last holder's", async () => {
    const earlier = await notesAhead('b', BOTH, { secondsAgo: 60 });
    const ofA = await notesAhead('a', [holdingMany('a'), pageOf(earlier)]);
    const answer = await deleting(owned('b'), [leaving('a'), pageOf([...earlier, ...ofA])]);
    expect(answer).toEqual({ rule: 'own-delete', waits: false, writes: 0 });
  });

  test('waits if the notes are of an earlier uninstall', async () => {
    const earlier = await notesAhead('b', BOTH, { secondsAgo: 60 });
    const records = [holdingMany('a'), leaving('b'), pageOf(earlier)];
    expect((await deleting(owned('b'), records)).waits).toBe(true);
  });

  test("waits if the holder's own uninstall is noted, and its record has not come", async () => {
    const ofA = await notesAhead('a', BOTH, { secondsAgo: 0 });
    const records = [holdingMany('a'), leaving('b'), pageOf([...ofB, ...ofA])];
    expect((await deleting(owned('b'), records)).waits).toBe(true);
  });

  test('waits if a GitOps tool has marked the object', async () => {
    expect((await deleting(owned('b', ARGO_MARKS), burst())).waits).toBe(true);
  });

  test.each([
    ['a watch is lost', { isLive: false, slowReleases: [] }],
    ['a release is set aside', { isLive: true, slowReleases: [{}] }],
  ])('waits if %s', async (_why, feed) => {
    expect((await deleting(owned('b'), burst(), feed)).waits).toBe(true);
  });
});

test('a note by name says nothing of a later object of that name', async () => {
  const records = [leaving('a'), pageOf(await notesAhead('b', BOTH, { secondsAgo: 60 }))];
  const later = owned('b', { creationTimestamp: timeAgo(30) });
  expect((await deleting(later, records)).rule).toBe('foreign-owner');
  expect((await deleting(owned('b'), records)).rule).toBe('own-delete');
});
