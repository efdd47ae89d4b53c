import fc from 'fast-check';
import { applyPatch } from 'fast-json-patch';
import { fieldToken, managersOf } from '../../src/model/managed-fields';
import { judge } from '../support/judge';
import { configMap, marks, record, review } from '../support/objects';
import { arbitraryMetadata, arbitraryWriter } from '../support/writes';

const OWNERS = ['u1', 'u2', 'u3'].map((uid) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  name: uid,
  uid,
}));
const RECORDS = [record({ name: 'a', objects: [configMap('x')] })];
const CREATED = '2026-01-01T00:00:00Z';

const fieldsOf = ({ finalizers = [], ownerReferences = [], labels = {}, annotations = {} }) => [
  ...finalizers.map((key) => ({ section: 'finalizers', key })),
  ...ownerReferences.map(({ uid }) => ({ section: 'ownerReferences', key: uid })),
  ...Object.keys(labels).map((key) => ({ section: 'labels', key })),
  ...Object.keys(annotations).map((key) => ({ section: 'annotations', key })),
];
const has = (metadata, field) =>
  fieldsOf(metadata).some(({ section, key }) => section === field.section && key === field.key);

/** Shares the fields between two managers. Like the API server, it drops an entry with no field. */
function managedFields(fields) {
  const entries = ['controller', 'helm'].flatMap((manager, parity) => {
    const metadata = {};
    for (const field of fields.filter(({ key }) => key.length % 2 === parity))
      (metadata[`f:${field.section}`] ??= {})[fieldToken(field)] = {};
    return Object.keys(metadata).length
      ? [
          {
            manager,
            operation: 'Update',
            apiVersion: 'v1',
            time: CREATED,
            fieldsV1: { 'f:metadata': metadata },
          },
        ]
      : [];
  });
  return entries.length ? entries : undefined;
}

const writes = fc.record({
  before: arbitraryMetadata('prod', OWNERS),
  after: arbitraryMetadata('prod', OWNERS),
  created: fc.constantFrom(undefined, null, CREATED),
  deletionTimestamp: fc.constantFrom(undefined, undefined, undefined, CREATED),
  fieldManager: arbitraryWriter,
  policy: fc.constantFrom({}, { restoreKeys: ['*'], finalizerRemoval: 'restore' }),
});

test('a patch applies, only adds metadata, keeps its managers, and is idempotent', async () => {
  let patches = 0;
  await fc.assert(
    fc.asyncProperty(
      writes,
      async ({ before, after, created, deletionTimestamp, fieldManager, policy }) => {
        const build = (metadata, data) =>
          JSON.parse(JSON.stringify(configMap('x', { namespace: 'prod', ...metadata }, data)));
        const oldObject = build(
          {
            ...before,
            creationTimestamp: CREATED,
            deletionTimestamp,
            managedFields: managedFields(fieldsOf(before)),
          },
          { key: 'old' },
        );
        const object = build(
          {
            ...after,
            creationTimestamp: created,
            managedFields: managedFields(fieldsOf(before).filter((field) => has(after, field))),
          },
          { key: 'new' },
        );
        const send = async (written) =>
          (
            await judge(
              review('UPDATE', { oldObject, object: written, options: { fieldManager } }),
              RECORDS,
              policy,
            )
          ).response;

        const { patch } = await send(object);
        if (!patch) return;
        patches++;
        const operations = JSON.parse(Buffer.from(patch, 'base64').toString());
        for (const { op, path } of operations)
          expect(`${op} ${path}`).toMatch(
            /^add \/metadata\/(finalizers|ownerReferences|labels|annotations|managedFields)(\/|$)/,
          );
        const patched = applyPatch(object, operations, true, false).newDocument;

        expect({ ...patched, metadata: null }).toEqual({ ...object, metadata: null });
        expect(fieldsOf(after).filter((field) => !has(patched.metadata, field))).toEqual([]);
        for (const field of fieldsOf(patched.metadata).filter(
          (candidate) => !has(after, candidate),
        )) {
          expect(has(before, field)).toBe(true);
          expect(managersOf(patched.metadata, field)).toEqual(
            managersOf(oldObject.metadata, field),
          );
          if (deletionTimestamp) expect(field.section).toBe('finalizers');
        }
        expect(new Set(patched.metadata.finalizers).size).toBe(
          patched.metadata.finalizers?.length ?? 0,
        );
        expect(
          (patched.metadata.ownerReferences ?? []).filter((reference) => reference.controller)
            .length,
        ).toBeLessThan(2);
        expect((await send(patched)).patch).toBeUndefined();
      },
    ),
    { seed: 4, numRuns: 1500 },
  );
  expect(patches).toBeGreaterThan(400);
});

