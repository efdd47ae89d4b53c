/**
 * `explain` and `plan` imagine an operation. Here the operation then starts: the record that Helm
 * would write is stamped and stored, the records are loaded anew, and the server gets the delete.
 */
import fc from 'fast-check';
import { applyPatch } from 'fast-json-patch';
import { viewCluster } from '../../src/commands/shared/cluster-view';
import { explainObject } from '../../src/commands/explain/explanation';
import { plan } from '../../src/commands/plan/plan';
import { lookUpRelease } from '../../src/commands/shared/helm/release-lookup';
import { withMarks } from '../../src/sources/marks';
import { parseReview } from '../../src/server/review';
import { stampRecord } from '../../src/server/records/hook';
import { admitDelete } from '../support/admission';
import { NOW } from '../support/judge';
import { MemoryCluster } from '../support/memory-cluster';
import { configMap, manifestOf, namespaceObject, record, review } from '../support/objects';
import { builtFrom, recordOf, settledWorld } from '../support/settled-worlds';
import { disownedFrom, KEPT, ownedBy, withMetadata, X } from '../support/situations';

const RUNS = { seed: 20260301, numRuns: 80 };
const REF = { group: '', kind: 'ConfigMap', namespace: 'prod', name: 'x' };

beforeAll(() => jest.spyOn(Date, 'now').mockReturnValue(NOW));
afterAll(() => jest.restoreAllMocks());

function clusterOf({ object, stored, settings }) {
  const data = { 'policy.yaml': JSON.stringify(settings) };
  const policy = configMap('release-guard-policy', { namespace: 'release-guard' }, data);
  return new MemoryCluster([object, policy, ...stored]);
}

function viewOf(api) {
  const listeners = { onProgress() {}, onNote() {} };
  return viewCluster({ api, namespace: 'prod', guardNamespace: 'release-guard' }, listeners);
}

// What Helm does. Each gives the record that it writes first, and whether it then deletes x.

function pending(release, fields) {
  const version = release.revisions.length + 1;
  return recordOf(release, { version, createdAt: NOW, ...fields });
}

function uninstall(release) {
  const latest = release.revisions.at(-1);
  return {
    change: { kind: 'uninstall' },
    written: recordOf(release, { ...latest, status: 'uninstalling' }),
    deletesX: latest.listsX,
  };
}

function upgrade(release, { listsX = false, hookObjects = [] } = {}) {
  const { revisions } = release;
  const source = revisions.find(({ status }) => status === 'deployed') ?? revisions.at(-1);
  const rendered = {
    manifest: listsX ? manifestOf(X) : '',
    hooks: hookObjects.map((one) => ({ manifest: manifestOf([one]), events: ['pre-upgrade'] })),
  };
  const hooks = { 'pre-upgrade': hookObjects };
  return {
    change: { kind: 'manifest', rendered },
    written: pending(release, { status: 'pending-upgrade', listsX, hooks }),
    deletesX: hookObjects === X || (source.listsX && !listsX),
  };
}

function rollback(release, { version, listsX }) {
  return {
    change: { kind: 'rollback', version },
    written: pending(release, { status: 'pending-rollback', listsX }),
    deletesX: release.revisions.at(-1).listsX && !listsX,
  };
}

const operationsOn = (release) => [
  uninstall(release),
  upgrade(release),
  upgrade(release, { listsX: true }),
  upgrade(release, { hookObjects: X }),
  upgrade(release, { hookObjects: [configMap('job')] }),
  ...release.revisions.map((revision) => rollback(release, revision)),
];

/** Stores alice's write of a record, with the patch that the stamp route answers. */
function writeRecord(cluster, written) {
  const { name, namespace } = written.metadata;
  const oldObject = cluster
    .all('secrets')
    .find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
  const object = JSON.parse(JSON.stringify(written));
  const sent = review(oldObject ? 'UPDATE' : 'CREATE', { oldObject, object });
  const { patch } = stampRecord(parseReview(sent), NOW);
  cluster.add(applyPatch(object, JSON.parse(Buffer.from(patch, 'base64').toString())).newDocument);
}

async function serversAnswer(world, { written }) {
  const cluster = clusterOf(world);
  writeRecord(cluster, written);
  const { entry, response } = await admitDelete(await viewOf(cluster), world.object);
  expect(entry.actor).toBe('prod/a');
  expect(response.allowed).toBe(entry.verdict !== 'refuse');
  return { verdict: entry.verdict, rule: entry.rule, code: entry.code };
}

