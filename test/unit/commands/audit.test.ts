import timers, { setImmediate as nextTurn } from 'node:timers/promises';
import { cli, cliJson, failure, registration, storedDecision } from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';

const idsIn = ({ json }) => json.map(({ id }) => id);

const trail = () =>
  new MemoryCluster([
    storedDecision('rg-recent'),
    storedDecision('rg-old', {
      firstSeen: '2026-02-20T09:00:00.000Z',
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
  ['audit --until 2026-02-21', ['rg-old']],
  ['audit -A --since 2d --until 45m', ['rg-recent', 'rg-dev']],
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

describe('a decision with repeats at 08:00, 10:00 and 11:00', () => {
  const at = (clock) => `2026-03-01T${clock}:00.000Z`;
  const recent = ['10:00', '11:00'].map((clock) => ({ time: at(clock), requestId: clock }));

  // A count of 4 means that one more repeat came between 08:00 and 10:00, at a forgotten time.
  test.each([
    [3, '07:00', '08:00', false],
    [3, '08:00', '08:01', true],
    [3, '08:30', '09:30', false],
    [3, '09:30', '10:30', true],
    [3, '10:15', '10:45', false],
    [3, '11:00', '11:30', true],
    [3, '11:01', '11:30', false],
    [4, '07:00', '08:00', false],
    [4, '08:30', '09:30', true],
    [4, '10:15', '10:45', false],
  ])('with a count of %i, from %s until %s, matches: %s', async (count, from, to, matches) => {
    const decision = storedDecision('rg-1', { count, firstSeen: at('08:00'), recent });
    const line = `audit --since ${at(from)} --until ${at(to)}`;
    const result = await cliJson(line, { cluster: new MemoryCluster([decision]) });
    expect(idsIn(result)).toEqual(matches ? ['rg-1'] : []);
  });
});

describe('--exit-code', () => {
  let wait;
  beforeEach(() => {
    wait = jest.spyOn(timers, 'setTimeout').mockResolvedValue(undefined);
  });
  afterEach(() => wait.mockRestore());

  test.each([
    ['--user bob', 1, ['rg-old']],
    ['--user carol', 0, []],
  ])('with %s exits with %i', async (flags, code, ids) => {
    const result = await cliJson(`audit --exit-code ${flags}`, { cluster: trail() });
    expect([result.code, idsIn(result)]).toEqual([code, ids]);
  });

  test.each([
    ['--exit-code', ['rg-late']],
    ['--exit-code --until 1s', ['rg-late']],
    ['--exit-code --until 1m', []],
    ['--until 1s', []],
  ])('of a decision that is stored a moment later, audit %s shows %j', async (flags, ids) => {
    const cluster = new MemoryCluster();
    wait.mockImplementation(async () => cluster.add(storedDecision('rg-late')));
    expect(idsIn(await cliJson(`audit ${flags}`, { cluster }))).toEqual(ids);
  });

  test('does not pass where there is no trail', async () => {
    const cluster = new MemoryCluster();
    cluster.stopServing('GuardDecision');
    expect(await cli('audit --exit-code', { cluster })).toMatchObject(failure('no audit trail'));
  });
});

test.each([
  ['audit --exit-code --follow', "cannot be used with option '--exit-code'"],
  ['audit --until 1h --follow', "cannot be used with option '--until"],
  ['audit --since 1h --until 2h', '--until must be later than --since'],
  ['audit --until soon', 'It must be a duration'],
])('%s is refused', async (line, message) => {
  expect(await cli(line)).toMatchObject(failure(message));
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
    expect.stringMatching(/^id,.*,user,reason,message,groups,origin$/),
    expect.stringMatching(/^rg-1,.*,alice,"'=1\+1","one, ""two""",,$/),
    '',
  ]);
});

test("CSV has the groups as a JSON array, since a group's name may hold a comma", async () => {
  const decision = storedDecision('rg-1', { groups: ['cn=dev,dc=x', 'ops'] });
  const { stdout } = await cli('audit -o csv', { cluster: new MemoryCluster([decision]) });
  expect(stdout).toContain(',"[""cn=dev,dc=x"",""ops""]",\n');
});

test('NDJSON has each decision whole on a line of its own, and nothing else', async () => {
  const decisions = [
    storedDecision('rg-1', { reason: 'one\ntwo\u2028\x9b', groups: ['dev'] }),
    storedDecision('rg-2'),
  ];
  const cluster = new MemoryCluster(decisions);
  const { stdout } = await cli('audit -o ndjson', { cluster });
  expect(stdout).toMatch(/^([ -~]+\n){2}$/);
  expect(stdout.trim().split('\n').map(JSON.parse)).toEqual(decisions.map(({ spec }) => spec));
  expect(await cli('audit -n empty -o ndjson', { cluster })).toMatchObject({ code: 0, stdout: '' });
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
