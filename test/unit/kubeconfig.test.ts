import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { identify } from '../../src/kube/identity';
import { findTarget } from '../../src/kube/kubeconfig';
import { Pool } from '../../src/kube/pool';
import { chooseProxy } from '../../src/kube/proxy';
import { UserError } from '../../src/util/errors';

const V1 = 'client.authentication.k8s.io/v1';
const directory = mkdtempSync(join(tmpdir(), 'kubeconfig-test-'));
const { env } = process;

beforeEach(() => {
  // Neither the developer's own kubeconfig nor their proxy may be found.
  process.env = { PATH: env.PATH, KUBECONFIG: join(directory, 'absent') };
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

const configText = ({ cluster, user = { token: 't' }, context } = {}) =>
  JSON.stringify({
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'c', user: 'u', ...context } }],
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
    users: [{ name: 'u', user }],
  });
const targetOf = (settings) => findTarget({ kubeconfig: file('config', configText(settings)) });
const identityOf = async (settings) => identify(targetOf(settings));
const plugin = (script, more) => ({ exec: { command: 'sh', args: ['-c', script], ...more } });
const printing = (output, more) => plugin(`echo '${JSON.stringify(output)}'`, more);
const jwt = (claims) =>
  [{}, claims, {}].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
const oidc = (token, refresh = 'r') => ({
  'auth-provider': {
    name: 'oidc',
    config: {
      'id-token': token,
      'client-id': 'c',
      'refresh-token': refresh,
      'idp-issuer-url': 'none',
    },
  },
});

test.each([
  [{ server: 'https://a.example/k8s/c-1/?x=1#y' }, 'https://a.example/k8s/c-1'],
  [{ server: 'HTTPS://a.example:443' }, 'https://a.example:443'],
  [{ server: 'https://[::1]:6443' }, 'https://[::1]:6443'],
  [{ server: 'localhost:8001' }, 'http://localhost:8001'],
  [{ server: 'a.example:6443', 'certificate-authority': 'ca' }, 'https://a.example:6443'],
])('the server of %j is %s', (cluster, server) => {
  expect(targetOf({ cluster }).server).toBe(server);
});

test('a file may be in UTF-16, as PowerShell writes it', () => {
  const kubeconfig = file('wide', Buffer.from(`\ufeff${configText()}`, 'utf16le'));
  expect(findTarget({ kubeconfig }).user.token).toBe('t');
});

test.each([
  ['a token', { token: 'secret\n' }, 'Bearer secret'],
  ["client-node's token-file", { 'token-file': file('token', 'filed\n') }, 'Bearer filed'],
  ['a name and password', { username: 'a', password: 'b' }, 'Basic YTpi'],
  ['an id-token', oidc(jwt({ exp: 2 ** 40 })), `Bearer ${jwt({ exp: 2 ** 40 })}`],
  ['a plugin that prints YAML', plugin('echo "status: {token: abc}"'), 'Bearer abc'],
])('%s is sent', async (_name, user, authorization) => {
  expect((await identityOf({ user })).headers).toEqual({ authorization });
});

test('plain HTTP gets the impersonation, and no credentials', async () => {
  const settings = { cluster: { server: 'http://127.0.0.1:1' }, user: { token: 't', as: 'bob' } };
  expect((await identityOf(settings)).headers).toEqual({ 'impersonate-user': ['bob'] });
});

test.each([
  [{ context: { cluster: 'x' } }, 'no cluster "x", which the context "here" needs'],
  [{ context: { user: 'x' } }, 'no user "x", which the context "here" needs'],
  [{ context: { user: null } }, 'context "here" names no user'],
  [{ cluster: { server: null } }, 'cluster "c" has no server'],
  [{ cluster: { 'certificate-authority': 'absent' } }, 'certificate-authority: ENOENT'],
  [{ cluster: { 'certificate-authority-data': 'REDACTED' } }, 'is not a certificate in PEM'],
  [{ cluster: { 'insecure-skip-tls-verify': 'maybe' } }, 'verify must be true or false'],
  [{ cluster: { 'proxy-url': 'ftp://me:hunter2@proxy' } }, 'proxy-url must be an http://'],
  [{ user: 'hunter2' }, 'it must be a mapping'],
  [{ user: { token: ['hunter2'] } }, 'token must be text'],
  [{ user: { as: 'a', 'as-groups': 'hunter2' } }, 'as-groups must be a list'],
  [{ user: { tokenfile: 'misspelt' } }, 'has no credentials'],
  [{ user: { as: 'bob' } }, 'has no credentials'],
  [{ user: { tokenFile: file('blank', '\n') } }, 'blank is empty'],
  [{ user: { 'client-certificate-data': btoa('x') } }, 'a certificate but no client-key'],
  [{ user: { 'auth-provider': { name: 'openstack' } } }, '"openstack": it gave no token'],
  [{ user: oidc(jwt({ exp: 1 }), null) }, 'has expired and could not be renewed'],
  [{ user: oidc('hunter2.hunter2.hunter2') }, 'is not a JWT'],
  [{ user: { exec: {} } }, 'it has no command'],
  [{ user: { exec: { command: './absent', installHint: 'Get\nit.\n' } } }, 'not found. Get it.'],
  [{ user: plugin('exit 3') }, 'it exited with 3'],
  [{ user: plugin('echo hunter2') }, 'did not print an ExecCredential'],
  [{ user: plugin('yes 2>/dev/null') }, 'more than 1 MiB'],
  [{ user: plugin('true', { apiVersion: `${V1}alpha1` }) }, 'its apiVersion must be'],
  [{ user: plugin('true', { interactiveMode: 'always' }) }, 'must be Never, IfAvailable or'],
  [{ user: printing({ status: { clientKeyData: 'hunter2' } }) }, 'a certificate with its key'],
  [{ user: printing({ apiVersion: 'v2', status: {} }, { apiVersion: V1 }) }, 'it answered in v2'],
])('case %# fails, quotes no credential, and says why', async (settings, message) => {
  const error = await identityOf(settings).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('hunter2');
});

