import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { sliceFields } from '../../src/util/json';
import { readContent } from '../../src/sources/helm/format/content';
import { readHeader } from '../../src/sources/helm/format/record';
import { Ledger } from '../../src/ledger/ledger';
import { Releases } from '../../src/sources/helm/model/releases';
import { loadSaved } from '../../src/commands/check/saved';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { stampFor } from '../../src/sources/helm/stamping';
import { ago, NOW } from '../support/judge';
import { configMap, configMaps, encodeRelease, manifestOf, record } from '../support/objects';

const RELEASE = JSON.stringify({
  name: 'a',
  namespace: 'prod',
  manifest: manifestOf([configMap('x')]),
  config: { password: 'hunter2' },
});
const read = (data, driver = 'secrets', chunks = {}) =>
  readContent(
    { driver, storageNamespace: 'flux', name: 'a', version: 1 },
    { metadata: {}, data },
    async (name) => chunks[name],
  );
const secret = (bytes) => ({ release: encodeRelease(Buffer.from(bytes)) });

describe('payloads', () => {
  const gzipped = gzipSync(RELEASE);
  const chunked = {
    chunk: gzipped.subarray(0, 40).toString('base64'),
    extraChunks: Buffer.from('["rest"]').toString('base64'),
  };

  test.each([
    ['a Secret', () => read(secret(gzipped))],
    ['plain JSON', () => read(secret(RELEASE))],
    ['a ConfigMap', () => read({ release: gzipped.toString('base64') }, 'configmaps')],
    [
      'chunks',
      () =>
        read(chunked, 'secrets', {
          rest: { data: { chunk: gzipped.subarray(40).toString('base64') } },
        }),
    ],
  ])("%s gives identities in the payload's namespace, and nothing else", async (_name, reading) => {
    expect(await reading()).toEqual({
      namespace: 'prod',
      isRollback: false,
      isInPreDeleteHook: false,
      hooks: [],
      objects: [{ apiVersion: 'v1', group: '', kind: 'ConfigMap', namespace: 'prod', name: 'x' }],
    });
  });

  const bomb = gzipSync(Buffer.alloc(65 * 2 ** 20, ' '));
  test.each([
    ['no key', {}, 'corrupt', 'it has no "release" key'],
    ['truncated gzip', secret(gzipped.subarray(0, 50)), 'corrupt', 'its gzip data is corrupt'],
    ['no JSON', secret('password: hunter2'), 'corrupt', 'it does not hold a release as JSON'],
    [
      'a manifest of the wrong type',
      secret('{"manifest":[]}'),
      'corrupt',
      'its manifest is not text',
    ],
    [
      'a forged namespace',
      secret('{"namespace":"a/b"}'),
      'corrupt',
      'its namespace is not a valid name',
    ],
    ['a bomb', secret(bomb), 'over-limit', 'it inflates past 64 MiB'],
    [
      'a bomb that understates its size',
      secret(Buffer.concat([bomb, gzipSync('')])),
      'over-limit',
      'it inflates past 64 MiB',
    ],
    [
      'a bomb of JSON values',
      secret(gzipSync(`{"hooks":[${'{},'.repeat(600_000)}{}]}`)),
      'over-limit',
      'its JSON has more than 1000000 values',
    ],
    [
      'a huge manifest',
      secret(gzipSync(JSON.stringify({ manifest: ' '.repeat(33 * 2 ** 20) }))),
      'over-limit',
      'its manifests are larger than 32 MiB',
    ],
    [
      'truncated JSON',
      secret(RELEASE.slice(0, -1)),
      'corrupt',
      'it does not hold a release as JSON',
    ],
    ['a missing chunk', chunked, 'incomplete', 'one of its chunks is missing'],
    [
      'a chunk name that is a path',
      { ...chunked, extraChunks: Buffer.from('["../x"]').toString('base64') },
      'corrupt',
      'its list of chunks is corrupt',
    ],
  ])('%s is reported', async (_name, data, code, message) => {
    const problem = { code, message };
    expect(await read(data)).toEqual({
      objects: [],
      hooks: [],
      isRollback: false,
      isInPreDeleteHook: false,
      problem,
    });
  });

  test('a record just under the limit is read, however large its chart and values', async () => {
    // The chart is past the limit on JSON values, and the values are past the one on manifests.
    const chart = `[${'{},'.repeat(1_000_000)}{}]`;
    const values = `"${'x'.repeat(33 * 2 ** 20)}"`;
    const release = `{"chart":${chart},"values":${values},${RELEASE.slice(1)}`;
    // Trailing spaces fill the rest, because a scan under coverage takes seconds for as many bytes.
    const padded = release.padEnd(64 * 2 ** 20 - 1);
    expect((await read(secret(gzipSync(padded)))).objects).toHaveLength(1);
  });

  test('fields are sliced out just as the parser finds them', () => {
    const objects = fc.dictionary(
      fc.oneof(fc.constantFrom('a', 'b'), fc.string()),
      fc.jsonValue(),
      { noNullPrototype: true },
    );
    fc.assert(
      fc.property(objects, fc.nat(2), (object, indent) => {
        const text = JSON.stringify(object, null, indent);
        const sliced = [...sliceFields(Buffer.from(text), ['a', 'b'])].map(([key, bytes]) => [
          key,
          JSON.parse(bytes.toString()),
        ]);
        expect(sliced).toEqual(
          Object.entries(JSON.parse(text)).filter(([key]) => key === 'a' || key === 'b'),
        );
      }),
      { seed: 8, numRuns: 2000 },
    );
  });

  test('no damage to a record makes the reader throw or quote it', async () => {
    const damaged = (bytes) =>
      fc
        .array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 })
        .map((changes) => {
          const copy = Buffer.from(bytes);
          for (const [position, byte] of changes) copy[position] = byte;
          return copy;
        });
    const shapes = fc.record(
      {
        manifest: fc.oneof(fc.jsonValue(), fc.json()),
        namespace: fc.jsonValue(),
        hooks: fc.array(
          fc.oneof(fc.jsonValue(), fc.record({ manifest: fc.json(), events: fc.jsonValue() })),
        ),
      },
      { requiredKeys: [] },
    );
    await fc.assert(
      fc.asyncProperty(
        fc.oneof(
          damaged(gzipped),
          damaged(Buffer.from(RELEASE)),
          shapes.map((shape) => JSON.stringify(shape)),
        ),
        async (bytes) => {
          expect(JSON.stringify(await read(secret(bytes)))).not.toContain('hunter2');
        },
      ),
      { seed: 3, numRuns: 3000 },
    );
  });
});

