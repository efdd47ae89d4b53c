/** The bundle itself, as a user runs it. test/unit/commands tries the commands in process. */
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BUNDLE } from '../../sandbox/guard-process';
import { run } from '../../sandbox/processes';
import recording from '../../sandbox/recording.json';

const directory = mkdtempSync(join(tmpdir(), 'bundle-'));
afterAll(() => rmSync(directory, { recursive: true }));

const bundle = (args, input) =>
  run(process.execPath, [BUNDLE, ...args], { env: { HOME: directory }, cwd: directory, input });

test('check judges a review recorded from a real cluster', async () => {
  const { review, records, time } = recording.find((call) => call.route === '/validate');
  writeFileSync(join(directory, 'records.json'), JSON.stringify({ items: records }));
  const args = ['check', '-', '--records', 'records.json', '--at', new Date(time).toISOString()];
  expect(await bundle(args, JSON.stringify(review))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /refuse +404 +foreign-owner +release demo\/shop may not delete ConfigMap demo\/orders-db/,
    ),
  });
});

test('certs writes to ./certs', async () => {
  expect(await bundle(['certs'])).toMatchObject({ code: 0 });
  expect(statSync(join(directory, 'certs/ca.key')).mode & 0o777).toBe(0o600);
});

test('a command that needs a cluster says that there is no kubeconfig', async () => {
  expect(await bundle(['scan'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no kubeconfig at'),
  });
});
