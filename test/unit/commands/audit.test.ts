import { setImmediate as nextTurn } from 'node:timers/promises';
import { cli, cliJson, failure, registration, storedDecision } from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';

const idsIn = ({ json }) => json.map(({ id }) => id);

const trail = () =>
  new MemoryCluster([
    storedDecision('rg-recent'),
    storedDecision('rg-old', {
      lastSeen: '2026-02-20T09:00:00.000Z',
      verdict: 'warn',
      rule: 'direct-delete',
      user: 'bob',
      actor: null,
      object: { group: 'apps', kind: 'Deployment', namespace: 'prod', name: 'x' },
    }),
    storedDecision('rg-dev', {
      lastSeen: '2026-03-01T11:30:00.000Z',
      owner: 'dev/c',
      actor: 'dev/d',
      object: { group: 'example.com', kind: 'Widget', namespace: 'dev', name: 'w' },
    }),
  ]);

test.each([
  ['audit', ['rg-old', 'rg-recent']],
  ['audit -n dev', ['rg-dev']],
  ['audit -A', ['rg-old', 'rg-recent', 'rg-dev']],
  ['audit rg-dev', ['rg-dev']],
  ['audit -A --since 45m', ['rg-dev']],
  ['audit --since 2026-02-21', ['rg-recent']],
  ['audit -A --release a', ['rg-recent']],
  ['audit -A --release dev/c', ['rg-dev']],
  ['audit --user bob', ['rg-old']],
  ['audit --verdict refuse', ['rg-recent']],
  ['audit --rule direct-delete', ['rg-old']],
  ['audit -A --object x', ['rg-old', 'rg-recent']],
  ['audit --object deploy/x', ['rg-old']],
  ['audit -A --object widget/w', ['rg-dev']],
  ['audit --user bob --verdict refuse', []],
])('%s shows %j', async (line, ids) => {
  const result = await cliJson(line, { cluster: trail() });
  expect(result.code).toBe(0);
  expect(idsIn(result)).toEqual(ids);
});

test('it looks where the guard is registered, unless it is told', async () => {
  const cluster = trail();
  cluster.add(registration('security'), storedDecision('rg-elsewhere', {}, 'security'));
  expect(idsIn(await cliJson('audit', { cluster }))).toEqual(['rg-elsewhere']);
  const told = await cliJson('audit -n dev --guard-namespace release-guard', { cluster });
  expect(idsIn(told)).toEqual(['rg-dev']);
});

test('the table has a row for each decision, and cannot drive the terminal', async () => {
  const cluster = new MemoryCluster([storedDecision('rg-1', { reason: '\x1b[2Jgone' })]);
  const { stdout } = await cli('audit', { cluster });
  expect(stdout).toMatch(/^LAST SEEN .*\n2026-03-01T11:00:00Z +rg-1 +refuse .*gone\n$/);
  expect(stdout).not.toContain('\x1b');
});

test('CSV quotes its cells, and holds no formula', async () => {
  const decision = storedDecision('rg-1', { reason: '=1+1', message: 'one, "two"' });
  const { stdout } = await cli('audit -o csv', { cluster: new MemoryCluster([decision]) });
  expect(stdout.split('\n')).toEqual([
    expect.stringMatching(/^id,.*,user,reason,message$/),
    expect.stringMatching(/^rg-1,.*,alice,'=1\+1,"one, ""two"""$/),
    '',
  ]);
});

test('an empty result points to -A, apart from the output', async () => {
  expect(await cli('audit -n empty', { cluster: trail() })).toEqual({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('-A looks in all'),
  });
});

test.each(['audit', 'audit --follow'])('%s fails where there is no trail', async (line) => {
  const cluster = new MemoryCluster();
  cluster.stopServing('GuardDecision');
  expect(await cli(line, { cluster })).toMatchObject(failure('has no audit trail'));
});

test('--follow adds new decisions and repeats, and ends its JSON when interrupted', async () => {
  const cluster = trail();
  const watching = new Promise((resolve) => cluster.before({ method: 'WATCH' }, resolve));
  const running = cliJson('audit --follow --user alice', { cluster });
  await Promise.race([watching, running]);
  cluster.add(
    storedDecision('rg-new'),
    storedDecision('rg-unwanted', { user: 'bob' }),
    storedDecision('rg-recent', { count: 2 }),
  );
  await nextTurn();
  process.emit('SIGINT');
  const { code, json } = await running;
  expect(code).toBe(0);
  expect(json.map(({ id, count }) => `${id} ${count}`)).toEqual([
    'rg-recent 1',
    'rg-new 1',
    'rg-recent 2',
  ]);
});
