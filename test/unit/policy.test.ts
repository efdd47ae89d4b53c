import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chartPolicySchema } from '../../sandbox/policy-schema';
import { loadPolicy, parsePolicy } from '../../src/commands/shared/policy-file';
import { matcher } from '../../src/util/text';
import { testDeletes } from '../support/rule-cases';
import { holding, owned } from '../support/situations';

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
    transfers: 'allow',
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
  ['directDeletes: denny', 'directDeletes: must be one of warn, allow, deny, not "denny". Did you'],
  ['mode:\u00a0warn\nprotect: keep', 'line 1 has a non-breaking space'],
  [
    'protect: [{kinds: [Namespace, PVC], action: keep}]',
    'protect[0].kinds: "PVC" is not a kind. Did you mean "PersistentVolumeClaim"?',
  ],
  ['directDeletes: [{kinds: [namespaces], action: deny}]', 'Did you mean "Namespace"?'],
  ['protect: [{kinds: ["Namespace, Secret"], action: keep}]', 'is not one kind'],
  ['protect: deny', 'protect: must be one of keep, stop, warn, allow, not "deny"'],
  ['protect: [{kinds: [Namespace]}]', 'protect[0].action: is required'],
  ['directDeletes: true', 'directDeletes: must be one word or a list of entries, not true'],
  ['directDeletes: {action: deny}', 'must be one word or a list of entries, not a mapping'],
  ['directDeletes: [deny]', 'directDeletes[0]: must be a mapping of keys to values, not "deny"'],
  ['directDeletes: [{kinds: [a]}]', 'directDeletes[0].action: is required'],
  [
    'directDeletes: [{action: }]',
    'directDeletes[0].action: must be one of warn, allow, deny, not empty',
  ],
  [
    'directDeletes: [{action: deny}, {kind: [a], action: deny}]',
    'directDeletes[1].kind: unknown key. Did you mean "kinds"?',
  ],
  ['directDeletes: [{users: bob, action: deny}]', 'directDeletes[0].users: must be a list'],
  ['directDeletes: [{kinds: [], action: deny}]', 'directDeletes[0].kinds: must not be empty'],
  [
    'finalizerRemoval: [{namespaces: [a, {}], action: deny}]',
    'finalizerRemoval[0].namespaces[1]: must be a name, not a mapping',
  ],
  [
    'finalizerRemoval: [{action: warn}]',
    'finalizerRemoval[0].action: must be one of deny, restore, allow, not "warn"',
  ],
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

function subject(qualifiedKind, place, user = 'alice') {
  const [kind, ...group] = qualifiedKind.split('.');
  const [name, namespace = ''] = place.split('/').reverse();
  return { ref: { group: group.join('.'), kind, namespace, name }, user };
}

describe('a scoped list', () => {
  const { directDeletes } = parsePolicy(
    `directDeletes:
      - { users: ['system:serviceaccount:ops:*'], action: allow }
      - { kinds: [Namespace, persistentvolumeclaim], namespaces: ['prod-*'], action: Deny }
      - { kinds: [Cluster.db.example.com, StatefulSet, '*.vault.io'], action: deny }
      - { kinds: [ClusterRole], namespaces: ['prod-*'], action: deny }
      - { namespaces: ['*'], users: [bob], action: allow }`,
    'p.yaml',
  );

  test.each([
    ['PersistentVolumeClaim', 'prod-eu/data', 'alice', 'deny'],
    ['PersistentVolumeClaim', 'prod-eu/data', 'system:serviceaccount:ops:janitor', 'allow'],
    ['PersistentVolumeClaim', 'prod-eu/data', 'bob', 'deny'],
    ['PersistentVolumeClaim', 'dev/data', 'alice', 'warn'],
    ['ConfigMap', 'prod-eu/data', 'alice', 'warn'],
    ['Namespace', 'prod-eu', 'alice', 'deny'],
    ['Namespace', 'dev', 'alice', 'warn'],
    ['Cluster.db.example.com', 'dev/x', 'alice', 'deny'],
    ['Cluster.other.example.com', 'dev/x', 'alice', 'warn'],
    ['StatefulSet.apps', 'dev/x', 'alice', 'deny'],
    ['Key.vault.io', 'dev/x', 'alice', 'deny'],
    ['ClusterRole.rbac.authorization.k8s.io', 'prod-eu', 'alice', 'warn'],
    ['ClusterRole.rbac.authorization.k8s.io', 'prod-eu', 'bob', 'allow'],
  ])('%s %s, deleted by %s, gets %s', (kind, place, user, action) => {
    expect(directDeletes(subject(kind, place, user))).toBe(action);
  });

  describe('decides a direct delete', () => {
    const denying = (kind) => ({ directDeletes: [{ kinds: [kind], action: 'deny' }] });
    testDeletes(
      {
        'of a listed kind': { policy: denying('ConfigMap'), expected: 'refuse direct-delete 403' },
        'of another kind': { policy: denying('Secret'), expected: 'warn direct-delete' },
      },
      { object: owned('a'), records: [holding('a')] },
    );
  });
});

test.each([
  ['', 'deny'],
  ['" Restore "', 'restore'],
  ['[]', 'deny'],
  ['[{action: allow}]', 'allow'],
  ['[{kinds: null, action: allow}]', 'allow'],
  ['[{users: [bob], action: allow}]', 'deny'],
])('finalizerRemoval: %s gives alice %s', (written, action) => {
  const { finalizerRemoval } = parsePolicy(`finalizerRemoval: ${written}`, 'p.yaml');
  expect(finalizerRemoval(subject('ConfigMap', 'prod/x'))).toBe(action);
});

test.each([
  ['argocd:argocd-application-controller', true],
  ['kube-system:argocd-manager', true],
  ['openshift-gitops:openshift-gitops-argocd-application-controller', true],
  ['flux-system:kustomize-controller', true],
  ['flux-system:helm-controller', false],
])('by default, that the account %s is a GitOps user is %s', (account, expected) => {
  expect(parsePolicy('', 'p.yaml').gitOpsUsers(`system:serviceaccount:${account}`)).toBe(expected);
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
