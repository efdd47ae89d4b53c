import {
  cli,
  cliJson,
  failure,
  installedPolicy,
  registration,
  scratchFile,
} from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap, configMaps, hook, manifestOf, record, widget } from '../../support/objects';
import { ARGO_MARKS, holding, owned, unowned, unreadable, X } from '../../support/situations';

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
  ['plan web', '', 'holds no object'],
  ['plan damaged --uninstall', undefined, 'sh.helm.release.v1.damaged.v1 cannot be read'],
  ['plan damaged', WITH_X, 'what it would lose is unknown'],
])('%s fails rather than show an empty plan', async (line, input, message) => {
  const cluster = guarded([holding('web'), unreadable(holding('damaged'))]);
  expect(await cli(line, { cluster, input })).toMatchObject({ ...failure(message), stdout: '' });
});
