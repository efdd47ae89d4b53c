import { activeOverride } from '../../../src/rules/override';
import { DAY, HOUR } from '../../../src/util/time';
import { cli, failure } from '../../support/cli';
import { NOW } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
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
