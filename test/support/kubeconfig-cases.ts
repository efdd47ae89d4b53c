/**
 * Kubeconfigs to try beside kubectl. A case is its name, what the API server must say of the user,
 * and a function that gets a desk (see kubeconfig-desk.ts) and returns how to run a command.
 */
import { delimiter } from 'node:path';
import { PREFIX } from './gateway';

export const V1 = 'client.authentication.k8s.io/v1';
const V1_BETA = 'client.authentication.k8s.io/v1beta1';

const alice = { username: 'alice' };
const bob = { username: 'bob' };
const carol = { username: 'carol' };

/** Not loopback to a proxy's rules, but dialling it directly still leads to this machine. */
const seeminglyRemote = (d) => ({
  server: `https://0.0.0.0:${d.port}`,
  'tls-server-name': 'localhost',
});

const files = (...paths) => ({ env: { KUBECONFIG: paths.join(delimiter) } });

const FILES = [
  [
    'an empty file, a missing one and a gap in KUBECONFIG',
    alice,
    (d) => files(d.write('empty', ''), d.write('comment', '# none\n'), 'absent', '', d.config()),
  ],
  [
    'unused entries that are incomplete or name missing files',
    alice,
    (d) => {
      const unused = {
        contexts: [{ name: 'half', context: { user: 'x' } }, { name: 'bare' }],
        clusters: [{ name: 'serverless', cluster: { 'certificate-authority': 'absent' } }],
        users: [{ name: 'gone', user: { tokenFile: 'absent' } }, { name: 'bare' }],
      };
      return files(d.write('unused', JSON.stringify(unused)), d.config());
    },
  ],
  [
    'the first file supplies a whole entry, and its paths start at that file',
    bob,
    (d) => {
      d.write('first/token', d.tokens.bob);
      const first = { users: [{ name: 'me', user: { tokenFile: 'token' } }] };
      const second = d.config({ user: { token: d.tokens.alice, as: 'mallory' } });
      return files(d.write('first/config', JSON.stringify(first)), second);
    },
  ],
  [
    '~/.kube/config, with relative paths to its certificates',
    carol,
    (d) => {
      d.write('pki/ca.crt', d.authority);
      d.write('pki/me.crt', d.carol.cert);
      d.write('pki/me.key', d.carol.key);
      const cluster = { 'certificate-authority': '../pki/ca.crt' };
      const user = { 'client-certificate': '../pki/me.crt', 'client-key': '../pki/me.key' };
      d.config({ cluster, user }, '.kube/config');
      return { env: { KUBECONFIG: '' } };
    },
  ],
  [
    'YAML with a BOM, CRLF, a merge, a repeated key, "yes", a date and a second document',
    bob,
    (d) => {
      const text = `\ufeffbase: &base { server: "${d.url}" }
current-context: nowhere
current-context: 2024-01-01
clusters:
- { name: c, cluster: { <<: *base, insecure-skip-tls-verify: yes } }
contexts:
- { name: 2024-01-01, context: { cluster: c, user: u, namespace: null } }
users:
- { name: u, user: { token: "${d.tokens.bob}", exec: null, unknown: 1 } }
---
current-context: nowhere
`;
      return files(d.write('odd', text.replaceAll('\n', '\r\n')));
    },
  ],
];

const USERS = [
  [
    'tokenFile beats token',
    bob,
    (d) => d.use({ user: { token: d.tokens.alice, tokenFile: d.write('t', `${d.tokens.bob}\n`) } }),
  ],
  [
    'token stands in for a missing tokenFile',
    alice,
    (d) => d.use({ user: { token: d.tokens.alice, tokenFile: 'absent' } }),
  ],
  [
    'as, as-uid, as-groups and as-user-extra',
    {
      username: 'zoë',
      uid: '42',
      groups: ['dev, ops', '開発', 'system:authenticated'],
      extra: { 'example.com/a (100%)': ['one', 'two'] },
    },
    (d) => {
      const user = {
        token: d.tokens.alice,
        as: 'zoë',
        'as-uid': '42',
        'as-groups': ['dev, ops', '開発'],
        'as-user-extra': { 'example.com/a (100%)': ['one', 'two'] },
      };
      return d.use({ user });
    },
  ],
  [
    'the oidc auth-provider',
    { username: 'system:serviceaccount:default:default' },
    (d) => {
      const config = { 'id-token': d.jwt, 'client-id': 'cli', 'idp-issuer-url': d.url };
      return d.use({ user: { 'auth-provider': { name: 'oidc', config } } });
    },
  ],
];

