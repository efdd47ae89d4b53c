/** What `serve` and `dev` make of their flags. The server itself is an argument of the program. */
import { X509Certificate } from 'node:crypto';
import { patchOwnObject } from '../../../src/kube/own-object';
import { DAY, SECOND } from '../../../src/util/time';
import { makeAuthority } from '../../../src/server/tls/certificates';
import { cli, failure, registration, scratchFile } from '../../support/cli';
import { NOW } from '../../support/judge';
import { ProbedCluster } from '../../support/probed-cluster';

async function settingsOf(line, cluster = new ProbedCluster()) {
  const runServer = jest.fn();
  expect(await cli(line, { cluster, runServer })).toMatchObject({ code: 0 });
  return runServer.mock.calls[0][0];
}

describe('serve', () => {
  test('has defaults for a Pod', async () => {
    expect(await settingsOf('serve')).toMatchObject({
      host: undefined,
      port: 8443,
      healthPort: 8080,
      retention: 30 * DAY,
      shutdownDelay: 5 * SECOND,
      clientAuth: undefined,
      policy: { mode: 'enforce' },
    });
  });

  test('hands its flags to the server', async () => {
    const { cert } = await makeAuthority(NOW, DAY);
    const flags = [
      '-n security --host 127.0.0.1 --port 1 --health-port 2 --log-level debug',
      '--retention 7d --max-records 3 --max-records-per-namespace 4 --shutdown-delay 0',
      `--policy ${scratchFile('policy.yaml', 'mode: audit')}`,
      `--client-ca ${scratchFile('ca.crt', cert)} --client-name one --client-name two`,
    ];
    expect(await settingsOf(`serve ${flags.join(' ')}`)).toMatchObject({
      namespace: 'security',
      host: '127.0.0.1',
      port: 1,
      healthPort: 2,
      logLevel: 'debug',
      retention: 7 * DAY,
      maxRecords: 3,
      maxRecordsPerNamespace: 4,
      shutdownDelay: 0,
      policy: { mode: 'audit' },
      clientAuth: { ca: cert, names: ['one', 'two'] },
    });
  });

  test.each([
    ['go together', '--tls-cert tls.crt'],
    ['at least 5s', '--cert-lifetime 4s'],
    ['It must be KEY=VALUE', '--label team'],
    ['Its key must be', '--label =x'],
    ['Its key must be', '--label a/b/c=x'],
    ['Its key must be', '--annotation Example.com/a=x'],
    ['Its key must be', `--annotation ${'a'.repeat(64)}=x`],
    ['Its value must be', '--label team=a,b'],
    ['finds its objects by it', '--label app.kubernetes.io/name=x'],
    ["are the guard's own", '--annotation release-guard.io/stamp=x'],
    ['16 KiB in all', `--annotation a=${'x'.repeat(9000)} --annotation b=${'x'.repeat(9000)}`],
    ['needs --client-ca', '--client-name one'],
    ['does not hold a certificate', `--client-ca ${scratchFile('empty.crt', '')}`],
    ['mode', `--policy ${scratchFile('bad.yaml', 'mode: strict')}`],
  ])('says "%s" and starts no server', async (message, flags) => {
    const runServer = jest.fn();
    const result = await cli(`serve ${flags}`, { cluster: new ProbedCluster(), runServer });
    expect(result).toMatchObject(failure(message));
    expect(runServer).not.toHaveBeenCalled();
  });
});

describe.each(['serve', 'dev --kubeconfig local'])('%s with labels and annotations', (command) => {
  const FLAGS = '--label team=a --label example.com/empty= --label owner=me --annotation ask=a=b,c';
  const marked = { labels: { team: 'a', 'example.com/empty': '' }, annotations: { ask: 'a=b,c' } };
  const target = { plural: 'configmaps', namespace: 'guard', name: 'page' };
  let cluster;
  let api;
  beforeEach(async () => {
    cluster = new ProbedCluster();
    cluster.background = new ProbedCluster();
    ({ api } = await settingsOf(`${command} ${FLAGS}`, cluster));
  });

  test('puts them on what it creates, beside its own', async () => {
    const { metadata } = await patchOwnObject(api, target, {}, SECOND);
    expect(metadata).toMatchObject(marked);
    expect(metadata.labels.owner).toBe('release-guard');
    const body = { metadata: { name: 'event' } };
    await api.background.call('POST', '/api/v1/namespaces/prod/events', { body });
    expect(cluster.background.find('events', 'event').metadata).toMatchObject(marked);
  });

  test('leaves what the chart has set, unless a write is refused without them', async () => {
    cluster.put('configmaps', { metadata: { ...target, labels: { team: 'newer' } } });
    expect((await patchOwnObject(api, target, {}, SECOND)).metadata.labels.team).toBe('newer');
    cluster.fail({ method: 'PATCH' }, 422);
    expect((await patchOwnObject(api, target, {}, SECOND)).metadata).toMatchObject(marked);
  });
});

describe('dev', () => {
  const hooksIn = (cluster) =>
    ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations']
      .flatMap((plural) => cluster.all(plural))
      .flatMap(({ webhooks }) => webhooks);

  test('prepares the cluster, and has hooks there only while it listens', async () => {
    const leftBehind = { ...registration(), webhooks: [{ clientConfig: { url: 'https://old' } }] };
    const cluster = new ProbedCluster([leftBehind]);
    const policy = scratchFile('dev.yaml', 'mode: warn');
    const settings = await settingsOf(`dev --kubeconfig local -n lab --policy ${policy}`, cluster);
    expect(settings).toMatchObject({ host: '127.0.0.1', policy: { mode: 'warn' } });
    expect(cluster.find('namespaces', 'lab')).toBeDefined();
    expect(cluster.all('customresourcedefinitions')).toHaveLength(2);
    expect(cluster.find('configmaps', 'release-guard-policy').data).toEqual({
      'policy.yaml': 'mode: warn',
    });
    expect(hooksIn(cluster)).toEqual([]);

    await settings.onListening(4321, new AbortController().signal);
    const clientConfigs = hooksIn(cluster).map(({ clientConfig }) => clientConfig);
    expect(new Set(clientConfigs.map(({ url }) => url))).toEqual(
      new Set(
        ['stamp', 'mutate', 'validate', 'grace'].map((route) => `https://127.0.0.1:4321/${route}`),
      ),
    );
    const use = jest.fn();
    await settings.certificates(use);
    const authority = new X509Certificate(Buffer.from(clientConfigs[0].caBundle, 'base64'));
    expect(new X509Certificate(use.mock.calls[0][0].cert).verify(authority.publicKey)).toBe(true);

    await settings.onStopping();
    expect(hooksIn(cluster)).toEqual([]);
  });

  test('leaves an installed guard alone', async () => {
    const webhooks = [{ clientConfig: { service: { name: 'release-guard' } } }];
    const cluster = new ProbedCluster([{ ...registration(), webhooks }]);
    const result = await cli('dev --kubeconfig local', { cluster });
    expect(result).toMatchObject(failure('Uninstall it first'));
    expect(cluster.writes).toEqual([]);
  });
});
