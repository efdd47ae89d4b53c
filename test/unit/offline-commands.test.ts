import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { BUNDLE } from '../../sandbox/guard-process';
import { run } from '../../sandbox/processes';
import recording from '../../sandbox/recording.json';

const directory = mkdtempSync(join(tmpdir(), 'commands-'));
afterAll(() => rmSync(directory, { recursive: true }));

const cli = (...args) =>
  run(process.execPath, [BUNDLE, ...args], { env: { HOME: directory }, cwd: directory });
const file = (name, content) => (writeFileSync(join(directory, name), content), name);

describe('check', () => {
  const { review, records, time } = recording.find((call) => call.route === '/validate');
  const check = (reviewFile, recordsFile, ...flags) =>
    cli(
      'check',
      reviewFile,
      '--records',
      recordsFile,
      '--at',
      new Date(time).toISOString(),
      ...flags,
    );

  test('judges a review recorded from a real cluster', async () => {
    const { code, stdout } = await check(
      file('review.json', JSON.stringify(review)),
      file('records.json', JSON.stringify({ items: records })),
    );
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(
        /refuse +404 +foreign-owner +release demo\/shop may not delete ConfigMap demo\/orders-db/,
      ),
    ]);
  });

  test('takes a policy, YAML, and files as PowerShell saves them', async () => {
    const windows = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
    const { code, stdout } = await check(
      file('r.json', windows(JSON.stringify(review, null, 2))),
      file('s.yaml', windows(yaml.dump({ items: records }))),
      '--policy',
      file('p.yaml', 'mode: warn'),
      '-o',
      'json',
    );
    expect([code, JSON.parse(stdout).decisions]).toMatchObject([
      0,
      [{ verdict: 'would-refuse', actor: 'demo/shop' }],
    ]);
  });

  test.each([
    ['{"kind":"Pod"}', '[]', 'kind must be "AdmissionReview"'],
    [JSON.stringify(review), 'a: hunter2\n b: [', 'is neither JSON nor YAML: see its line 2'],
    [JSON.stringify(review), '{"a":"hunter2"}', 'must hold Secrets or ConfigMaps'],
    [
      JSON.stringify(review),
      '{"metadata":{"name":"sh.helm.release.v1.a.v1","namespace":"x","labels":{"status":5}}}',
      'metadata.labels must be a map of strings',
    ],
  ])(
    'names what is wrong with a bad file, and does not quote it (%#)',
    async (reviewText, recordsText, message) => {
      const { code, stderr } = await check(
        file('bad-review', reviewText),
        file('bad-records', recordsText),
      );
      expect([code, stderr, stderr.includes('hunter2')]).toEqual([
        2,
        expect.stringContaining(message),
        false,
      ]);
    },
  );
});

test('certs keeps keys private and does not overwrite a set unasked', async () => {
  expect([
    (await cli('certs')).code,
    statSync(join(directory, 'certs/ca.key')).mode & 0o777,
  ]).toEqual([0, 0o600]);
  expect(await cli('certs')).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect((await cli('certs', '--force')).code).toBe(0);
});

test.each([
  [['scan'], 'no kubeconfig at'],
  [['scna'], 'Did you mean scan?'],
  [['audit', '--since', 'yesterday'], 'must be a duration'],
  [['override', 'cm/x', '--reason', 'x', '--for', '25h'], 'at most 24h'],
  [['override', 'cm/x', '--reason', ' '], 'must say why'],
  [['dev'], '--kubeconfig'],
])('%j fails with exit code 2 and the cause', async (args, message) => {
  expect(await cli(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
