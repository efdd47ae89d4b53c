/** Keeps the manual in step with the product. */
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { REFUSING_RULES, RULES } from '../../src/model/decision';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { TOOL_DEFAULTS } from '../../src/sources/tools';
import { RULES_PAGE, withCurrentTable } from '../../sandbox/rule-table';
import { brokenLinksIn, codeSpansOf } from '../support/markdown';

const read = (path) => readFileSync(path, 'utf8');
const filesIn = (folder, extension) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));
const missingFrom = (found, wanted) => wanted.filter((one) => !found.includes(one));

function section(page, title) {
  const text = page.split(/^## /m).find((part) => part.startsWith(`${title}\n`));
  if (!text) throw new Error(`there is no section "${title}"`);
  return text;
}

describe('links', () => {
  test.each([
    'README.md',
    'SECURITY.md',
    'CHANGELOG.md',
    'certs/README.md',
    ...filesIn('docs', '.md'),
  ])('each relative link and anchor in %s resolves', (page) =>
    expect(brokenLinksIn(page)).toEqual([]),
  );

  test('the check finds a missing file or anchor, and takes no code for a link or a heading', () => {
    const folder = mkdtempSync(join(tmpdir(), 'links-'));
    const good = ['b.md', 'b.md#why-404', 'b.md#why-404-1', '#top', 'https://example.com/c.md'];
    const bad = ['c.md', 'b.md#top', 'b.md#comment', '#why-404'];
    const links = [...good, ...bad].map((link) => `[two\nlines](${link})`);
    writeFileSync(join(folder, 'a.md'), ['# Top', '`[code](d.md)`', ...links].join('\n'));
    writeFileSync(join(folder, 'b.md'), '# Why `404`?\n```sh\n# comment\n```\n## Why 404\n');
    const broken = brokenLinksIn(join(folder, 'a.md'));
    rmSync(folder, { recursive: true });
    expect(broken).toEqual(bad);
  });
});

describe('the manual', () => {
  const itemsOf = (text) => text.split(/^- /m).slice(1);

  test('has at most 16,000 words, apart from the reference', () => {
    const pages = ['README.md', ...filesIn('docs', '.md')].filter((page) => page !== RULES_PAGE);
    expect(pages.map(read).join(' ').match(/\S+/g).length).toBeLessThanOrEqual(16_000);
  });

  test('has an entry for each alert, and for no other', () => {
    const { groups } = yaml.load(read('deploy/chart/files/alerts.yaml'));
    const alerts = groups.flatMap(({ rules }) => rules.flatMap((rule) => rule.alert ?? []));
    const entries = itemsOf(section(read('docs/operations.md'), 'Alerts'));
    const named = entries.map((entry) => `ReleaseGuard${codeSpansOf(entry)[0]}`);
    expect(named.sort()).toEqual([...new Set(alerts)].sort());
  });

  const messages = section(read('docs/refusals.md'), 'By the message');

  test('explains each rule that can refuse', () => {
    expect(missingFrom(codeSpansOf(messages), REFUSING_RULES)).toEqual([]);
  });

  test('gives the default accounts of the GitOps controllers', () => {
    const [, example] = /^```yaml\n([^]*?)^```/m.exec(read('docs/deployers.md'));
    expect(yaml.load(example)).toEqual({ gitOpsUsers: TOOL_DEFAULTS.gitOpsUsers });
  });

  test.each(['By the message', 'Warnings'])('quotes in "%s" only what the source has', (title) => {
    const source = filesIn('src', '.ts').map(read).join('\n');
    const quotes = itemsOf(section(read('docs/refusals.md'), title)).map(
      (entry) => codeSpansOf(entry)[0],
    );
    // The source puts a message together from parts, around names.
    const parts = quotes.flatMap((quote) => quote.split('…')).map((part) => part.trim());
    expect(parts.length).toBeGreaterThan(0);
    expect(missingFrom(source, parts)).toEqual([]);
  });
});

describe('the reference', () => {
  test('has the table that the rules give (else: npm run manifests)', () => {
    const withoutPadding = (text) => text.replace(/ +/g, ' ').replace(/-+/g, '-');
    const page = read(RULES_PAGE);
    expect(withoutPadding(page)).toBe(withoutPadding(withCurrentTable(page)));
  });

  test('names each rule', () => {
    expect(missingFrom(codeSpansOf(read('docs/rules.md')), RULES)).toEqual([]);
  });

  test('has a row for each key of the policy, and for no other', () => {
    const rows = [...section(read('docs/policy.md'), 'Every key').matchAll(/^- `(\w+)/gm)];
    expect(rows.map(([, key]) => key).sort()).toEqual(Object.keys(policyFrom({})).sort());
  });

  test('its example policies are valid', () => {
    const examples = [...read('docs/policy.md').matchAll(/^```yaml\n([^]*?)^```/gm)];
    expect(examples.length).toBeGreaterThan(0);
    for (const [, text] of examples) expect(() => policyFrom(yaml.load(text))).not.toThrow();
  });
});

test("the core's code names no GitOps tool, so that adding one need not touch it", () => {
  const files = ['model', 'policy', 'ledger', 'rules'].flatMap((name) =>
    filesIn(`src/${name}`, '.ts'),
  );
  // The policy's key argoDestinations is a stored format.
  const codeOf = (file) => read(file).replace(/\/\*[^]*?\*\/|\/\/.*|argoDestinations/g, '');
  expect(files.filter((file) => /argo|flux|kustomiz/i.test(codeOf(file)))).toEqual([]);
});
