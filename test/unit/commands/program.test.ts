import { version } from '../../../package.json';
import { ApiError } from '../../../src/kube/api';
import { cli, connect, failure } from '../../support/cli';
import { MemoryCluster } from '../../support/memory-cluster';

test.each([
  [['scna'], 'Did you mean scan?'],
  [['scan', '-n', 'Not_A_Name'], 'must be the name of a namespace'],
  [['scan', '-o', 'csv'], 'Allowed choices are table, json'],
  [['audit', '--since', 'yesterday'], 'must be a duration'],
  [['audit', '--since', '2026-03-01T10:00'], 'a time with its zone'],
  [['override', 'cm/x', '--reason', 'x', '--for', '25h'], 'at most 24h'],
  [['override', 'cm/x', '--reason', 'x', '--for', '0s'], 'more than 0s'],
  [['override', 'cm/x', '--reason', ' '], 'must say why'],
  [['plan', 'a'], 'pipe in the output of helm template'],
  [['plan', 'a', '--rollback', 'last'], 'must be a revision number'],
  [['plan', 'a', '--rollback', '1', '--uninstall'], 'cannot be used with'],
  [['transfer', 'cm/x', '--from', 'a'], 'pass --to RELEASE, or --disown'],
  [['transfer', '--from', 'a', '--to', 'b'], 'name the objects'],
  [['transfer', 'cm/x', '--all', '--from', 'a', '--to', 'b'], 'but not both'],
  [['serve', '--port', '65536'], 'from 0 to 65535'],
  [['serve', '--max-records', '0'], 'at least 1'],
  [['dev'], '--kubeconfig'],
])('%j fails before it connects', async (args, message) => {
  expect(await cli(args)).toMatchObject({ ...failure(message), stdout: '' });
  expect(connect).not.toHaveBeenCalled();
});

test("--version prints the package's version", async () => {
  expect(await cli('--version')).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
});

test('as a kubectl plugin, it calls itself so', async () => {
  const { stdout } = await cli('--help', { program: '/usr/bin/kubectl-release_guard' });
  expect(stdout).toContain('Usage: kubectl release-guard');
});

test('--kubeconfig and --context choose the cluster', async () => {
  await cli('scan --kubeconfig other --context staging', { cluster: new MemoryCluster() });
  expect(connect.mock.calls).toMatchObject([[{ kubeconfig: 'other', context: 'staging' }]]);
});

test.each([
  [401, 'Unauthorized', 'did not accept your credentials'],
  [403, 'User "bob" cannot list secrets', 'a permission is missing: User "bob" cannot list'],
  [500, 'etcd is down', 'release-guard: etcd is down\n'],
])('a %i from the API server is explained', async (status, message, explanation) => {
  const cluster = new MemoryCluster();
  const refuse = () => Promise.reject(new ApiError(status, message));
  cluster.before({ plural: 'secrets' }, refuse, Infinity);
  expect(await cli('scan -A', { cluster })).toMatchObject(failure(explanation));
});
