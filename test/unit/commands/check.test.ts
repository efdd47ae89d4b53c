import yaml from 'js-yaml';
import { cli, cliJson, failure, scratchFile } from '../../support/cli';
import { review } from '../../support/objects';
import { dropping, owned, STALE, timeAgo, withMetadata } from '../../support/situations';

const REVIEW = JSON.stringify(review('DELETE', { oldObject: owned('b') }));

function check(records, flags = []) {
  const file = scratchFile('records.json', JSON.stringify({ items: records }));
  return cliJson(['check', '-', '--records', file, ...flags].join(' '), { input: REVIEW });
}

test('a refusal gives exit code 1, the decision and the response', async () => {
  expect(await check(dropping('a'))).toMatchObject({
    code: 1,
    stderr: '',
    json: {
      decisions: [{ verdict: 'refuse', rule: 'foreign-owner', code: 404, actor: 'prod/a' }],
      response: { allowed: false, status: { code: 404 } },
    },
  });
});

test('with no records it allows, and says why', async () => {
  expect(await cli('check -', { input: REVIEW })).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^VERDICT .*\nallow +- +unclaimed /),
    stderr: expect.stringContaining('no release record was given'),
  });
});

test('it points to --at when an operation has turned stale', async () => {
  const records = dropping('a', STALE);
  expect(await check(records)).toMatchObject({
    json: { decisions: [{ code: 403 }] },
    stderr: expect.stringContaining('pass --at'),
  });
  expect(await check(records, ['--at', timeAgo(STALE - 1)])).toMatchObject({
    json: { decisions: [{ code: 404 }] },
    stderr: '',
  });
});

describe('records with another owner label', () => {
  const records = dropping('a').map((one) => withMetadata(one, { labels: { owner: 'backup' } }));

  test('are ignored, as the server never lists them', async () => {
    expect(await check(records)).toMatchObject({
      code: 0,
      json: { decisions: [{ rule: 'unclaimed' }] },
      stderr: expect.stringContaining('with an owner among helm'),
    });
  });

  test('count once recordOwners names it', async () => {
    const policy = scratchFile('owners.yaml', 'recordOwners: [helm, backup]');
    expect(await check(records, ['--policy', policy])).toMatchObject({
      code: 1,
      json: { decisions: [{ rule: 'foreign-owner' }] },
    });
  });
});

test('it takes a policy, YAML, and files as PowerShell saves them', async () => {
  const windows = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const sent = scratchFile('r.json', windows(JSON.stringify(JSON.parse(REVIEW), null, 2)));
  const saved = JSON.parse(JSON.stringify({ items: dropping('a') }));
  const records = scratchFile('s.yaml', windows(yaml.dump(saved)));
  const policy = scratchFile('p.yaml', 'mode: warn');
  expect(await cliJson(`check ${sent} --records ${records} --policy ${policy}`)).toMatchObject({
    code: 0,
    json: { decisions: [{ verdict: 'would-refuse', actor: 'prod/a' }] },
  });
});

test.each([
  ['kind must be "AdmissionReview"', '{"kind":"Pod"}', '[]'],
  ['holds 2 documents', 'a: hunter2\n---\nb: 2', '[]'],
  ['only the DELETE or UPDATE', JSON.stringify(review('CREATE', { object: owned('b') })), '[]'],
  ['is neither JSON nor YAML: see its line 2', REVIEW, 'a: hunter2\n b: ['],
  ['must hold Secrets or ConfigMaps', REVIEW, '{"a":"hunter2"}'],
  [
    'metadata.labels must be a map of strings',
    REVIEW,
    '{"metadata":{"name":"sh.helm.release.v1.a.v1","namespace":"x","labels":{"status":5}}}',
  ],
])('it says "%s" of a bad file, and does not quote it', async (message, input, records) => {
  const result = await cli(['check', '-', '--records', scratchFile('bad', records)], { input });
  expect(result).toMatchObject(failure(message));
  expect(result.stderr).not.toContain('hunter2');
});
