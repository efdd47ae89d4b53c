import fc from 'fast-check';
import yaml from 'js-yaml';
import { ManifestReader } from '../../src/sources/helm/format/manifest';
import { parseDocument } from '../../src/sources/helm/format/manifest-parse';
import { scanDocument } from '../../src/sources/helm/format/manifest-scan';
import odd from '../fixtures/odd-manifests.json';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\n';

async function read(manifest) {
  const reader = new ManifestReader();
  return { entries: await reader.read(manifest), problem: reader.problem };
}

test.each(Object.entries(odd.cases))(
  'reads the odd manifest %s as Helm does',
  async (_name, { manifest, objects }) => {
    const { entries, problem } = await read(manifest);
    expect(problem).toBeUndefined();
    expect(entries.map(({ kind, name, namespace }) => ({ kind, name, namespace }))).toEqual(
      objects.map((object) => ({ ...object, namespace: '' })),
    );
  },
);

test('an ordinary document takes the fast path', () => {
  const document = `# Source: c/a.yaml
${HEAD}metadata:
  name: "a"  # why
  namespace: prod
  labels:
    name: other
    v: "1.0"
  ownerReferences:
  - name: parent
data:
  kind: |
    it's {
`;
  expect(scanDocument(document)).toEqual([
    { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'a' },
  ]);
});

test('a document with finalizers is left to the parser, which reads them', async () => {
  const document = `${HEAD}metadata:\n  name: a\n  finalizers:\n  - x/y\n`;
  expect(scanDocument(document)).toBeUndefined();
  expect((await read(document)).entries).toMatchObject([{ name: 'a', finalizers: ['x/y'] }]);
});

test('a bad document is reported without its text, and the others still count', async () => {
  const { entries, problem } = await read(
    `${HEAD}metadata: {name: a}\n---\npassword: *hunter2\n---\n${HEAD}metadata: {name: b}\n`,
  );
  expect(entries.map((entry) => entry.name)).toEqual(['a', 'b']);
  expect(problem).toEqual({
    code: 'odd-yaml',
    message: 'document 2 is not valid YAML at its line 1',
  });
});

test('tracking marks that a chart wrote are kept', async () => {
  const { entries } = await read(`${HEAD}metadata:
  name: a
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: flux
`);
  expect(entries[0].trackers).toEqual(['flux:flux/apps']);
});

describe('limits', () => {
  const laughs = Array.from(
    { length: 30 },
    (_, level) => `l${level + 1}: &l${level + 1} {items: [*l${level}, *l${level}]}\n`,
  ).join('');
  test.each([
    [
      'nesting',
      `${HEAD}metadata: {name: a}\nspec: ${'['.repeat(5000)}${']'.repeat(5000)}`,
      /nested more than 1000/,
    ],
    ['aliases', `l0: &l0 {}\n${laughs}items: [*l30]\n`, /aliases that expand too far/],
    ['a cycle', '&self {items: [*self]}', /aliases that expand too far/],
    ['a merge cycle', '&self {<<: *self}', /aliases that expand too far/],
    ['document size', `{a: "${'x'.repeat(5 * 2 ** 20)}"}`, /larger than 4 MiB/],
  ])('a document past the limit on %s is skipped', async (_name, manifest, expected) => {
    const problem = { code: 'over-limit', message: expect.stringMatching(expected) };
    expect(await read(manifest)).toEqual({ entries: [], problem });
  });

  test.each([
    ['objects', `---\n${HEAD}metadata:\n  name: a\n`.repeat(20_001), /more than 20000 objects/],
    [
      'objects in one list',
      `a: &a {kind: X, metadata: {name: a}}\nitems: [${'*a,'.repeat(30_000)}]`,
      /more than 20000 objects/,
    ],
    ['documents', '---\n#\n'.repeat(50_001), /more than 50000 documents/],
    ['names', `${HEAD}metadata:\n  name: ${'a'.repeat(600)}\n`, /name of more than 512/],
  ])('a record past the limit on %s is unreadable', async (_name, manifest, expected) => {
    await expect(read(manifest)).rejects.toThrow(expected);
  });
});

describe('the fast path agrees with the parser', () => {
  /**
   * Returns whether the fast path answered. Helm stores no document that fails to parse or names
   * no object.
   */
  function compare(document) {
    let parsed;
    try {
      parsed = parseDocument(document);
    } catch {
      return false;
    }
    const scanned = parsed.length && parsed[0].apiVersion ? scanDocument(document) : undefined;
    if (scanned) expect(scanned).toEqual(parsed);
    return Boolean(scanned);
  }

  test('on objects dumped in every style', () => {
    const text = fc.oneof(
      fc.constantFrom(
        'a',
        'null',
        '123',
        'a:b',
        'a b',
        'kind: X\nmetadata:\n  name: z',
        "it's",
        '"',
        '# x',
      ),
      fc.string(),
    );
    const name = fc.oneof(
      { weight: 3, arbitrary: fc.stringMatching(/^[a-z][a-z0-9.-]{0,12}$/) },
      text,
    );
    const map = fc.dictionary(fc.constantFrom('name', 'namespace', 'kind', 'x'), text, {
      noNullPrototype: true,
    });
    const object = fc.record({
      apiVersion: fc.constantFrom('v1', 'apps/v1'),
      kind: fc.constant('X'),
      data: map,
      metadata: fc.record({ annotations: map, name, namespace: name }, { requiredKeys: ['name'] }),
    });
    const style = fc.record({
      indent: fc.integer({ min: 1, max: 4 }),
      flowLevel: fc.constantFrom(-1, -1, 2),
      lineWidth: fc.constantFrom(5, 80),
      quotingType: fc.constantFrom('"', "'"),
      sortKeys: fc.boolean(),
    });
    let answered = 0;
    fc.assert(
      fc.property(
        object,
        style,
        (value, options) => void (answered += compare(yaml.dump(value, options))),
      ),
      { seed: 1, numRuns: 2000 },
    );
    expect(answered).toBeGreaterThan(300);
  });

  test('on a document with misleading lines mixed in', () => {
    const base = [
      'apiVersion: v1',
      'kind: A',
      'metadata:',
      '  name: a',
      '  labels:',
      '    x: y',
      'data:',
      '  k: v',
    ];
    const noise = fc
      .tuple(
        fc.constantFrom('', '  ', '  ', '    ', ' ', '\t'),
        fc.constantFrom(
          'kind: B',
          'name: b',
          'namespace: n',
          'metadata:',
          'q: "open',
          'close"',
          "r: 'open",
          "close'",
          's: [',
          ']',
          't: {',
          '}',
          'u: |',
          'v: >-',
          'text',
          '# c',
          '# c"',
          '- x',
          '',
          '"name": c',
          '? name',
          ': d',
          '<<: {namespace: m}',
          'name: &n e',
          'namespace: *n',
          'namespace: ~',
          'namespace: null',
          'name: !!str f',
          'items: []',
          'w: "a\\"',
          'name : g',
          'namespace: n # "',
          '...',
        ),
      )
      .map((parts) => parts.join(''));
    let answered = 0;
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.nat(base.length), noise), { maxLength: 5 }),
        (insertions) => {
          const lines = [...base];
          for (const [position, line] of insertions) lines.splice(position, 0, line);
          answered += compare(`${lines.join('\n')}\n`);
        },
      ),
      { seed: 2, numRuns: Number(process.env.FUZZ_RUNS ?? 30_000) },
    );
    expect(answered).toBeGreaterThan(3000);
  });
});
