import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { findLogin } from '../../src/kube/login';
import { UserError } from '../../src/util/errors';

const directory = mkdtempSync(join(tmpdir(), 'kubeconfig-test-'));
const { env } = process;

beforeEach(() => {
  // Neither the developer's own kubeconfig nor their proxy may be found.
  process.env = { KUBECONFIG: join(directory, 'absent'), PATH: directory };
});
afterEach(() => {
  process.env = env;
  jest.restoreAllMocks();
});
afterAll(() => rmSync(directory, { recursive: true }));

function file(name, content) {
  const path = join(directory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const OWN = { server: 'https://127.0.0.1:1', 'certificate-authority-data': btoa('authority') };
const configText = ({ cluster, user = { token: 't' }, context } = {}) =>
  JSON.stringify({
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'c', user: 'u', ...context } }],
    clusters: [{ name: 'c', cluster: { ...OWN, ...cluster } }],
    users: [{ name: 'u', user }],
  });
const find = (options, warn = () => {}) => findLogin(options, warn);
const loginOf = (settings, warn) =>
  find({ kubeconfig: file('config', configText(settings)) }, warn);

describe('the library logs in', () => {
  test('with a token, to a server that may have a path', async () => {
    const route = await loginOf({ cluster: { server: 'https://a.example/k8s/c-1/' } }).route();
    expect(route).toMatchObject({
      base: 'https://a.example/k8s/c-1',
      headers: { Authorization: 'Bearer t' },
      ca: Buffer.from('authority'),
    });
  });

  test('with a client certificate, whose paths start at the kubeconfig', async () => {
    file('pki/me.crt', 'certificate');
    file('pki/me.key', 'key');
    const user = { 'client-certificate': 'pki/me.crt', 'client-key': 'pki/me.key' };
    const route = await loginOf({ user }).route();
    expect([`${route.cert}`, `${route.key}`]).toEqual(['certificate', 'key']);
  });

  test('from a file in UTF-16, as PowerShell writes it', async () => {
    const kubeconfig = file('wide', Buffer.from(`\ufeff${configText()}`, 'utf16le'));
    expect((await find({ kubeconfig }).route()).headers).toEqual({ Authorization: 'Bearer t' });
  });

  test('never with a certificate file that is empty', async () => {
    const user = { 'client-certificate': file('blank', ''), 'client-key': file('blank', '') };
    await expect(loginOf({ user }).route()).rejects.toThrow('the credentials are empty');
  });
});

// What kubectl makes of each is tested beside a real API server. Here it is not on PATH.
describe('kubectl is needed', () => {
  const NEEDED = 'the context "here" needs kubectl, which is not on PATH';

  test.each([
    [{ user: { tokenFile: 'token' } }],
    [{ user: { token: 't', tokenFile: 'token' } }],
    [{ user: { token: 't', as: 'bob' } }],
    [{ user: { token: 't', 'as-groups': ['dev'] } }],
    [{ user: { token: 't', 'a-setting-of-the-future': 1 } }],
    [{ user: { token: 't\n' } }],
    [{ user: { username: 'a', password: 'b' } }],
    [{ user: { exec: { command: 'login' } } }],
    [{ user: { 'auth-provider': { name: 'oidc' } } }],
    [{ cluster: { 'proxy-url': 'socks5://proxy.example' } }],
    [{ cluster: { 'tls-server-name': 'a.example' } }],
    [{ cluster: { 'insecure-skip-tls-verify': 'no' } }],
    [{ cluster: { 'certificate-authority-data': undefined } }],
    [{ cluster: { server: 'https://a.example/?x=1' } }],
  ])('for %j', async (settings) => {
    await expect(loginOf(settings).route()).rejects.toThrow(NEEDED);
  });

  test.each(['HTTPS_PROXY', 'https_proxy'])('when %s is set', async (variable) => {
    process.env[variable] = 'proxy.example';
    await expect(loginOf().route()).rejects.toThrow(NEEDED);
  });

  test('for plain HTTP, with a warning that shows no password', async () => {
    const warn = jest.fn();
    const login = loginOf({ cluster: { server: 'http://me:hunter2@a.example' }, user: {} }, warn);
    await expect(login.route()).rejects.toThrow(NEEDED);
    expect(warn.mock.calls).toEqual([
      ['http://a.example is plain HTTP, so it is sent no credentials'],
    ]);
  });
});

test.each([
  [{ context: { cluster: 'x' } }, 'no server for the cluster "x" of the context "here"'],
  [{ cluster: { server: null } }, 'no server for the cluster "c"'],
  [{ context: { user: 'x' } }, 'the user "x" has no credentials'],
  [{ context: { user: null } }, 'has no credentials'],
  [{ user: 'hunter2' }, 'has no credentials'],
  [{ user: { token: '' } }, 'has no credentials'],
  [{ user: { tokenfile: 'misspelt' } }, 'has no credentials'],
  [{ user: { as: 'bob' } }, 'has no credentials'],
  [{ user: { password: 'hunter2' } }, 'has no credentials'],
  [{ user: { 'client-key-data': 'hunter2' } }, 'has no credentials'],
])('%j is an error that quotes no credential', (settings, message) => {
  expect(() => loginOf(settings)).toThrow(UserError);
  expect(() => loginOf(settings)).toThrow(message);
  expect(() => loginOf(settings)).not.toThrow('hunter2');
});

describe('in a Pod', () => {
  const ACCOUNT = 'pod/var/run/secrets/kubernetes.io/serviceaccount';
  beforeEach(() => {
    file(`${ACCOUNT}/token`, 'mounted');
    file(`${ACCOUNT}/namespace`, 'ci');
    file(`${ACCOUNT}/ca.crt`, 'authority');
    const { loadFromCluster } = KubeConfig.prototype;
    jest.spyOn(KubeConfig.prototype, 'loadFromCluster').mockImplementation(function () {
      loadFromCluster.call(this, join(directory, 'pod'));
    });
    Object.assign(process.env, {
      KUBERNETES_SERVICE_HOST: 'fd00::1',
      KUBERNETES_SERVICE_PORT: '443',
      HTTPS_PROXY: 'proxy.example',
    });
  });

  test.each(['absent', 'empty'])('an %s kubeconfig leaves the service account', async (name) => {
    file('empty', '');
    process.env.KUBECONFIG = join(directory, name);
    const login = find({});
    expect(login).toMatchObject({ server: 'https://[fd00::1]:443', namespace: 'ci' });
    expect(await login.route()).toMatchObject({
      headers: { Authorization: 'Bearer mounted' },
      ca: Buffer.from('authority'),
    });
  });

  test('a named file or context never falls back on it', () => {
    expect(() => find({ context: 'staging' })).toThrow('no kubeconfig');
    expect(() => find({ kubeconfig: file('empty', '') })).toThrow('no current context');
  });

  test("a context without a namespace gets the Pod's", () => {
    expect(loginOf().namespace).toBe('ci');
    expect(loginOf({ context: { namespace: 'default' } }).namespace).toBe('default');
  });
});
