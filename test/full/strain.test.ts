import { readFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { BUNDLE } from '../../sandbox/guard-process';
import { Installation } from '../../sandbox/installation';
import { hasEnded, succeeded, until } from '../../sandbox/processes';
import { soak, SOAK_CONTROL_PLANE, SOAK_POLICY } from '../../sandbox/soak/soak';
import { describeCluster } from '../support/cluster';
import { encodeRelease, record } from '../support/objects';
import { newStage } from '../support/stage';

const MIB = 2 ** 20;
/** The chart's memory limit, and the heap that Node allows itself under it. */
const MEMORY_LIMIT_MIB = 512;
const CAPPED = {
  command: [process.execPath, `--max-old-space-size=${MEMORY_LIMIT_MIB / 2}`, BUNDLE],
};

describeCluster('under strain', SOAK_CONTROL_PLANE, (cluster) => {
  let installation;
  afterAll(() => installation?.stop());

  test("without the guard, the soak's model finds losses", async () => {
    const { losses, freedEarly } = await soak(cluster.plane, 'unguarded', 1, (steps) => steps < 20);
    expect(losses.length).toBeGreaterThan(0);
    expect(freedEarly.length).toBeGreaterThan(0);
  }, 300_000);

  test('with two replicas, a short seeded soak loses nothing and makes no command fail', async () => {
    installation = await new Installation(cluster.plane).listen();
    await succeeded(installation.apply({ policy: SOAK_POLICY }));
    await installation.startReplicas(2);
    await installation.untilReached();
    const result = await soak(cluster.plane, 'two-replicas', 1, (steps) => steps < 20);
    expect([result.losses, result.guardFailures]).toEqual([[], []]);
    expect([result.claims > 0, result.freedEarly, result.leaked]).toEqual([true, [], []]);
    // Keeping everything would lose nothing too.
    expect(result.deletes).toBeGreaterThan(result.made / 2);
  }, 300_000);

  test('under a memory cap, input past each limit is skipped or refused while Helm is still served', async () => {
    await installation.stopReplicas();
    const [first] = await installation.startReplicas(1, CAPPED);
    const t = await newStage(cluster);
    const shared = await t.adopt();
    const withManifest = (manifest) => JSON.stringify({ manifest });
    const laughs = Array.from(
      { length: 40 },
      (_, level) => `l${level + 1}: &l${level + 1} {items: [*l${level}, *l${level}]}\n`,
    ).join('');
    const hostile = {
      inflated: Buffer.alloc(500 * MIB),
      values: `{"hooks":[${'{},'.repeat(8 * MIB)}{}]}`,
      manifest: withManifest(`#\u20ac${' '.repeat(63 * MIB)}`),
      'wide-text': withManifest(`{a: "\u20ac${' '.repeat(31 * MIB)}"}`),
      nesting: withManifest('['.repeat(MIB)),
      aliases: withManifest(`l0: &l0 {}\n${laughs}items: [*l40]\n`),
      documents: withManifest('---\n#\n'.repeat(3 * MIB)),
      objects: withManifest(
        '---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n'.repeat(400_000),
      ),
    };
    for (const [name, payload] of Object.entries(hostile)) {
      const data = { release: encodeRelease(gzipSync(payload)) };
      for (const copy of [1, 2])
        await t.plane.must('POST', `/api/v1/namespaces/${t.ns}/secrets`, {
          ...record({ name: `${name}${copy}`, namespace: t.ns, status: 'failed' }),
          data,
        });
    }
    const skipped = (replica) => replica.lines.filter((line) => line.problem).length;
    await until(
      'every record to be skipped',
      () => skipped(first) === 16 || hasEnded(first.child),
      60_000,
    );
    // A restart reads them all at once.
    const [second] = await installation.startReplicas(1, CAPPED);
    expect([first.stderr, skipped(first), skipped(second)]).toEqual(['', 16, 16]);

    const unfinished = Buffer.alloc(6 * MIB, ' ');
    const path = await installation.pathOf('/validate');
    const answers = [];
    const flood = Array.from({ length: 100 }, () => {
      const socket = connect({ host: '127.0.0.1', port: second.port, rejectUnauthorized: false })
        .on('error', () => undefined)
        .once('data', (data) => answers.push(String(data).slice(9, 12)));
      socket.write(`POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: ${7 * MIB}\r\n\r\n`);
      socket.write(unfinished);
      return socket;
    });
    const peakMiB = (replica) =>
      process.platform === 'linux'
        ? Number(
            /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${replica.child.pid}/status`, 'utf8'))[1],
          ) / 1024
        : 0;
    expect(peakMiB(first)).toBeLessThan(MEMORY_LIMIT_MIB);
    await first.stop();
    await until('the flood to be refused', () => answers.length >= 90);
    await succeeded(t.helm.uninstall('a'));
    flood.forEach((socket) => socket.destroy());
    expect([new Set(answers.slice(0, 90)), await shared(), await t.get('own')]).toEqual([
      new Set(['429']),
      'kept',
      undefined,
    ]);
    expect(peakMiB(second)).toBeLessThan(MEMORY_LIMIT_MIB);
  }, 300_000);
});
