/** The report's markup. test/browser covers what its scripts do. */
import { createHash } from 'node:crypto';
import { formatSpan } from '../../src/commands/report/coverage';
import { outcomeOf } from '../../src/commands/report/outcomes';
import { renderReport } from '../../src/commands/report/page';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/util/time';
import { NOW } from '../support/judge';
import { sampleRun } from '../support/sample-report';

const object = (name, namespace = 'prod') => ({ group: '', kind: 'ConfigMap', namespace, name });

const decision = ({ daysAgo = 0, ...fields } = {}) => ({
  id: 'rg-1',
  operation: 'DELETE',
  rule: 'foreign-owner',
  verdict: 'refuse',
  mode: 'enforce',
  count: 1,
  firstSeen: new Date(NOW - daysAgo * DAY).toISOString(),
  lastSeen: new Date(NOW - daysAgo * DAY).toISOString(),
  object: object('x'),
  owner: 'prod/db',
  actor: 'prod/shop',
  holders: ['prod/db'],
  user: 'alice',
  message: 'it is held',
  ...fields,
});

const finding = (fields) => ({
  type: 'contested',
  object: object('y'),
  releases: ['prod/a', 'prod/b'],
  message: 'two want it',
  fix: 'helm upgrade a CHART',
  ...fields,
});

const EMPTY = { decisions: [], findings: [], runs: [], gaps: [], context: 'test', now: NOW };
const render = (data) => renderReport({ ...EMPTY, ...data });

/** The text in each match's first group, without its tags. */
const texts = (page, pattern) =>
  [...page.matchAll(pattern)].map(([, markup]) =>
    markup
      .replaceAll('<wbr>', '')
      .replace(/<[^>]*>/g, ' ')
      .replaceAll('&#39;', "'")
      .replace(/\s+/g, ' ')
      .trim(),
  );
const within = (page, tag, id) =>
  new RegExp(`<${tag} [^>]*id="${id}".*?</${tag}>`, 's').exec(page)[0];
const textOf = (page, tag, id) => texts(within(page, tag, id), /(.+)/gs)[0];
const tableRows = (page, id) => texts(within(page, 'table', id), /<tr>(\s*<td.*?)<\/tr>/gs);
const bars = (page) => texts(within(page, 'g', 'bars'), /<title>(.*?)</g);
const contests = (page) => texts(page, /<li class="contest">(.*?)<\/p>/gs);
const rows = (page) => JSON.parse(/id="rows">(.*?)<\/script>/s.exec(page)[1]);

test('an empty report says so in each section', () => {
  expect(texts(render(), /class="empty">(.*?)</g)).toEqual([
    'No user was refused.',
    'No release was refused.',
    'No replica has recorded when it ran. A time with no decision may have been quiet or unguarded.',
    'No loss of state or unenforced delete was stored.',
    'You may not list volumes.',
    'No contested object was found.',
    'The scan found nothing.',
    'No decisions were stored.',
  ]);
});