test('a client certificate that is not one is named as the cause', async () => {
  const user = { 'client-certificate-data': btoa('x'), 'client-key-data': btoa('y') };
  const target = targetOf({
    user,
    cluster: { 'certificate-authority-data': btoa('CERTIFICATE-----') },
  });
  const agent = new Pool(target, 1).agentFor((await identify(target)).certificates);
  await expect(agent).rejects.toThrow('cannot use the client certificate');
});

describe('in a Pod', () => {
  const ACCOUNT = 'pod/var/run/secrets/kubernetes.io/serviceaccount';
  beforeEach(() => {
    file(`${ACCOUNT}/token`, 'mounted');
    file(`${ACCOUNT}/namespace`, 'ci');
    file(`${ACCOUNT}/ca.crt`, '-----BEGIN CERTIFICATE-----');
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
    const target = findTarget({});
    expect(target).toMatchObject({ server: 'https://[fd00::1]:443', namespace: 'ci' });
    expect(target.proxy).toBeUndefined();
    expect(await identify(target)).toMatchObject({
      headers: { authorization: 'Bearer mounted' },
      certificates: { ca: '-----BEGIN CERTIFICATE-----' },
    });
  });

  test('a named file or context never falls back on it', () => {
    expect(() => findTarget({ context: 'staging' })).toThrow('no kubeconfig');
    expect(() => findTarget({ kubeconfig: file('empty', '') })).toThrow('no current context');
  });

  test("a context without a namespace gets the Pod's", () => {
    expect(targetOf().namespace).toBe('ci');
    expect(targetOf({ context: { namespace: 'default' } }).namespace).toBe('default');
  });
});

describe('the proxy', () => {
  test.each([
    ['https://api.corp.example', '', true],
    ['https://api.corp.example', '*', false],
    ['https://api.corp.example', 'other, CORP.example ,', false],
    ['https://api.corp.example', 'orp.example', true],
    ['https://api.corp.example', '*.corp.example', false],
    ['https://corp.example', '.corp.example', true],
    ['https://corp.example', 'corp.example:443', false],
    ['https://corp.example:6443', 'corp.example:443', true],
    ['https://10.1.2.3', '10.0.0.0/8', false],
    ['https://11.1.2.3', '10.0.0.0/8,10.0.0.0/99,2.3', true],
    ['https://10.1.2.3:6443', '10.1.2.3', false],
    ['https://[fd00::1]', 'fd00::/8', false],
    ['https://[fd00::1]', 'fd00:0::1', false],
    ['https://[fd00::1]:6443', '[fd00::1]:6443', false],
    ['https://localhost', '', false],
    ['https://127.8.0.1', '', false],
    ['https://[::1]', '', false],
    ['http://corp.example', '', false],
  ])('HTTPS_PROXY for %s with no_proxy "%s" is used: %s', (server, no_proxy, isUsed) => {
    const proxy = chooseProxy(new URL(server), '', { HTTPS_PROXY: 'proxy:3128', no_proxy });
    expect(proxy?.href).toBe(isUsed ? 'http://proxy:3128/' : undefined);
  });

  test.each([
    ['https://a.example', '', 'http://upper/'],
    ['http://a.example', '', 'http://plain/'],
    ['https://a.example', 'socks5://own:1080', 'socks5h://own:1080'],
  ])('for %s with the proxy-url "%s" is %s', (server, proxyUrl, expected) => {
    const variables = { HTTPS_PROXY: 'upper', https_proxy: 'lower', http_proxy: 'plain' };
    expect(chooseProxy(new URL(server), proxyUrl, variables).href).toBe(expected);
  });
});

test('an id-token that another program has renewed is read again', async () => {
  const target = targetOf({ user: oidc(jwt({ exp: 1 }), null) });
  const renewed = jwt({ exp: 2 ** 40 });
  file('config', configText({ user: oidc(renewed) }));
  expect((await identify(target)).headers).toEqual({ authorization: `Bearer ${renewed}` });
});
