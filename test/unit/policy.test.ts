import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chartPolicySchema } from '../../sandbox/policy-schema';
import { matcher } from '../../src/util/patterns';
import { loadPolicy, parsePolicy } from '../../src/policy/parse';

const directory = mkdtempSync(join(tmpdir(), 'policy-'));
afterAll(() => rmSync(directory, { recursive: true }));

const CLEAN =
  'mode: warn\nnamespaceModes:\n  prod: enforce\n' +
  'staleAfter: 1h30m\nrestoreKeys: ["team.example.com/*"]\n';

test.each([
  ['clean', CLEAN],
  ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['with a BOM', `\ufeff${CLEAN}`],
  ['as UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['as big-endian UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['between separators', `---\n${CLEAN}---\n`],
  [
    'as JSON',
    JSON.stringify(
      {
        mode: 'warn',
        namespaceModes: { prod: 'enforce' },
        staleAfter: '90m',
        restoreKeys: ['team.example.com/*'],
      },
      null,
      '\t',
    ),
  ],
  [
    'in other letter case',
    'mode: WARN\nnamespaceModes: {Prod: Enforce}\n' +
      'staleAfter: 1H30M\nrestoreKeys: [Team.Example.com/*]',
  ],
])('a policy saved %s means the same', async (_name, content) => {
  const path = join(directory, 'policy');
  writeFileSync(path, content);
  const { policy } = await loadPolicy(path);
  expect(policy).toMatchObject({
    mode: 'warn',
    namespaceModes: new Map([['prod', 'enforce']]),
    staleAfter: 5_400_000,
    directDeletes: 'warn',
  });
  expect(['team.example.com/x', 'other/x'].map(policy.restoreKeys)).toEqual([true, false]);
});

test.each([
  ['directDelete: deny', 'directDelete: unknown key. Did you mean "directDeletes"?'],
  ['exempt: {user: [a]}', 'exempt.user: unknown key. Did you mean "users"?'],
  [
    'mode: enforced',
    'mode: must be one of enforce, warn, audit, not "enforced". Did you mean "enforce"?',
  ],
  ['mode: true', 'mode: must be one of enforce, warn, audit, not true.'],
  ['staleAfter: 30', 'staleAfter: must be a duration such as 30m or 2h, not 30'],
  ['restoreKeys: a', 'restoreKeys: must be a list'],
  ['restoreKeys: [{}]', 'restoreKeys[0]: must be a name, not a mapping'],
  ['restoreKeys:\n- *', 'quote a pattern that starts with *'],
  [
    'namespaceModes: {"team-*": audit}',
    'namespaceModes: "team-*" is not the exact name of a namespace',
  ],
  ['exempt: {users: ["system:*"]}', 'exempt.users: takes exact names'],
  ['recordOwners: ["a,b"]', 'recordOwners: "a,b" is not a label value'],
  ['mode: warn\nmode: audit', 'line 2 ("mode: audit"): duplicated mapping key'],
  ['mode: warn\n---\nmode: audit', 'several YAML documents'],
  ['directDelete:', 'directDelete: unknown key'],
  ['constructor: a', 'constructor: unknown key'],
  ['__proto__: {mode: audit}', '__proto__: unknown key'],
  ['exempt: []', 'exempt: must be a mapping of keys to values, not a list'],
  ['exempt: {groups: [a, " "]}', 'exempt.groups[1]: must be a name'],
  ['namespaceModes: [prod]', 'namespaceModes: must map namespaces to modes, not be a list'],
  ['namespaceModes: {prod: Off}', 'namespaceModes.prod: must be one of enforce, warn, audit'],
  ['staleAfter: 0m', 'staleAfter: must be a duration such as 30m or 2h, not "0m"'],
  ['recordOwners: []', 'recordOwners: must not be empty'],
  ['- mode', 'the policy: must be a mapping'],
])('%j is refused with its cause', (text, message) => {
  expect(() => parsePolicy(text, 'p.yaml')).toThrow(message);
});

test('a key with no value gets its default', () => {
  expect(parsePolicy('mode:\nstaleAfter:\nexempt:\n  users:\n', 'p.yaml')).toMatchObject({
    mode: 'enforce',
    staleAfter: 1_800_000,
    exempt: { users: [], groups: [], namespaces: [] },
  });
});

test('names are trimmed, may be numbers, and keep their case only where Kubernetes does', () => {
  const text = 'exempt: {users: [" Admin ", 1001], namespaces: [" Lab ", 2024]}';
  expect(parsePolicy(text, 'p.yaml').exempt).toEqual({
    users: ['Admin', '1001'],
    groups: [],
    namespaces: ['lab', '2024'],
  });
});

test.each(['constructor', 'prototype'])('a namespace named %s can have a mode', (name) => {
  const { namespaceModes } = parsePolicy(`namespaceModes: {${name}: audit}`, 'p.yaml');
  expect(namespaceModes).toEqual(new Map([[name, 'audit']]));
});

test.each([
  ['[MyOperator]', ['MyOperator', 'myoperator']],
  ['[Helm]', ['Helm', 'helm']],
  ['[helm, Helm, " helm "]', ['helm', 'Helm']],
])('recordOwners: %s looks for the owners %j', (written, owners) => {
  expect(parsePolicy(`recordOwners: ${written}`, 'p.yaml').recordOwners).toEqual(owners);
});

test("the chart's schema holds the policy's schema (else: npm run manifests)", () => {
  const committed = JSON.parse(readFileSync('deploy/chart/values.schema.json', 'utf8'));
  expect(committed.properties.policy).toEqual(chartPolicySchema());
});

test('a missing file is named', async () => {
  await expect(loadPolicy(join(directory, 'none.yaml'))).rejects.toThrow(
    /cannot read .*none\.yaml: no such file/,
  );
});

test.each([
  ['a*', 'ab', true],
  ['a*', 'ba', false],
  ['*.io/*', 'x.io/y', true],
  ['a.c', 'abc', false],
  ['ab*bc', 'abc', false],
  ['a*b*c', 'acb', false],
  ['a', 'ab', false],
])('the pattern %s on %s gives %s', (pattern, text, expected) =>
  expect(matcher([pattern])(text)).toBe(expected),
);