test('a header comes from the name and labels, and a copy under another name is no record', () => {
  const { metadata } = record({
    name: 'my.app.v2',
    version: 12,
    status: 'failed',
    createdAt: ago(60),
  });
  expect(readHeader('secrets', metadata)).toMatchObject({
    name: 'my.app.v2',
    version: 12,
    status: 'failed',
    writtenAt: ago(60),
    stamp: undefined,
  });
  expect(readHeader('secrets', { ...metadata, name: `${metadata.name}-backup` })).toBeUndefined();
});

test("a release's failed revisions count what they share once, and leave room for others", async () => {
  const ledger = new Ledger(policyFrom({}));
  const releases = new Releases(ledger, 1000, 4);
  const failed = Array.from({ length: 49 }, (_, index) =>
    record({ name: 'a', version: index + 1, status: 'failed', objects: configMaps('a', 'b') }),
  );
  const later = record({ name: 'b', objects: configMaps('c', 'd') });
  await loadSaved({ ledger, releases, gitOps: [] }, [...failed, later], ['helm'], NOW);
  const revisions = releases.all().flatMap((history) => history.revisions);
  expect(revisions.map(({ content }) => content.objects.length)).toEqual(Array(50).fill(2));
});

test('one namespace cannot fill the ledger, and gets its room back', async () => {
  const ledger = new Ledger(policyFrom({}));
  const releases = new Releases(ledger, 1000, 3);
  const load = (...records) => loadSaved({ ledger, releases, gitOps: [] }, records, ['helm'], NOW);
  const problems = () => releases.all().map((history) => history.latest.content.problem);
  const second = record({ name: 'b', objects: configMaps('c', 'd') });
  await load(
    record({ name: 'a', objects: configMaps('a', 'b') }),
    second,
    record({ name: 'c', namespace: 'dev', objects: configMaps('a', 'b') }),
  );
  const message = 'the records of its namespace list more than 3 objects';
  expect(problems()).toEqual([undefined, { code: 'no-room', message }, undefined]);

  const first = { driver: 'secrets', storageNamespace: 'prod', name: 'a', version: 1 };
  releases.publish(releases.remove(first, NOW));
  await load(second);
  expect(problems()).toEqual([undefined, undefined]);
  const isListed = (name) =>
    ledger.itemsFor({ group: '', kind: 'ConfigMap', namespace: 'prod', name }).length > 0;
  expect(['a', 'b', 'c', 'd'].filter(isListed)).toEqual(['c', 'd']);
});

describe('stamps', () => {
  const old = { user: 'bob', at: ago(5), deployed: false, operation: 'upgrade' };
  const at = (status, stamp) => record({ name: 'a', status, stamp });
  const mine = (deployed, operation) => ({ user: 'alice', at: NOW, deployed, operation });

  test.each([
    ['a new pending record', at('pending-install'), undefined, mine(false, 'install')],
    [
      'a stamp that the client sent',
      at('pending-upgrade', { ...old, deployed: true }),
      undefined,
      mine(false, 'upgrade'),
    ],
    ['a failure', at('failed'), at('pending-rollback', old), mine(false, 'rollback')],
    [
      'the uninstall of a deployed revision',
      at('uninstalling'),
      at('deployed'),
      mine(true, 'uninstall'),
    ],
    [
      'its rerun',
      { ...at('uninstalling'), data: { release: 'new' } },
      at('uninstalling', { ...old, deployed: true }),
      mine(true, 'uninstall'),
    ],
    [
      'the uninstall of a failed install',
      at('uninstalling'),
      at('pending-install'),
      mine(false, 'uninstall'),
    ],
    [
      'an unchanged payload',
      at('pending-upgrade', { ...old, user: 'forged' }),
      at('pending-upgrade', old),
      old,
    ],
    [
      'an unchanged payload that had no stamp',
      at('pending-upgrade'),
      at('pending-upgrade'),
      undefined,
    ],
    ['a failed record that a rollback supersedes', at('superseded'), at('failed', old), old],
    ['a success', at('deployed', old), at('pending-upgrade', old), undefined],
  ])('%s', (_name, written, before, expected) => {
    expect(stampFor(written, before, 'alice', NOW)).toEqual(expected);
  });
});
