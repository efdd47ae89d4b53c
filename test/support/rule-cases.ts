/**
 * Runs the tables in test/unit/rules. A case expects each decision as a line of the form
 * `verdict rule [code] [by actor]`, such as `refuse foreign-owner 404 by a`.
 */
import { applyPatch } from 'fast-json-patch';
import { judge, NOW } from './judge';
import { review } from './objects';

/** Any further key, such as `user`, `groups` or `dryRun`, goes into the request. */
export const judgeDelete = ({ object, records, policy, survey, ...request }) =>
  judge(review('DELETE', { oldObject: object, ...request }), records, policy, NOW, survey);

export function judgeUpdate({ before, after, writer, records, policy, ...request }) {
  const options = { fieldManager: writer };
  const sent = review('UPDATE', { oldObject: before, object: after, options, ...request });
  return judge(sent, records, policy);
}

export function describeEntry({ verdict, rule, code, actor }) {
  const byActor = actor && `by ${actor.replace('prod/', '')}`;
  return [verdict, rule, code, byActor].filter(Boolean).join(' ');
}

/** The entries say what the guard decided, but only the response has any effect. */
function expectResponseToAgree({ entries, response }) {
  const refusal = entries.find(({ verdict }) => verdict === 'refuse');
  expect(response.allowed).toBe(refusal === undefined);
  expect(response.status?.code).toBe(refusal?.code);
}

function keysOf({ finalizers = [], ownerReferences = [], labels = {}, annotations = {} }) {
  const uids = ownerReferences.map(({ uid }) => uid);
  return new Map([
    ...[...finalizers, ...uids].map((key) => [key, 'present']),
    ...Object.entries({ ...labels, ...annotations }),
  ]);
}

/** The finalizers, owners' UIDs, labels and annotations that the response's patch puts back. */
function restoredKeys({ before, after }, { patch }) {
  if (!patch) return [];
  const operations = JSON.parse(Buffer.from(patch, 'base64').toString());
  const stored = applyPatch(JSON.parse(JSON.stringify(after)), operations, true).newDocument;
  const written = keysOf(after.metadata);
  const changes = [...keysOf(stored.metadata)].filter(([key, value]) => written.get(key) !== value);
  for (const [key, value] of changes) expect(value).toBe(keysOf(before.metadata).get(key));
  return changes.map(([key]) => key).sort();
}

function expectNotes({ notes }, noted) {
  if (noted) expect(notes.map((note) => note.owner ?? note.finalizers).flat()).toEqual(noted);
}

/**
 * Cases are keyed by name. `shared` holds what a case does not say itself. `noted` lists the owners
 * whose surrender is noted, or the finalizers whose blocked removal is.
 */
export function testDeletes(cases, shared = {}) {
  test.each(Object.entries(cases))('%s', async (_name, { expected, ...own }) => {
    const { noted, ...situation } = { ...shared, ...own };
    const result = await judgeDelete(situation);
    expectNotes(result, noted);
    expect(result.entries.map(describeEntry)).toEqual([expected]);
    expectResponseToAgree(result);
  });
}

/** One write may bring a list of decisions. `restored` lists all that the patch puts back. */
export function testUpdates(cases, shared = {}) {
  test.each(Object.entries(cases))('%s', async (_name, { expected, restored = [], ...own }) => {
    const { noted, ...write } = { ...shared, ...own };
    const result = await judgeUpdate(write);
    expectNotes(result, noted);
    expect(result.entries.map(describeEntry)).toEqual([expected].flat());
    expect(restoredKeys(write, result.response)).toEqual([...restored].sort());
    expectResponseToAgree(result);
  });
}

/** The line that ends a refusal or a restore. `target` is the object as kubectl names it. */
export const howToOverride = (target = 'configmap/x -n prod') =>
  `To lift the guard for this object: kubectl annotate ${target} --overwrite --field-manager=release-guard ` +
  "release-guard.io/unguarded-until=2026-03-01T13:00:00Z release-guard.io/reason='say why'";

export const rollbackCaveat = (release = 'a') =>
  'If this upgrade succeeds, Helm 3 fails its first rollback onto the kept object. ' +
  `A second one mends that: helm rollback ${release} 1 -n prod`;

export const WAIT_CAVEAT =
  'With --wait, Helm waits for this object until its timeout, and then reports a failure.';

/** Checks the two lines that a refused client gets, and the advice that `explain` will show.
 * By default, a 404 is for an upgrade of release a. */
export function expectRefusal({ entries, response }, expected) {
  const {
    code,
    message,
    advice,
    target = 'configmap/x -n prod',
    caveat = code === 404 && rollbackCaveat(),
  } = expected;
  const [entry] = entries;
  const isByHand = ['unknown-sender', 'direct-delete', 'finalizer-removal', 'transfer'].includes(
    entry.rule,
  );
  const lines = [
    `release-guard refused: ${message}. [${entry.id}]`,
    isByHand ? howToOverride(target) : `To see what you can do: release-guard explain ${target}`,
  ];
  expect(entry.advice).toBe([`${advice}.`, ...(caveat ? [caveat] : [])].join('\n'));
  const reason = { 403: 'Forbidden', 404: 'NotFound' }[code];
  expect(entry).toMatchObject({ id: expect.any(String), verdict: 'refuse', code, message });
  expect(response).toMatchObject({
    allowed: false,
    status: { code, reason, message: lines.join(' ') },
    warnings: lines,
  });
}
