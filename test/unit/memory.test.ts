/** What the server does when it is about to outgrow its memory limit. */
import { gzipSync } from 'node:zlib';
import { loadSaved } from '../../src/commands/check/saved';
import { memorySize } from '../../src/commands/serve/server-options';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { parseBody } from '../../src/server/http/body';
import { readContent } from '../../src/sources/helm/format/content';
import { readHeader } from '../../src/sources/helm/format/record';
import { partyFindings } from '../../src/sources/ledger-findings';
import { emptySources } from '../../src/sources/sources';
import { availableMemory, memory, MIB } from '../../src/util/memory';
import { MINUTE } from '../../src/util/time';
import { application } from '../support/gitops-parties';
import { NOW } from '../support/judge';
import { configMaps, encodeRelease, record } from '../support/objects';

describe('the ledger', () => {
  /** Room for two parties of a hundred objects, but only for one in each namespace. */
  const LIMIT = 280_000;
  const hundred = (prefix) => configMaps(...Array.from({ length: 100 }, (_, n) => prefix + n));
  const release = (name, namespace) => record({ name, namespace, objects: hundred(name) });

  let sources;
  beforeEach(() => (sources = emptySources(policyFrom({}), undefined, LIMIT)));
  const load = (...objects) => loadSaved(sources, objects, ['helm'], NOW);
  const skipped = async () =>
    (await partyFindings(sources, NOW)).flatMap((finding) => finding.releases);
  const uninstall = (stored) => {
    const { releases } = sources;
    releases.publish(releases.remove(readHeader('secrets', stored.metadata), NOW));
    releases.forgetEnded(NOW + 60 * MINUTE);
  };

  test('skips and reports what is past its share, and takes what still fits', async () => {
    const small = record({ name: 'd', namespace: 'four', objects: configMaps('x') });
    await load(release('a', 'one'), release('b', 'two'), release('c', 'three'), small);
    expect(await partyFindings(sources, NOW)).toMatchObject([
      { type: 'unreadable', releases: ['three/c'], fix: expect.stringContaining('limits.memory') },
    ]);
    expect(sources.room.fullness).toBeGreaterThan(0.9);
    expect(sources.room.fullness).toBeLessThanOrEqual(1);
  });

  test('keeps room for others when one namespace has filled its part', async () => {
    await load(release('a', 'one'), release('b', 'one'), release('c', 'two'));
    expect(await skipped()).toEqual(['one/b']);
  });

  test('counts long names at their length', async () => {
    await load(record({ name: 'a', objects: hundred('x'.repeat(500)) }));
    expect(await skipped()).toEqual(['prod/a']);
  });

  test('is shared with Applications, which are taken at their next write', async () => {
    const first = release('a', 'one');
    await load(first, release('b', 'two'));
    const [argo] = sources.gitOps;
    const shop = application('shop', { wants: hundred('s') });
    expect(argo.put(shop).problem.code).toBe('no-memory');
    expect(await skipped()).toEqual(['argocd:shop']);
    uninstall(first);
    argo.put(shop);
    expect(await skipped()).toEqual([]);
  });

  test('has all its room back when the parties are gone', async () => {
    const stored = release('a', 'one');
    await load(stored, application('shop'));
    uninstall(stored);
    sources.gitOps[0].remove(application('shop'));
    expect(sources.room.fullness).toBe(0);
  });

  test('promises freed room to one skipped record at a time', async () => {
    const stored = { a: release('a', 'one'), b: release('b', 'one'), c: release('c', 'one') };
    await load(...Object.values(stored));
    uninstall(stored.a);
    const reread = [];
    for (const { address } of sources.releases.takeThoseWithRoom('secrets', NOW)) {
      reread.push(address.name);
      await load(stored[address.name]);
    }
    expect([reread, await skipped()]).toEqual([['b'], ['one/c']]);
  });
});

describe('large work', () => {
  afterEach(() => (memory.limit = Infinity));
  const header = readHeader('secrets', record({ name: 'a' }).metadata);
  const read = (release) => {
    const data = { release: encodeRelease(gzipSync(JSON.stringify(release))) };
    return readContent(header, { metadata: {}, data }, async () => undefined);
  };
  const manifest = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: x\n';
  const LARGE = {
    inflating: { manifest, chart: ' '.repeat(4 * MIB) },
    decoding: { manifest: `${manifest}#${' '.repeat(0.9 * MIB)}` },
    parsing: { manifest: `{apiVersion: v1, kind: A, metadata: {name: x}}${' '.repeat(100_000)}` },
  };

  test.each(Object.keys(LARGE))('a record is skipped only if %s it would not fit', async (step) => {
    expect(await read(LARGE[step])).toMatchObject({ objects: [{ name: 'x' }], problem: undefined });
    memory.limit = MIB;
    expect(await read(LARGE[step])).toMatchObject({ objects: [], problem: { code: 'no-memory' } });
  });

  test('such a record is tried again after a minute', async () => {
    memory.limit = MIB;
    const { releases } = emptySources(policyFrom({}));
    releases.put(header, await read(LARGE.inflating), NOW);
    const due = (now) => [...releases.takeThoseWithRoom('secrets', now)].length;
    expect([due(NOW + 1000), due(NOW + MINUTE)]).toEqual([0, 1]);
  });

  test('a review gets a 429 only if parsing it would not fit', () => {
    const body = Buffer.from(JSON.stringify(Array(100_000).fill({})));
    expect(parseBody(body)).toHaveLength(100_000);
    memory.limit = MIB;
    expect(() => parseBody(body)).toThrow(expect.objectContaining({ status: 429 }));
  });

  test('ordinary records and reviews are served even past the limit', async () => {
    memory.limit = MIB;
    expect((await read({ manifest })).objects).toHaveLength(1);
    expect(parseBody(Buffer.from(`"${' '.repeat(64 * 1024)}"`))).toHaveLength(64 * 1024);
  });

  test('room that is reserved is not promised twice', async () => {
    memory.limit = 1e12;
    expect(memory.hasRoomFor(1e11)).toBe(true);
    expect(await memory.reserving(9e11, async () => memory.hasRoomFor(1e11))).toBe(false);
    expect(memory.hasRoomFor(1e11)).toBe(true);
  });
});

describe('the limit', () => {
  test("is the container's by default", () => {
    const constrained = jest.spyOn(process, 'constrainedMemory').mockReturnValue(512 * MIB);
    expect(availableMemory()).toBe(512 * MIB);
    constrained.mockReturnValue(0);
    expect(availableMemory()).toBeGreaterThan(512 * MIB);
    constrained.mockRestore();
  });

  test.each([
    ['512Mi', 512 * MIB],
    ['1.5Gi', 1536 * MIB],
    ['500M', 5e8],
  ])('can be given as %s', (text, bytes) => expect(memorySize(text)).toBe(bytes));

  test.each(['512', '512m', '64Mi', '-1Gi', ''])('cannot be given as "%s"', (text) => {
    expect(() => memorySize(text)).toThrow('a size such as 512Mi');
  });
});
