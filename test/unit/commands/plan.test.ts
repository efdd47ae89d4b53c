import { ApiError } from '../../../src/kube/api';
import {
  cli,
  cliJson,
  failure,
  installedPolicy,
  registration,
  scratchFile,
} from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';
import {
  configMap,
  configMaps,
  crd,
  hook,
  manifestOf,
  marks,
  namespaceObject,
  record,
  widget,
} from '../../support/objects';
import {
  ARGO_MARKS,
  disownedFrom,
  holding,
  owned,
  ownedBy,
  ownerReference,
  setBy,
  timeAhead,
  unguardedUntil,
  unowned,
  unreadable,
  withMetadata,
  X,
} from '../../support/situations';

const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const WITHOUT_X = manifestOf(configMaps('other'));
const WITH_X = manifestOf(X);
const SHARED = [holding('a'), holding('b'), owned('b')];

const guarded = (objects) => new MemoryCluster([registration(), ...objects]);
const describeStep = ({ action, object, rule, conflict }) =>
  [action, object.name, rule, conflict && 'conflict'].filter(Boolean).join(' ');

const threeRevisions = [
  record({ name: 'a', status: 'superseded' }),
  holding('a', { version: 2, status: 'superseded' }),
  holding('a', { version: 3 }),
];

test.each(
  Object.entries({
    'an upgrade that changes no list': { input: WITH_X, steps: [] },
    'an upgrade that drops its own object': { input: WITHOUT_X, steps: ['delete x own-delete'] },
    'an upgrade that drops what is already gone': {
      objects: [holding('a')],
      input: WITHOUT_X,
      steps: [],
    },
    "an upgrade that drops another release's object": {
      objects: SHARED,
      input: WITHOUT_X,
      steps: ['keep x foreign-owner conflict'],
    },
    'the same where the guard only warns': {
      objects: [...SHARED, installedPolicy('mode: warn')],
      input: WITHOUT_X,
      steps: ['delete x foreign-owner conflict'],
    },
    'an upgrade that drops an object whose live annotation says keep': {
      objects: [holding('a'), owned('a', KEEP)],
      input: WITHOUT_X,
      steps: ['leave x'],
    },
    "an upgrade whose hook has the name of another release's object": {
      objects: [record({ name: 'a' }), holding('b'), owned('b')],
      input: manifestOf([hook('x', 'pre-upgrade')]),
      steps: ['keep x foreign-owner conflict'],
    },
    'an upgrade whose hook replaces its earlier object': {
      objects: [record({ name: 'a' }), unowned()],
      input: manifestOf([hook('x', 'pre-upgrade')]),
      steps: ['delete x own-delete'],
    },
    'an upgrade with a hook that only an install runs': {
      objects: [record({ name: 'a' }), holding('b'), owned('b')],
      input: manifestOf([hook('x', 'pre-install')]),
      steps: [],
    },
    "an install that takes another release's object": {
      objects: [holding('b'), owned('b')],
      input: WITH_X,
      steps: ['take x conflict'],
    },
    "an install that takes Argo CD's object": {
      objects: [unowned(ARGO_MARKS)],
      input: WITH_X,
      steps: ['take x conflict'],
    },
    'an install that finds an object with no owner': {
      objects: [unowned()],
      input: WITH_X,
      steps: ['adopt x'],
    },
    'an install that finds an object transferred to it': {
      objects: [holding('b'), owned('a')],
      input: WITH_X,
      steps: ['adopt x'],
    },
    'a rollback to a revision without the object': {
      objects: [...threeRevisions, owned('a')],
      line: 'plan a --rollback 1',
      steps: ['delete x own-delete'],
    },
    'a rollback to the previous revision, which has it': {
      objects: [...threeRevisions, owned('a')],
      line: 'plan a --rollback 0',
      steps: [],
    },
    'an uninstall': { line: 'plan prod/a -n dev --uninstall', steps: ['delete x own-delete'] },
    'an uninstall of an owner, while another release holds the object': {
      objects: SHARED,
      line: 'plan b --uninstall',
      steps: ['keep x held-by-another conflict'],
    },
    'an uninstall whose manifest says keep': {
      objects: [record({ name: 'a', objects: [configMap('x', KEEP)] }), owned('a')],
      line: 'plan a --uninstall',
      steps: ['leave x'],
    },
  }),
)('%s', async (_name, { objects = [holding('a'), owned('a')], line = 'plan a', input, steps }) => {
  const cluster = guarded(objects);
  const { code, json } = await cliJson(line, { cluster, input });
  expect(json.map(describeStep)).toEqual(steps);
  expect(code).toBe(steps.some((step) => step.endsWith('conflict')) ? 1 : 0);
  expect(cluster.writes).toEqual([]);
});

