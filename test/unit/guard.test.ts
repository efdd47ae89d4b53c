import { ApiError } from '../../src/kube/api';
import { Guard } from '../../src/server/guard';
import { NotebookFull } from '../../src/server/notebook';
import { parseReview } from '../../src/server/review';
import { loadSaved } from '../../src/commands/check/saved';
import { ago, knowledgeOf, NOW } from '../support/judge';
import { ARGO, pruning, trackedBy } from '../support/gitops-parties';
import { memoryLog } from '../support/memory-log';
import { configMap, configMaps, marks, namespaceObject, record, review } from '../support/objects';
import { droppingObject, ownedBy, surveyFinding } from '../support/situations';

const owned = (owner) => configMap('x', { namespace: 'prod', uid: 'u', ...marks(owner, 'prod') });
const holding = (name) => record({ name, objects: configMaps('x') });
const pending = (name) =>
  record({ name, version: 2, status: 'pending-upgrade', stamp: { user: 'alice', at: ago(1) } });

/** `late` are records that only a barrier brings in. */
async function admit(
  sent,
  known,
  { late = [], isLive = true, catchesUp = true, policy = {}, found = [], ...faults } = {},
) {
  const { noteError, isGitOpsBehind } = faults;
  const knowledge = await knowledgeOf(known, policy);
  const seen = { barriers: 0, notes: 0, records: 0, surveys: 0 };
  const feed = {
    isLive,
    slowReleases: [],
    async catchUp() {
      seen.barriers++;
      await loadSaved(knowledge, late, ['helm'], NOW);
      return catchesUp;
    },
    catchUpGitOps: async () => !isGitOpsBehind,
  };
  const guard = new Guard({
    volumes: { hasAnyFor: () => false },
    ...knowledge,
    feed,
    pastReader: { read: async () => {} },
    servedTypes: { learnUnknown: async () => {} },
    surveyor: {
      async survey() {
        seen.surveys++;
        return surveyFinding(...found);
      },
    },
    notebook: {
      async write({ store }) {
        if (noteError) throw noteError;
        seen.notes += store.length;
      },
    },
    log: memoryLog(),
    trail: { report: () => seen.records++ },
    now: () => NOW,
  });
  const { status, patch } = await guard.admit(parseReview(sent), sent.request.operation);
  return { code: status?.code, details: status?.details, patched: Boolean(patch), ...seen };
}

const deleting = (oldObject, rest) => review('DELETE', { oldObject, ...rest });

test("an owner's prune and the delete of an unrelated object cost no API call", async () => {
  expect(await admit(deleting(owned('a')), [holding('a'), pending('a')])).toMatchObject({
    code: undefined,
    barriers: 0,
  });
  expect(
    await admit(deleting(configMap('other', { namespace: 'prod' })), [], { isLive: false }),
  ).toMatchObject({ code: undefined, barriers: 0 });
});

test('a Namespace, and any prune while the watch is down, wait for a barrier', async () => {
  expect(await admit(deleting(namespaceObject('empty')), [])).toMatchObject({
    code: undefined,
    barriers: 1,
  });
  expect(
    await admit(deleting(owned('a')), [holding('a'), pending('a')], { isLive: false }),
  ).toMatchObject({ code: undefined, barriers: 1 });
});

test('a pending record that the watch has not brought yet still stops the delete', async () => {
  expect(await admit(deleting(owned('b')), [holding('a')], { late: [pending('a')] })).toMatchObject(
    { code: 404 },
  );
});

test('a refusal is not based on a holder that has just let go', async () => {
  expect(
    await admit(deleting(owned('b')), [holding('a'), holding('b'), pending('b')], {
      late: [pending('a')],
    }),
  ).toMatchObject({ code: undefined, notes: 0 });
});

test('marks are restored for an owner that has only just come to hold the object', async () => {
  const stripped = review('UPDATE', { oldObject: owned('b'), object: configMap('x') });
  expect(await admit(stripped, [], { late: [holding('b')] })).toMatchObject({ patched: true });
  expect(await admit(stripped, [holding('a')], { late: [holding('b')] })).toMatchObject({
    patched: true,
  });
  expect(await admit(stripped, [], { catchesUp: false })).toMatchObject({ code: undefined });
});

test('a replica that cannot catch up asks for a retry, but only where it enforces', async () => {
  expect(await admit(deleting(owned('b')), [], { catchesUp: false })).toMatchObject({
    code: 503,
    details: { retryAfterSeconds: 1 },
  });
  expect(
    await admit(deleting(owned('b')), [], { catchesUp: false, policy: { mode: 'warn' } }),
  ).toMatchObject({ code: undefined });
});

test('a surrender is noted only for a real refusal', async () => {
  const known = [holding('a'), holding('b'), pending('b')];
  expect(await admit(deleting(owned('b')), known)).toMatchObject({
    code: 404,
    notes: 1,
    records: 1,
  });
  expect(await admit(deleting(owned('b'), { dryRun: true }), known)).toMatchObject({
    code: 404,
    notes: 0,
    records: 0,
  });
  expect(await admit(deleting(owned('b')), known, { policy: { mode: 'audit' } })).toMatchObject({
    code: undefined,
    notes: 0,
    records: 1,
  });
});

test.each([
  ['a server error', 503, new ApiError(500, 'failed')],
  ['a conflict', 503, new ApiError(409, 'conflict')],
  ['throttling', 503, new ApiError(429, 'slow down')],
  ['a broken connection', 503, new Error('socket hang up')],
  ['a missing right', 404, new ApiError(403, 'forbidden')],
  ['full pages', 404, new NotebookFull('full')],
])('a refusal whose note meets %s is answered with %d', async (_name, code, noteError) => {
  const known = [holding('a'), holding('b'), pending('b')];
  expect(await admit(deleting(owned('b')), known, { noteError })).toMatchObject({ code });
});

test('a Namespace is looked into only if a release may be deleting it', async () => {
  const namespace = namespaceObject('shop');
  const known = droppingObject('a', namespace);
  const found = [ownedBy('b', configMap('x', { namespace: 'shop' }))];
  const sentBy = (user) => deleting(ownedBy('a', namespace), { user });
  expect(await admit(sentBy('alice'), known, { found })).toMatchObject({ code: 404, surveys: 1 });
  expect(await admit(sentBy('alice'), known)).toMatchObject({ code: undefined, surveys: 1 });
  expect(await admit(sentBy('bob'), known, { found })).toMatchObject({
    code: undefined,
    surveys: 0,
  });
});

test('a write to a subresource is judged only if that is the status', async () => {
  const stripping = (subResource) =>
    review('UPDATE', { oldObject: owned('a'), object: configMap('x'), subResource });
  expect(await admit(stripping('status'), [holding('a')])).toMatchObject({ patched: true });
  expect(await admit(stripping('scale'), [holding('a')])).toMatchObject({ patched: false });
});

test("a GitOps watch that is behind holds up the tool's deletes, and not Helm's", async () => {
  const behind = { isGitOpsBehind: true };
  const byArgo = deleting(trackedBy('shop', owned('a')), { user: ARGO });
  expect(await admit(byArgo, [pruning('shop')])).toMatchObject({ code: undefined });
  expect(await admit(byArgo, [pruning('shop')], behind)).toMatchObject({ code: 503 });
  const namespace = namespaceObject('shop');
  const byHelm = deleting(ownedBy('a', namespace));
  expect(await admit(byHelm, droppingObject('a', namespace), behind)).toMatchObject({
    code: undefined,
  });
});