const PLUGINS = [
  [
    'a v1 plugin beside the file, with arguments, variables and provideClusterInfo',
    bob,
    (d) => {
      const exec = {
        ...d.plugin({ token: d.tokens.bob }),
        args: ['two words', '$HOME'],
        env: [{ name: 'GREETING', value: 'hello' }],
        provideClusterInfo: true,
      };
      const extensions = [
        { name: 'client.authentication.k8s.io/exec', extension: { audience: 'a', n: 1 } },
      ];
      const cluster = { extensions, 'tls-server-name': 'localhost', 'disable-compression': true };
      return d.use({ cluster, user: { exec } });
    },
  ],
  [
    'a v1beta1 plugin on PATH that returns a client certificate',
    carol,
    (d) => {
      const status = { clientCertificateData: d.carol.cert, clientKeyData: d.carol.key };
      d.plugin(status, V1_BETA);
      const { env } = d.use({ user: { exec: { apiVersion: V1_BETA, command: 'login' } } });
      return { env: { ...env, PATH: `${d.path('bin')}${delimiter}${d.searchPath}` } };
    },
  ],
  ...['Always', 'IfAvailable', 'Never'].map((interactiveMode) => [
    `a plugin with interactiveMode ${interactiveMode}, on a terminal`,
    bob,
    (d) => {
      const exec = { ...d.plugin({ token: d.tokens.bob }), interactiveMode };
      return { ...d.use({ user: { exec } }), typed: 'open sesame\n' };
    },
  ]),
  [
    'a token beats a plugin, which is not run',
    alice,
    (d) => d.use({ user: { token: d.tokens.alice, exec: d.plugin({ token: d.tokens.bob }) } }),
  ],
];

const SERVERS = [
  [
    'a certificate-authority that is not a root',
    alice,
    (d) => d.use({ cluster: { 'certificate-authority': '../apiserver.crt' } }),
  ],
  [
    'a server with a path',
    alice,
    (d) => d.use({ cluster: { server: `${d.gatewayUrl}${PREFIX}/` } }),
  ],
  [
    'a server with no scheme, which is kubectl proxy',
    { username: 'admin' },
    async (d) => {
      const cluster = { server: await d.kubectlProxy(), 'certificate-authority': null };
      return { ...d.use({ cluster }), note: 'is plain HTTP, so it is sent no credentials' };
    },
  ],
  [
    'an address as tls-server-name, and an authority that the system trusts',
    alice,
    (d) => {
      const cluster = { ...seeminglyRemote(d), 'tls-server-name': '127.0.0.1' };
      const { env } = d.use({ cluster: { ...cluster, 'certificate-authority': null } });
      return { env: { ...env, SSL_CERT_FILE: d.write('system.crt', d.authority) } };
    },
  ],
];

/** `via` is what the proxy must have been asked for, or null if it must not have been used. */
const PROXIES = [
  [
    'HTTPS_PROXY with a password, and a client certificate',
    carol,
    async (d) => {
      const { address } = await d.tunnel('http');
      const user = {
        'client-certificate-data': btoa(d.carol.cert),
        'client-key-data': btoa(d.carol.key),
      };
      const { env } = d.use({ cluster: seeminglyRemote(d), user });
      const HTTPS_PROXY = `http://me:p%40ss@${address}`;
      return { env: { ...env, HTTPS_PROXY }, via: `0.0.0.0:${d.port} as me:p@ss` };
    },
  ],
  [
    'https_proxy with no scheme, and NO_PROXY for another port',
    alice,
    async (d) => {
      const { address } = await d.tunnel('http');
      const { env } = d.use({ cluster: seeminglyRemote(d) });
      const variables = { https_proxy: address, NO_PROXY: '0.0.0.0:1' };
      return { env: { ...env, ...variables }, via: `0.0.0.0:${d.port}` };
    },
  ],
  [
    'NO_PROXY with a range',
    alice,
    async (d) => {
      const { url } = await d.tunnel('http');
      const { env } = d.use({ cluster: seeminglyRemote(d) });
      return { env: { ...env, HTTPS_PROXY: url, NO_PROXY: '.corp, 0.0.0.0/8' }, via: null };
    },
  ],
  [
    'HTTPS_PROXY is not for loopback',
    alice,
    async (d) => ({
      env: { ...d.use().env, HTTPS_PROXY: (await d.tunnel('http')).url },
      via: null,
    }),
  ],
  ...['https', 'socks5'].map((scheme) => [
    `a proxy-url with ${scheme} holds despite loopback and NO_PROXY`,
    alice,
    async (d) => {
      const { url } = await d.tunnel(scheme);
      const { env } = d.use({
        cluster: { server: `https://localhost:${d.port}`, 'proxy-url': url },
      });
      return { env: { ...env, NO_PROXY: '*' }, via: `localhost:${d.port}` };
    },
  ]),
];

export const ACCEPTED = [...FILES, ...USERS, ...PLUGINS, ...SERVERS, ...PROXIES];

/** kubectl fails on each of these too. In place of the user stands what the error must say. */
export const REFUSED = [
  ['a missing tokenFile', 'absent: no such file', (d) => d.use({ user: { tokenFile: 'absent' } })],
  ['a user with no credentials', 'user "me" has no credentials', (d) => d.use({ user: {} })],
  [
    'as-groups without as',
    'without impersonating a user',
    (d) => d.use({ user: { token: d.tokens.alice, 'as-groups': ['dev'] } }),
  ],
  [
    'a plugin that returns nothing',
    "didn't return a token or cert/key pair",
    (d) => d.use({ user: { exec: d.plugin({}) } }),
  ],
  [
    'a plugin that needs a terminal, in a pipeline',
    'standard input is not a terminal',
    (d) => {
      const exec = { ...d.plugin({ token: d.tokens.bob }), interactiveMode: 'Always' };
      return d.use({ user: { exec } });
    },
  ],
  [
    "a tls-server-name that is not the server's",
    'not other.example',
    (d) => d.use({ cluster: { 'tls-server-name': 'other.example' } }),
  ],
];