test('it reads the manifest from a file, and prints a table', async () => {
  const file = scratchFile('rendered.yaml', WITHOUT_X);
  expect(await cli(`plan a -f ${file}`, { cluster: guarded(SHARED) })).toEqual({
    code: 1,
    stdout: expect.stringMatching(/^ACTION .*\nkeep +ConfigMap prod\/x /),
    stderr: '1 conflict.\n',
  });
});

test('it warns that nothing is kept where the guard is not installed', async () => {
  const { stderr } = await cli('plan a --uninstall', { cluster: new MemoryCluster(SHARED) });
  expect(stderr).toContain('WARNING: release-guard is not installed');
});

test('it points out a release and a kind that may be misspelt', async () => {
  const input = manifestOf([widget('example.com', 'w')]);
  const { stderr } = await cli('plan a', { cluster: guarded([]), input });
  expect(stderr).toContain('there is no release prod/a yet');
  expect(stderr).toContain('serves no Widget.example.com');
});

test.each([
  ['plan webb --uninstall', undefined, 'prod/web'],
  ['plan Web --uninstall', undefined, "is not a release's NAME"],
  ['plan web --rollback 7', undefined, 'has no revision 7; it has 1'],
  ['plan web --uninstall --fail-on los', undefined, 'any of loss, selector, stray, stumble'],
  ['plan web', '', 'holds no object'],
  ['plan damaged --uninstall', undefined, 'sh.helm.release.v1.damaged.v1 cannot be read'],
  ['plan damaged', WITH_X, 'what it would lose is unknown'],
])('%s fails rather than show an empty plan', async (line, input, message) => {
  const cluster = guarded([holding('web'), unreadable(holding('damaged'))]);
  expect(await cli(line, { cluster, input })).toMatchObject({ ...failure(message), stdout: '' });
});

const OVERRIDE = unguardedUntil(timeAhead(60));

describe('a loss of state', () => {
  const CLAIM = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data', namespace: 'prod' },
  };
  const SHOP = namespaceObject('shop');
  const inShop = (object) => withMetadata(object, { namespace: 'shop' });

  /** Release a has the object, and nothing else. */
  function clusterWith(object, ...more) {
    const cluster = new MemoryCluster([
      record({ name: 'a', objects: [object] }),
      ownedBy('a', object),
      ...more,
    ]);
    cluster.serve('v1', 'PersistentVolumeClaim', { namespaced: true });
    cluster.serve('example.com/v1', 'Widget', { namespaced: true });
    return cluster;
  }

  const policy = (text) => [registration(), installedPolicy(text)];
  const KEEPING = 'protect: [{ action: keep, kinds: [PersistentVolumeClaim] }]';

  test.each([
    ['by default', CLAIM, [registration()], ''],
    ['where the policy allows it', CLAIM, policy('protect: [{ action: allow }]'), ''],
    ['where the policy keeps it', CLAIM, policy(KEEPING), ' (the guard would prevent 1)'],
    ['in audit mode', CLAIM, policy(`mode: audit\n${KEEPING}`), ''],
    ['in an exempt namespace', CLAIM, policy('exempt: { namespaces: [prod] }'), ''],
    ['under an override', withMetadata(CLAIM, OVERRIDE), policy(KEEPING), ''],
    ['with no guard', CLAIM, [installedPolicy(KEEPING)], ''],
  ])('%s is counted, and fails only when asked to', async (_name, object, more, remark) => {
    const cluster = clusterWith(object, ...more);
    const { code, stderr } = await cli('plan a --uninstall', { cluster });
    expect([code, stderr.split('\n').at(-2)]).toEqual([
      0,
      `0 conflicts, 1 loss of state${remark}.`,
    ]);
    expect(await cli('plan a --uninstall --fail-on loss', { cluster })).toMatchObject({ code: 1 });
  });

  test.each([
    ['a claim that Helm leaves', withMetadata(CLAIM, KEEP), []],
    ['a CRD with no instance', crd('example.com'), []],
    ['a Namespace with no state in it', SHOP, [inShop(configMap('settings'))]],
  ])('%s is none', async (_name, object, more) => {
    const cluster = clusterWith(object, ...more);
    expect(await cli('plan a --uninstall --fail-on loss', { cluster })).toMatchObject({
      code: 0,
      stderr: '0 conflicts.\n',
    });
  });

  test("a Namespace's table leaves out noise, shortens long lists and names its gaps", async () => {
    const controlled = { ownerReferences: [ownerReference('d', { controller: true })] };
    const many = Array.from({ length: 12 }, (_, index) => configMap(`many-${index}`));
    const event = { apiVersion: 'v1', kind: 'Event', metadata: { name: 'noise' } };
    const metadata = { name: 'release-guard-decisions' };
    const report = { apiVersion: 'openreports.io/v1alpha1', kind: 'Report', metadata };
    const noise = [configMap('kube-root-ca.crt'), configMap('noise', controlled), event, report];
    const inside = [withMetadata(CLAIM, controlled), ...many, ...noise].map(inShop);
    const cluster = clusterWith(SHOP, ...inside);
    cluster.serve(report.apiVersion, report.kind, { namespaced: true });
    cluster.fail({ plural: 'deployments' }, 403, Infinity);
    const { stdout } = await cli('plan a --uninstall', { cluster });
    expect(stdout).toMatch(
      /with +PersistentVolumeClaim shop\/data +it would go with Namespace shop/,
    );
    expect(stdout).toContain('ConfigMap: 2 more');
    expect(stdout).toContain('Deployment.apps could not be listed: you may not list it');
    const { json } = await cliJson('plan a --uninstall', { cluster });
    expect(json[0].contents.objects).toHaveLength(many.length + 1);
  });

  test('a CRD whose instances may not be listed counts as one', async () => {
    const cluster = clusterWith(crd('example.com'));
    cluster.fail({ plural: 'widgets' }, 403, Infinity);
    expect(await cli('plan a --uninstall --fail-on loss', { cluster })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('it may hold state that could not be listed'),
    });
  });
});

