/** The report's markup. test/browser covers what its script does. */
import { createHash } from 'node:crypto';
import { renderReport } from '../../src/inspect/report/page';
import { DAY } from '../../src/util/time';
import { NOW } from '../support/judge';

const object = (name) => ({ group: '', kind: 'ConfigMap', namespace: 'prod', name });

const decision = ({ daysAgo = 0, ...fields } = {}) => ({
  id: 'rg-1',
  rule: 'foreign-owner',
  verdict: 'refuse',
  count: 1,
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
  message: 'two claim it',
  fix: 'helm upgrade a CHART',
  ...fields,
});

const render = (data) =>
  renderReport({ decisions: [], findings: [], gaps: [], context: 'test', now: NOW, ...data });

/** The text in each match's first group, without its tags. */
const texts = (page, pattern) =>
  [...page.matchAll(pattern)].map(([, markup]) =>
    markup
      .replace(/<[^>]*>/g, ' ')
      .replace(/\s+/g, ' ')
      .trim(),
  );
const titles = (page, shape) => texts(page, new RegExp(`<${shape} [^>]*>(.*?)</${shape}>`, 'gs'));
const section = (page, id) => new RegExp(`<section id="${id}">.*?</section>`, 's').exec(page)[0];
const rows = (page) => JSON.parse(/id="rows">(.*?)<\/script>/s.exec(page)[1]);

test('an empty report says so in each section', () => {
  expect(texts(render(), /class="empty">(.*?)</g)).toEqual([
    'No decisions were stored.',
    'None.',
    'None.',
    'No object is contested.',
    'The scan found nothing.',
    'No decisions were stored.',
  ]);
});

test('a report names its scope, and does not call an incomplete scan clean', () => {
  const page = render({ namespace: 'prod', since: NOW - DAY, gaps: ['no Secrets'] });
  expect(page).toContain('Context test, namespace prod, since 2026-02-28T12:00:00Z.');
  expect(page).toContain('Incomplete: no Secrets.');
  expect(page).not.toContain('The scan found nothing.');
});

test('the tiles and the rankings count every repeat', () => {
  const decisions = [
    decision({ count: 2 }),
    decision({ count: 1000, verdict: 'restore', user: 'bob', actor: null }),
    decision({ count: 4, verdict: 'would-refuse' }),
    decision({ count: 8, verdict: 'allow', rule: 'override' }),
  ];
  const page = render({ decisions, findings: [finding()] });
  expect(texts(page, /class="tile">(.*?)<\/div>/g)).toEqual([
    '1,014 decisions',
    '2 refused',
    '4 would be refused',
    '1,000 restored',
    '8 overrides used',
    '1 open findings',
  ]);
  const item = /<li>(.*?)<\/li>/gs;
  expect(texts(section(page, 'users'), item)).toEqual(['bob 1,000', 'alice 14']);
  expect(texts(section(page, 'releases'), item)).toEqual(['prod/db 1,000', 'prod/shop 14']);
});

describe('the timeline', () => {
  test('adds up each day by verdict, with refusals at the bottom', () => {
    const decisions = [
      decision({ verdict: 'restore' }),
      decision({ count: 2 }),
      decision({ count: 3 }),
      decision({ daysAgo: 1 }),
    ];
    expect(titles(render({ decisions }), 'rect')).toEqual([
      '2026-02-28: 1 refuse',
      '2026-03-01: 5 refuse',
      '2026-03-01: 1 restore',
    ]);
  });

  test('puts several days in a bar when there are more than 90', () => {
    const page = render({ decisions: [99, 98, 0].map((daysAgo) => decision({ daysAgo })) });
    expect(page).toContain('Each bar is 2 days');
    expect(titles(page, 'rect')).toEqual(['2025-11-22: 2 refuse', '2026-02-28: 1 refuse']);
  });
});

describe('the contests', () => {
  test('come from findings, and from refusals between two parties', () => {
    const decisions = [
      decision({ count: 2 }),
      decision({ count: 3, verdict: 'would-refuse' }),
      decision({ object: object('allowed'), verdict: 'allow' }),
      decision({ object: object('one-party'), actor: null }),
    ];
    expect(titles(render({ decisions, findings: [finding()] }), 'path')).toEqual([
      'prod/shop was refused 5 times on ConfigMap prod/x',
      'prod/db owns or holds ConfigMap prod/x',
      'prod/a owns or holds ConfigMap prod/y',
      'prod/b owns or holds ConfigMap prod/y',
    ]);
  });

  test('are the ten with the most refusals', () => {
    const decisions = Array.from({ length: 11 }, (_, index) =>
      decision({ object: object(`x${index}`), count: index + 1 }),
    );
    const page = render({ decisions });
    expect(page).toContain('The 10 most contested of 11 objects.');
    expect(titles(page, 'path')).toHaveLength(20);
    expect(titles(page, 'path').join()).not.toContain('prod/x0');
  });
});

test('the tables have a row for each finding and each stored decision', () => {
  const decisions = [decision({ actor: null, user: 'a\nb', reason: 'a move' })];
  const page = render({ decisions, findings: [finding()] });
  expect(texts(page, /<tr>(<td.*?)<\/tr>/g)).toEqual([
    'contested two claim it helm upgrade a CHART',
  ]);
  const why = 'foreign-owner: it is held. Reason: a move [rg-1]';
  expect(rows(page)).toEqual([
    ['2026-03-01 12:00:00', 'refuse', 1, 'ConfigMap prod/x', 'prod/db', '', 'a\\u000ab', why],
  ]);
});

test('markup in any field stays text', () => {
  const markup = '"></script><img src=x>';
  const fields = { user: markup, owner: markup, message: markup, object: object(markup) };
  const page = render({
    decisions: [decision(fields)],
    findings: [finding({ message: markup, fix: markup })],
    gaps: [markup],
    context: markup,
  });
  expect(page).not.toContain('<img');
  expect(page).toContain('&#34;&#62;&#60;/script&#62;&#60;img src=x&#62;');
  expect(rows(page)[0]).toContain(markup);
});

test.each(['style', 'script'])("the page's policy allows its own %s by its hash", (tag) => {
  const page = render({ decisions: [decision()] });
  const [, source] = new RegExp(`<${tag}>(.*?)</${tag}>`, 's').exec(page);
  const hash = createHash('sha256').update(source).digest('base64');
  expect(page).toContain(`${tag}-src 'sha256-${hash}'`);
});

test('the page has every element that its script looks up', () => {
  const page = render({ decisions: [decision()] });
  const ids = new Set(texts(page, /\belement\('(\w+)'\)/g));
  expect(ids.size).toBe(7);
  for (const id of ids) expect(page).toContain(` id="${id}"`);
});