test('a report names its scope, and does not call an incomplete scan clean', () => {
  const page = render({ namespace: 'prod', since: NOW - DAY, gaps: ['no Secrets'] });
  expect(texts(page, /<dd>(.*?)<\/dd><\/div>/g)).toEqual([
    'test',
    'prod',
    '2026-02-28 12:00:00',
    '2026-03-01 12:00:00',
    'UTC',
  ]);
  expect(texts(page, /gap">(.*?)<\/p>/g)).toEqual(['Incomplete: no Secrets.']);
  expect(page).not.toContain('The scan found nothing.');
});

test.each([
  ['DELETE', 'refuse', 'protected', 'refused-delete'],
  ['UPDATE', 'refuse', 'transfer', 'refused-update'],
  ['DELETE', 'would-refuse', 'protected', 'unenforced-delete'],
  ['UPDATE', 'would-refuse', 'finalizer-removal', 'unenforced-update'],
  ['UPDATE', 'restore', 'restore', 'restored'],
  ['UPDATE', 'would-restore', 'restore', 'unrestored'],
  ['DELETE', 'retry', 'ledger-behind', 'retry'],
  ['DELETE', 'warn', 'protected', 'loss'],
  ['DELETE', 'allow', 'protected', 'loss'],
  ['DELETE', 'warn', 'no-grace', 'loss'],
  ['DELETE', 'retry', 'no-grace', 'retry'],
  ['DELETE', 'allow', 'override', 'override'],
  ['UPDATE', 'allow', 'override-set', 'noted'],
  ['DELETE', 'warn', 'direct-delete', 'noted'],
])('%s with %s under %s is counted as %s', (operation, verdict, rule, outcome) => {
  expect(outcomeOf(decision({ operation, verdict, rule }))).toBe(outcome);
});

describe('the figures', () => {
  const page = render({
    decisions: [
      decision({ count: 2 }),
      decision({ count: 1, object: object('x', 'dev'), actor: 'dev/shop' }),
      decision({ count: 16, operation: 'UPDATE', actor: null, user: 'carol' }),
      decision({ count: 1000, verdict: 'restore', user: 'bob', actor: null }),
      decision({ count: 40, verdict: 'would-refuse', user: 'dave', actor: 'prod/new' }),
      decision({ count: 8, verdict: 'allow', rule: 'override' }),
    ],
  });

  test('on the tiles count every repeat, and the page says how that differs from rows', () => {
    expect(texts(page, /<a class="tile[^>]*>(.*?)<small>/gs)).toEqual([
      '3 Refused deletes',
      '16 Refused updates',
      '1,000 Metadata restored',
      '40 Unenforced deletes',
      '8 Overrides used',
    ]);
    expect(textOf(page, 'p', 'total')).toMatch(/add up to 1,067 decisions\..* has 6 rows\.$/);
  });

  test('rank users by refusals, and not by restores or would-be refusals', () => {
    expect(tableRows(page, 'users')).toEqual([
      'carol in prod 0 16 0',
      'alice in dev, prod 3 0 0',
      'dave in prod 0 0 40',
    ]);
  });

  test('never charge the owner, and say what they leave out', () => {
    expect(tableRows(page, 'releases')).toEqual([
      'prod/shop in prod 2 0 0',
      'dev/shop in dev 1 0 0',
      'prod/new in prod 0 0 40',
    ]);
    expect(page).toContain('This leaves out 16 requests with no known release.');
  });

  test('say when they include repeats from before the start', () => {
    const decisions = [decision({ count: 3, firstSeen: new Date(NOW - 2 * HOUR).toISOString() })];
    const note = (since) => textOf(render({ decisions, since }), 'p', 'total');
    expect(note(NOW - HOUR)).toContain('The counts of 1 row include repeats from earlier');
    expect(note(NOW - 3 * HOUR)).not.toContain('earlier');
  });
});

describe('the timeline', () => {
  test('adds up each day by outcome, with refusals at the bottom', () => {
    const decisions = [
      decision({ verdict: 'restore' }),
      decision({ count: 2 }),
      decision({ count: 3 }),
      decision({ daysAgo: 1 }),
    ];
    expect(bars(render({ decisions }))).toEqual([
      '2026-02-28, Refused deletes: 1',
      '2026-03-01, Refused deletes: 5',
      '2026-03-01, Metadata restored: 1',
    ]);
  });

  test('puts several days in a bar when there are more than 90', () => {
    const page = render({ decisions: [99, 98, 0].map((daysAgo) => decision({ daysAgo })) });
    expect(page).toContain('Decisions per 2 days');
    expect(bars(page)).toEqual([
      '2025-11-22, Refused deletes: 2',
      '2026-02-28, Refused deletes: 1',
    ]);
  });

  test('is still drawn for a start in the future', () => {
    expect(within(render({ since: NOW + 9 * DAY }), 'svg', 'timeline')).not.toMatch(/NaN|Infinity/);
  });
});

describe('when the guard ran', () => {
  const runs = [
    sampleRun(NOW - 9 * HOUR, NOW - 7 * HOUR, { policy: { mode: 'audit' }, ended: false }),
    sampleRun(NOW - 4 * HOUR, NOW - 30 * SECOND, {
      policy: { namespaceModes: { dev: 'warn' } },
      ended: false,
    }),
  ];
  const [audit, scoped] = runs.map(({ policy }) => policy.digest);

  test('tells unguarded, audited and unrecorded hours from quiet ones', () => {
    const page = render({ runs, since: NOW - 10 * HOUR, namespace: 'prod' });
    expect(tableRows(page, 'periods')).toEqual([
      `Enforcing 2026-03-01 08:00:00 2026-03-01 11:59:30 3 h 59 min ${scoped} The guard was at work, so a time with no decision was quiet.`,
      expect.stringMatching(/^Not running \S+ 05:00:00 \S+ 08:00:00 3 h .* gave no notice/),
      expect.stringContaining(`Audit mode 2026-03-01 03:00:00 2026-03-01 05:00:00 2 h ${audit}`),
      expect.stringContaining('Not recorded 2026-03-01 02:00:00 2026-03-01 03:00:00 1 h'),
    ]);
    expect(tableRows(page, 'policies')).toEqual([`${scoped} enforce None`, `${audit} audit None`]);
    expect(textOf(page, 'p', 'unguarded')).toMatch(/on record for 3 h\. .* mode for 2 h\.$/);
  });

  test('raises no alarm about the time before the first record', () => {
    const page = render({ runs: runs.slice(1), namespace: 'prod' });
    expect(textOf(page, 'dd', 'coverage')).toBe('Enforcing 3 h 59 min Not recorded 6 d 8 h');
    expect(page).not.toContain('id="unguarded"');
  });

  test('says that the figures do not cover a namespace in which it did not enforce', () => {
    const page = render({ runs: runs.slice(1) });
    expect(textOf(page, 'p', 'unguarded')).toContain(
      'left out some namespaces or kinds for 3 h 59 min.',
    );
    expect(tableRows(page, 'policies')).toEqual([`${scoped} enforce dev (warn)`]);
  });

  test('reaches back to an outage before the first decision, as far as decisions are kept', () => {
    const old = [sampleRun(NOW - 90 * DAY, NOW - 20 * DAY), sampleRun(NOW - 19 * DAY, NOW)];
    const page = render({ runs: old, decisions: [decision()] });
    expect(textOf(page, 'dd', 'coverage')).toBe('Enforcing 29 d 12 h Not running 1 d');
    expect(textOf(page, 'p', 'expired')).toContain('kept for 30 d, so those before 2026-01-30');
  });

  test.each([
    [999, 'under 1 s'],
    [61 * SECOND, '1 min 1 s'],
    [3 * HOUR + 20 * MINUTE + SECOND, '3 h 20 min'],
    [2 * DAY + MINUTE, '2 d'],
  ])('%i ms are %s', (span, text) => {
    expect(formatSpan(span)).toBe(text);
  });
});

test('the losses are the deletes of state that went through, and the unenforced ones', () => {
  const loss = { verdict: 'warn', rule: 'protected', actor: 'prod/db' };
  const decisions = [
    decision({ ...loss, daysAgo: 2, volume: 'pv-1' }),
    decision({ ...loss, daysAgo: 1, contents: ['a', 'b'] }),
    decision({ verdict: 'would-refuse', mode: 'audit' }),
    decision({ verdict: 'would-refuse', operation: 'UPDATE' }),
    decision({ rule: 'protected' }),
  ];
  expect(tableRows(render({ decisions }), 'losses')).toEqual([
    '2026-03-01 12:00:00 ConfigMap prod/x alice through prod/shop Unenforced delete foreign-owner, in audit mode',
    expect.stringContaining('With it went a, b. alice through prod/db Loss of state'),
    expect.stringContaining('Its volume was pv-1.'),
  ]);
});

describe('the contests', () => {
  test('tell a refusal from a delete that went through, and each has its advice', () => {
    const decisions = [
      decision({ count: 2 }),
      decision({ count: 3, verdict: 'would-refuse', object: object('gone') }),
      decision({ object: object('allowed'), verdict: 'allow' }),
      decision({ object: object('one-party'), actor: null }),
    ];
    expect(contests(render({ decisions, findings: [finding()] }))).toEqual([
      'prod/a owns or holds it prod/b owns or holds it ConfigMap prod/y Still contested. Leave it to one deployer: helm upgrade a CHART',
      expect.stringMatching(
        /^prod\/shop 3 deletes went through prod\/db owned or held it .* explain configmap\/gone -n prod$/,
      ),
      expect.stringMatching(/^prod\/shop 2 deletes refused .* explain configmap\/x -n prod$/),
    ]);
  });

  test('are all there, with their whole names', () => {
    const names = Array.from({ length: 30 }, (_, index) => `${'long-'.repeat(20)}${index}`);
    const page = render({ decisions: names.map((name) => decision({ object: object(name) })) });
    expect(texts(page, /<h3>(.*?)<\/h3>/g)).toEqual(names.map((name) => `ConfigMap prod/${name}`));
  });
});

test('the tables have a row for each finding and each stored decision', () => {
  const decisions = [decision({ actor: null, user: 'a\nb', reason: 'a move' })];
  const page = render({ decisions, findings: [finding()] });
  expect(tableRows(page, 'findings')).toEqual(['contested two want it helm upgrade a CHART']);
  const why = 'foreign-owner: it is held. Reason: a move [rg-1]';
  const more = {
    operation: 'DELETE',
    rule: 'foreign-owner',
    outcome: 'refused-delete',
    csv: expect.stringMatching(/^rg-1,/),
    namespace: ['prod'],
    release: ['prod/db'],
  };
  expect(rows(page)).toEqual([
    ['2026-03-01 12:00:00', 'refuse', 1, 'ConfigMap prod/x', 'prod/db', '', 'a\\u000ab', why, more],
  ]);
});

test.each([
  [{ kind: 'Namespace', name: 'shop' }, ['shop']],
  [{ kind: 'ClusterRole', name: 'reader' }, ['dev', 'prod']],
])('the cluster-scoped %j is filed under %j', (ref, namespaces) => {
  const fields = { actor: 'dev/a', holders: ['flux:flux-system/apps'] };
  const decisions = [decision({ ...fields, object: { group: '', namespace: '', ...ref } })];
  expect(rows(render({ decisions }))[0].at(-1).namespace).toEqual(namespaces);
});

test('markup in any field stays text', () => {
  const markup = '"></script><img src=x>';
  const fields = { user: markup, owner: markup, message: markup, object: object(markup) };
  const policy = { digest: markup, mode: 'audit', exceptions: [[markup, 'warn']], unlisted: 0 };
  const page = render({
    decisions: [decision({ ...fields, verdict: 'would-refuse', volume: markup })],
    findings: [finding({ message: markup, fix: markup })],
    runs: [{ ...sampleRun(NOW - HOUR, NOW), policy }],
    gaps: [markup],
    context: markup,
  });
  expect(page).not.toContain('<img');
  expect(page).toContain('&#34;&#62;&#60;/script&#62;&#60;img src=x&#62;');
  expect(rows(page)[0]).toContain(markup);
});

test("the page's policy allows its own style and scripts by their hashes", () => {
  const page = render({ decisions: [decision()] });
  const sources = [...page.matchAll(/<(?:style|script type="module")>(.*?)<\/(?:style|script)>/gs)];
  const [style, ...scripts] = sources.map(
    ([, source]) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`,
  );
  expect(page).toContain(
    `default-src 'none'; style-src ${style}; script-src ${scripts.join(' ')}"`,
  );
});

test('the page has every element that its script looks up', () => {
  const page = render({ decisions: [decision()] });
  const ids = new Set(texts(page, /\b(?:element|dataIn)\('(\w+)'\)/g));
  expect(ids).toContain('decisions');
  for (const id of ids) expect(page).toContain(` id="${id}"`);
});