describe('--accept-transfers', () => {
  const LINE = 'plan a --uninstall --accept-transfers';
  const MOVED = unowned(setBy('release-guard', marks('b', 'prod')));

  test.each([
    ['a transfer', [MOVED]],
    ['a transfer that the new release has taken up', [MOVED, holding('b')]],
    ['a disowning', [unowned(disownedFrom('a'))]],
  ])('accepts %s', async (_name, objects) => {
    const cluster = guarded([holding('a'), ...objects]);
    expect(await cliJson(LINE, { cluster })).toMatchObject({
      code: 0,
      json: [{ action: 'keep', accepted: true }],
    });
    expect(await cli('plan a --uninstall', { cluster })).toMatchObject({ code: 1 });
  });

  test.each([
    ['release prod/b owns it', [unowned(setBy('helm', marks('b', 'prod'))), holding('b')]],
    ['also contested by release prod/c', [MOVED, holding('c')]],
    ['also contested by Argo CD', [withMetadata(MOVED, ARGO_MARKS)]],
    ['another party wants it', [unowned(disownedFrom('a')), holding('c')]],
    ['would not keep it', [withMetadata(MOVED, OVERRIDE)]],
    ['does not enforce', [MOVED, installedPolicy('mode: warn')]],
    ['does not enforce', [MOVED, installedPolicy('exempt: { namespaces: [prod] }')]],
    ['refusal: fail', [MOVED, installedPolicy('refusal: fail')]],
  ])('leaves a conflict with "%s"', async (why, objects) => {
    const cluster = guarded([holding('a'), ...objects]);
    expect(await cliJson(LINE, { cluster })).toMatchObject({
      code: 1,
      json: [{ accepted: false, message: expect.stringContaining(why) }],
    });
  });

  test('does not take a takeover for the transfer that came before it', async () => {
    const annotations = { 'meta.helm.sh/release-namespace': 'prod' };
    const { managedFields } = setBy('release-guard', { annotations });
    const cluster = guarded([holding('a'), holding('b'), owned('b', { managedFields })]);
    expect(await cliJson(LINE, { cluster })).toMatchObject({
      code: 1,
      json: [{ accepted: false }],
    });
  });

  test('goes by the installed policy, whatever --policy says', async () => {
    const cluster = guarded([holding('a'), MOVED, installedPolicy('mode: audit')]);
    const file = scratchFile('enforce.yaml', 'mode: enforce');
    expect(await cli(`${LINE} --policy ${file}`, { cluster })).toMatchObject({ code: 1 });
  });

  test('does not accept an object that would go with its Namespace', async () => {
    const home = withMetadata(namespaceObject('prod'), OVERRIDE);
    const cluster = guarded([
      record({ name: 'a', objects: [...X, home] }),
      MOVED,
      ownedBy('a', home),
    ]);
    expect(await cli(LINE, { cluster })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('not accepted: it would go with Namespace prod'),
    });
  });
});

