import { activeOverride } from '../../../src/rules/override';
import { DAY, HOUR } from '../../../src/util/time';
import { cli, failure } from '../../support/cli';
import { NOW } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap } from '../../support/objects';
import { owned } from '../../support/situations';

test.each([
  ['override cm/x --reason repair', HOUR],
  ['override cm/x --reason repair --for 24h', DAY],
])('%s sets an override that the rules accept', async (line, lifetime) => {
  const cluster = new MemoryCluster([owned('a')]);
  const { code, stdout } = await cli(line, { cluster });
  const { metadata } = cluster.find('configmaps', 'x');
  expect(code).toBe(0);
  expect(activeOverride(metadata, NOW)).toEqual({ until: NOW + lifetime, reason: 'repair' });
  expect(stdout).toContain('kubectl annotate configmap/x -n prod');
});

test("it passes on the API server's warnings", async () => {
  const cluster = new MemoryCluster([owned('a')]);
  cluster.before({ method: 'PATCH' }, ({ onWarning }) => onWarning('take care'));
  const result = await cli('override cm/x --reason repair', { cluster });
  expect(result).toMatchObject({ code: 0, stderr: 'take care\n' });
});

test('it makes no object that is missing', async () => {
  const cluster = new MemoryCluster();
  const result = await cli('override cm/x --reason repair', { cluster });
  expect(result).toMatchObject({ ...failure('not found'), stdout: '' });
  expect(cluster.all('configmaps')).toEqual([]);
});

describe('several objects', () => {
  const labelled = (name, tier, namespace = 'prod') =>
    configMap(name, { namespace, labels: { tier } });
  const populated = () =>
    new MemoryCluster([
      labelled('x', 'web'),
      labelled('y', 'web'),
      labelled('z', 'db'),
      labelled('elsewhere', 'web', 'dev'),
    ]);

  test.each([
    ['cm/x cm/z', ['x', 'z']],
    ['cm x z', ['x', 'z']],
    ['cm/x configmap/x', ['x']],
    ['cm -l tier=web', ['x', 'y']],
    ['cm --all', ['x', 'y', 'z']],
    ['cm --all -n dev', ['elsewhere']],
  ])('%s chooses %j', async (words, names) => {
    const cluster = populated();
    const { code, stdout } = await cli(`override ${words} --reason teardown`, { cluster });
    const lifted = cluster.all('configmaps').filter((one) => activeOverride(one.metadata, NOW));
    expect(code).toBe(0);
    expect(lifted.map(({ metadata }) => metadata.name)).toEqual(names);
    expect(cluster.writes).toHaveLength(names.length);
    const targets = names.map((name) => `configmap/${name}`).join(' ');
    expect(stdout).toContain(`kubectl annotate ${targets} -n `);
  });

  test.each([
    ['cm', 'must be KIND/NAME, or come with names'],
    ['cm x missing', 'missing'],
    ['cm/x y', 'KIND/NAME'],
    ['cm x --all', 'pass one KIND and no names'],
    ['cm/x -l tier=web', 'pass one KIND and no names'],
    ['cm --all -l tier=web', 'cannot be used with'],
    ['cm -l tier=none', 'no ConfigMap in namespace prod matches'],
    ['cm --selector=', 'must not be empty'],
    ['gadgets --all', 'gadgets'],
  ])('%s is an error, and changes nothing', async (words, message) => {
    const cluster = populated();
    const result = await cli(`override ${words} --reason teardown`, { cluster });
    expect(result).toMatchObject(failure(message));
    expect(cluster.writes).toEqual([]);
  });
});