const EVERY_RULE = [
  'adopted-by-failed',
  'disowned',
  'foreign-owner',
  'gitops-owner',
  'held-by-another',
  'own-delete',
];

function expectVariety(answers) {
  const seen = (field) => [...new Set(answers.map((answer) => answer[field]))];
  expect(seen('rule')).toEqual(expect.arrayContaining(EVERY_RULE));
  expect(seen('verdict')).toEqual(expect.arrayContaining(['allow', 'refuse', 'would-refuse']));
  expect(seen('code')).toEqual(expect.arrayContaining([403, 404]));
}

/** `explain` gives a row to each holder and to the owner, and names twins alike. */
async function explainedDeleteByActor(view, object) {
  const target = withMarks(REF, object);
  const { deletes } = await explainObject(view, target, NOW);
  const rows = deletes.filter(({ by }) => by === 'prod/a');
  const actor = lookUpRelease(view.releases, 'a', 'prod').party;
  if (view.ledger.partiesNamed('prod/a').length === 1) return rows[0];
  const holders = view.ledger
    .factsAbout(target, NOW)
    .holders.filter(({ name }) => name === 'prod/a');
  return rows[holders.findIndex(({ id }) => id === actor.id)];
}

test("explain predicts the server's answer to a release's delete", async () => {
  const answers = [];
  const agrees = fc.asyncProperty(settledWorld, async (generated) => {
    const world = builtFrom(generated);
    const view = await viewOf(clusterOf(world));
    const predicted = await explainedDeleteByActor(view, world.object);
    const drops = [uninstall(world.actor), upgrade(world.actor)].filter((one) => one.deletesX);
    fc.pre(predicted !== undefined && drops.length > 0);
    for (const operation of drops) {
      const answer = await serversAnswer(world, operation);
      expect(predicted).toMatchObject(answer);
      answers.push(answer);
    }
  });
  await fc.assert(agrees, RUNS);
  expectVariety(answers);
});

/** A step gives the code only in its message, and only if it will fail Helm. */
function predictionIn({ action, conflict, rule, message }) {
  if (action === 'keep') return { verdict: 'refuse', rule, code: /403/.test(message) ? 403 : 404 };
  return { verdict: conflict ? 'would-refuse' : 'allow', rule };
}

test("plan predicts Helm's deletes, and the server's answer to each", async () => {
  const answers = [];
  const agrees = fc.asyncProperty(settledWorld, async (generated) => {
    const world = builtFrom(generated);
    // One view serves every plan, so a plan that left a trace in it would spoil the next.
    const view = await viewOf(clusterOf(world));
    const release = lookUpRelease(view.releases, 'a', 'prod');
    for (const operation of operationsOn(world.actor)) {
      const { steps } = await plan(view, release, operation.change, NOW);
      const deletes = steps.filter(({ rule, object }) => rule !== null && object.name === 'x');
      expect(deletes).toHaveLength(operation.deletesX ? 1 : 0);
      if (!operation.deletesX) continue;
      const answer = await serversAnswer(world, operation);
      expect(answer).toMatchObject(predictionIn(deletes[0]));
      answers.push({ ...answer, kind: operation.change.kind });
    }
  });
  await fc.assert(agrees, RUNS);
  expectVariety(answers);
  expect(new Set(answers.map(({ kind }) => kind)).size).toBe(3);
});

const INSIDE = configMap('x', { namespace: 'shop' });

test.each([
  ['its own object', ownedBy('a', INSIDE), 'own-delete'],
  ["another's object", ownedBy('b', INSIDE), 'contains-held'],
  ['a kept object', withMetadata(ownedBy('a', INSIDE), KEPT), 'contains-held'],
  ['a disowned object', withMetadata(INSIDE, disownedFrom('a')), 'contains-held'],
])('plan and the server agree on a Namespace with %s in it', async (_name, inside, rule) => {
  const chart = { name: 'a', objects: [namespaceObject('shop'), INSIDE] };
  const object = ownedBy('a', namespaceObject('shop'));
  const world = { object, stored: [inside, record(chart)], settings: {} };
  const view = await viewOf(clusterOf(world));
  const release = lookUpRelease(view.releases, 'a', 'prod');
  const { steps } = await plan(view, release, { kind: 'uninstall' }, NOW);
  const written = record({ ...chart, status: 'uninstalling' });
  const answer = await serversAnswer(world, { written });
  expect(answer.rule).toBe(rule);
  expect(answer).toMatchObject(predictionIn(steps.find((step) => step.object.name === 'shop')));
});
