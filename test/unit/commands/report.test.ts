import { readFileSync } from 'node:fs';
import { writeRun } from '../../../src/audit/runs/store';
import { HOUR } from '../../../src/util/time';
import { cli, failure, scratchPath, storedDecision } from '../../support/cli';
import { NOW } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap } from '../../support/objects';
import { sampleRun } from '../../support/sample-report';
import { owned } from '../../support/situations';

const out = scratchPath('report.html');
const troubled = () => new MemoryCluster([owned('a'), storedDecision('rg-1')]);

async function report(cluster, ...flags) {
  const { code, stdout, stderr } = await cli(['report', '--out', out, ...flags], { cluster });
  expect(code).toBe(0);
  return { stdout, stderr, page: readFileSync(out, 'utf8') };
}

test('the page has the context, the decisions and the findings', async () => {
  const { page } = await report(troubled());
  expect(page).toContain('test-context');
  expect(page).toContain('the message of rg-1');
  expect(page).toContain('but no release holds it');
});

test.each([
  [[], '1 stored decision, 1 finding.'],
  [['-n', 'dev'], '0 stored decisions, 0 findings.'],
  [['-n', 'dev', '-A'], '1 stored decision, 1 finding.'],
  [['--since', '30m'], '0 stored decisions, 1 finding.'],
])('with %j it reports %s', async (flags, counts) => {
  expect((await report(troubled(), ...flags)).stdout).toContain(counts);
});

test.each([
  ['secrets', 403, 'no scan was made', '1 stored decision, 0 findings.'],
  ['guarddecisions', 404, 'has no audit trail', '0 stored decisions, 1 finding.'],
])('without %s it reports the rest, and names the gap', async (plural, status, gap, counts) => {
  const cluster = troubled();
  cluster.fail({ plural }, status, Infinity);
  expect(await report(cluster)).toEqual({
    stdout: expect.stringContaining(counts),
    stderr: expect.stringContaining(gap),
    page: expect.stringContaining(gap),
  });
});

describe('the record of runs', () => {
  const stopped = writeRun(sampleRun(NOW - 3 * HOUR, NOW - 2 * HOUR));
  const withRuns = (data) =>
    new MemoryCluster([configMap('release-guard-runs', { namespace: 'release-guard' }, data)]);

  test('gives the time in which nothing was guarded', async () => {
    const { page, stderr } = await report(withRuns({ a: stopped }));
    expect(page).toContain('No guard is on record for 2 h.');
    expect(stderr).toBe('');
  });

  test('is not taken for an outage when the reader may not read it', async () => {
    const cluster = withRuns({ a: stopped });
    cluster.fail({ name: 'release-guard-runs' }, 403);
    const { page, stderr } = await report(cluster);
    for (const text of [page, stderr])
      expect(text).toContain('you may not read when the guard ran');
    expect(page).not.toContain('Not running');
  });

  test('is read as far as it can be, and the rest is named', async () => {
    const { page } = await report(withRuns({ a: stopped, b: '{"v":2}' }));
    expect(page).toContain('No guard is on record for 2 h.');
    expect(page).toContain('1 run of the guard could not be read');
  });
});

test('it says when it cannot write the page', async () => {
  const args = ['report', '--out', scratchPath('missing/report.html')];
  expect(await cli(args, { cluster: troubled() })).toMatchObject(failure('cannot write'));
});