test('without a field manager, the writer is the one that advanced or survived', async () => {
  const entry = (manager, time, fieldsV1) => ({
    manager,
    operation: 'Update',
    apiVersion: 'v1',
    time,
    fieldsV1,
  });
  const own = { 'f:data': {}, 'f:metadata': { 'f:finalizers': { 'v:"x/y"': {} } } };
  const oldObject = configMap('x', {
    creationTimestamp: CREATED,
    finalizers: ['x/y'],
    managedFields: [entry('controller', CREATED, own)],
  });
  const ruleFor = async (...entries) =>
    (
      await judge(
        review('UPDATE', { oldObject, object: configMap('x', { managedFields: entries }) }),
      )
    ).entries[0].rule;
  const later = '2026-01-02T00:00:00Z';
  expect(await ruleFor(entry('controller', later, { 'f:data': {} }))).toBe('nothing-lost');
  expect(await ruleFor(entry('controller', CREATED, { 'f:data': { 'f:new': {} } }))).toBe(
    'nothing-lost',
  );
  expect(await ruleFor(entry('controller', CREATED, { 'f:data': {} }))).toBe('nothing-lost');
  expect(
    await ruleFor(
      entry('controller', later, { 'f:data': {} }),
      entry('other', later, { 'f:spec': {} }),
    ),
  ).toBe('restore');
});

describe('a writer that overwrites managed-by', () => {
  const LABEL = 'app.kubernetes.io/managed-by';
  const LATER = '2026-01-02T00:00:00Z';
  const DATA = { 'f:data': { 'f:key': {} } };
  const entry = (manager, time, fieldsV1) => ({ manager, operation: 'Update', time, fieldsV1 });
  const labelled = (...keys) => ({
    'f:metadata': { 'f:labels': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) },
  });
  const objectWith = (value, managedFields) =>
    configMap('x', {
      ...marks('a', 'prod'),
      namespace: 'prod',
      creationTimestamp: CREATED,
      labels: { [LABEL]: value, tier: 'web' },
      managedFields,
    });

  async function storedAfter(oldEntries, newEntries) {
    const oldObject = objectWith('Helm', oldEntries);
    const object = objectWith('operator', newEntries);
    const { response } = await judge(review('UPDATE', { oldObject, object }), RECORDS);
    const operations = JSON.parse(Buffer.from(response.patch, 'base64').toString());
    return applyPatch(object, operations, true, false).newDocument;
  }

  // The API server compares bytes. It stores nothing, and wakes nobody, only if they are the same.
  test.each([
    [
      'managed nothing',
      [entry('helm', CREATED, { ...DATA, ...labelled(LABEL) })],
      [entry('helm', CREATED, DATA), entry('operator', LATER, labelled(LABEL))],
    ],
    [
      'managed another label, and had the older entry',
      [
        entry('operator', CREATED, labelled('tier')),
        entry('helm', CREATED, { ...DATA, ...labelled(LABEL) }),
      ],
      [entry('helm', CREATED, DATA), entry('operator', LATER, labelled(LABEL, 'tier'))],
    ],
    [
      "took the last of Helm's fields",
      [entry('helm', CREATED, labelled(LABEL)), entry('operator', CREATED, DATA)],
      [entry('operator', LATER, { ...DATA, ...labelled(LABEL) })],
    ],
  ])('changes nothing at all if it %s', async (_name, oldEntries, newEntries) => {
    const stored = await storedAfter(oldEntries, newEntries);
    expect(JSON.stringify(stored)).toBe(JSON.stringify(objectWith('Helm', oldEntries)));
  });

  test('keeps the other fields that it has gained', async () => {
    const helm = entry('helm', CREATED, { ...DATA, ...labelled(LABEL) });
    const written = [entry('helm', CREATED, DATA), entry('op', LATER, labelled(LABEL, 'tier'))];
    const { metadata } = await storedAfter([helm], written);
    expect(metadata.managedFields).toEqual([helm, entry('op', LATER, labelled('tier'))]);
  });
});