describe('a selector', () => {
  const TIER = { key: 'tier', operator: 'In', values: ['web'] };
  const deployment = (selector) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', namespace: 'prod' },
    spec: { selector },
  });
  const LIVE = deployment({ matchLabels: { app: 'web', since: '2024-01-01' } });
  const CHANGED = deployment({ matchLabels: { app: 'shop', since: '2024-01-01' } });
  const written = (selector) =>
    `apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: web, labels: &labels { app: web } }\nspec: { selector: ${selector} }`;

  test.each([
    [
      'in another order',
      written('{ matchExpressions: [], matchLabels: { since: 2024-01-01, app: web } }'),
      'adopt',
    ],
    ['from a merge', written('{ matchLabels: { <<: *labels, since: 2024-01-01 } }'), 'adopt'],
    ['with another value', manifestOf([CHANGED]), 'fail'],
    [
      'with another value, in a list',
      manifestOf([{ apiVersion: 'v1', kind: 'List', items: [CHANGED] }]),
      'fail',
    ],
    [
      'with an expression',
      manifestOf([deployment({ ...LIVE.spec.selector, matchExpressions: [TIER] })]),
      'fail',
    ],
  ])('%s', async (_name, input, action) => {
    const cluster = guarded([ownedBy('a', LIVE)]);
    expect(await cliJson('plan a', { cluster, input })).toMatchObject({
      code: 0,
      json: [{ action }],
    });
    const { code } = await cli('plan a --fail-on selector', { cluster, input });
    expect(code).toBe(action === 'fail' ? 1 : 0);
  });

  test("of another release's workload leaves the takeover a conflict", async () => {
    const options = { cluster: guarded([ownedBy('b', LIVE)]), input: manifestOf([CHANGED]) };
    expect(await cliJson('plan a', options)).toMatchObject({
      code: 1,
      json: [{ action: 'take', concerns: ['selector'] }],
    });
  });
});

describe('what is marked for the release and missing from its chart', () => {
  const INSTALLED = record({ name: 'a', objects: configMaps('other') });
  const KEEP_ALL = installedPolicy('protect: [{ action: keep }]');

  test.each([
    ['is none if an earlier upgrade kept it', [INSTALLED, owned('a', KEEP)], []],
    ['is none if the policy kept it', [INSTALLED, owned('a'), KEEP_ALL], []],
    ['is a stray for an install, though kept', [owned('a', KEEP)], ['stray x']],
    [
      'is a stray after a transfer, though kept',
      [INSTALLED, unowned(setBy('release-guard', marks('a', 'prod'))), KEEP_ALL],
      ['stray x'],
    ],
    ['is a stray', [owned('a')], ['stray x']],
    ['is a stray in any namespace', [owned('a', { namespace: 'dev' })], ['stray x']],
    ["is none if it is another release's", [owned('b')], []],
    ['is none if it is a hook', [owned('a'), record({ name: 'a', hooks: { test: X } })], []],
    [
      'is none if a controller made it',
      [owned('a', { ownerReferences: [ownerReference('d', { controller: true })] })],
      [],
    ],
  ])('%s', async (_name, objects, steps) => {
    const { code, json } = await cliJson('plan a', { cluster: guarded(objects), input: WITHOUT_X });
    expect([code, json.map(describeStep)]).toEqual([0, steps]);
  });

  test("is looked for in the release's namespace by a user who may list no more", async () => {
    const cluster = guarded([owned('a')]);
    const call = cluster.call.bind(cluster);
    cluster.call = (method, path, options) =>
      options?.query?.labelSelector === 'app.kubernetes.io/managed-by=Helm' &&
      !path.includes('/namespaces/')
        ? Promise.reject(new ApiError(403, 'forbidden'))
        : call(method, path, options);
    const { code, stderr } = await cli('plan a --fail-on stray', { cluster, input: WITHOUT_X });
    expect(code).toBe(1);
    expect(stderr).toContain('could not be listed, so a stray object may be missed');
  });
});

test.each([
  ['an object that it deletes', [registration(), holding('a'), owned('a')], 0],
  ['an object that no guard is there to keep', SHARED, 0],
  ['an object that the guard keeps', [registration(), ...SHARED], 0],
  [
    'an object that Helm leaves',
    [
      holding('a'),
      withMetadata(owned('a'), { annotations: { 'helm.sh/resource-policy': 'keep' } }),
    ],
    1,
  ],
])('the warnings of an upgrade that drops %s', async (_name, objects, count) => {
  const { json } = await cliJson('plan a', {
    cluster: new MemoryCluster(objects),
    input: WITHOUT_X,
  });
  expect(json[0].warnings).toHaveLength(count);
});

test('a rollback from a failed upgrade is warned of what the release still holds', async () => {
  const cluster = guarded([
    holding('a'),
    record({ name: 'a', version: 2, status: 'failed' }),
    owned('a'),
  ]);
  expect(await cliJson('plan a --rollback 0 --fail-on stumble', { cluster })).toMatchObject({
    code: 1,
    json: [{ action: 'adopt', warnings: [expect.stringContaining('helm rollback a 1 -n prod')] }],
  });
});
