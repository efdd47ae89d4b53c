import { readFileSync } from 'node:fs';
import { cli, failure, scratchPath, storedDecision } from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';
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

test('it says when it cannot write the page', async () => {
  const args = ['report', '--out', scratchPath('missing/report.html')];
  expect(await cli(args, { cluster: troubled() })).toMatchObject(failure('cannot write'));
});
