import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import yaml from 'js-yaml';
import { exchange } from '../../sandbox/http';
import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { makeAuthority, makeCertificate } from '../../src/webhook/tls/certificates';
import { describeCluster } from '../support/cluster';
import { configMap, review } from '../support/objects';
import { newStage } from '../support/stage';

const HOST = 'release-guard.release-guard.svc';
const HOUR = 3_600_000;

/** Gives the API server a client certificate for every webhook. */
function apiServerFlags(plane) {
  const users = [
    {
      name: '*',
      user: {
        'client-certificate': plane.path('apiserver-client.crt'),
        'client-key': plane.path('apiserver-client.key'),
      },
    },
  ];
  const kubeConfigFile = plane.write(
    'webhook.kubeconfig',
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users }),
  );
  const configuration = {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'WebhookAdmissionConfiguration',
    kubeConfigFile,
  };
  const plugins = ['ValidatingAdmissionWebhook', 'MutatingAdmissionWebhook'].map((name) => ({
    name,
    configuration,
  }));
  return [
    `--admission-control-config-file=${plane.write('admission.json', JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins }))}`,
  ];
}

describeCluster('installing', { apiServerFlags }, (cluster) => {
  let installation;
  let t;
  const doctor = async (options) => {
    const { code, stdout } = await t.cli(['doctor', '-o', 'json'], options);
    const failures = JSON.parse(stdout).filter(({ status }) => status === 'failed');
    for (const { fix } of failures) expect(fix).toMatch(/\w+ \w+/);
    return { code, ...Object.fromEntries(failures.map(({ check, detail }) => [check, detail])) };
  };

  /** There is no kubelet to say so. */
  const markPodsReady = () =>
    until('two ready Pods', async () => {
      const { items } = await cluster.plane.must('GET', '/api/v1/namespaces/release-guard/pods');
      const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
      for (const { metadata } of items)
        await cluster.plane.call(
          'PATCH',
          `/api/v1/namespaces/release-guard/pods/${metadata.name}/status`,
          { status },
        );
      return (
        (
          await cluster.plane.must(
            'GET',
            '/apis/apps/v1/namespaces/release-guard/deployments/release-guard',
          )
        ).status.readyReplicas === 2
      );
    });

  beforeAll(async () => {
    const { plane } = cluster;
    const client = await makeCertificate(
      plane.authority,
      ['kube-apiserver'],
      Date.now(),
      HOUR,
      'clientAuth',
    );
    plane.write('apiserver-client.crt', client.cert);
    plane.write('apiserver-client.key', client.key);
    installation = await new Installation(plane).listen();
    t = await newStage(cluster);
  });
  afterAll(() => installation.stop());

  test('kubectl apply -k gives a guard whose Pods pass the restricted profile, and doctor follows each step', async () => {
    const { plane } = cluster;
    expect(await doctor()).toMatchObject({
      code: 1,
      registration: expect.stringContaining('no ValidatingWebhookConfiguration'),
    });

    cpSync('deploy', plane.path('overlay/deploy'), { recursive: true });
    const patch = (kind, operations) => ({ target: { kind }, patch: JSON.stringify(operations) });
    const ports = [0, 1].map((index) => ({
      op: 'replace',
      path: `/webhooks/${index}/clientConfig/service/port`,
      value: installation.port,
    }));
    plane.write(
      'overlay/kustomization.yaml',
      yaml.dump({
        resources: ['deploy'],
        patches: [
          patch('Service', [
            {
              op: 'replace',
              path: '/spec',
              value: { type: 'ExternalName', externalName: 'localhost' },
            },
          ]),
          patch('.*WebhookConfiguration', ports),
        ],
      }),
    );
    expect((await succeeded(plane.kubectl(['kustomize', plane.path('overlay')]))).stdout).toContain(
      'type: ExternalName',
    );
    await succeeded(plane.kubectl(['apply', '-k', plane.path('overlay')]));
    expect(await doctor()).toMatchObject({
      code: 1,
      certificates: 'a hook has no valid CA in its caBundle',
      readiness: '0 of 2 replicas are ready',
      '/stamp': expect.any(String),
    });

    await installation.startReplicas(1);
    await installation.untilReached();
    await markPodsReady();
    expect(await doctor()).toEqual({ code: 0 });
    expect(await doctor({ user: 'nobody' })).toMatchObject({
      code: 1,
      registration: expect.stringContaining('could not check'),
    });
    const shared = await t.adopt();
    await succeeded(t.helm.uninstall('a'));
    expect(await shared()).toBe('kept');
  });

  test('the service account can do no more than it needs', async () => {
    const can = async (...what) =>
      (
        await cluster.plane.kubectl([
          'auth',
          'can-i',
          '--as=system:serviceaccount:release-guard:release-guard',
          ...what,
        ])
      ).code === 0;
    const denied = [
      ['patch', 'secrets/other', '-n', 'release-guard'],
      ['create', 'secrets', '-n', 'release-guard'],
      ['patch', 'configmaps/release-guard-policy', '-n', 'release-guard'],
      ['delete', 'secrets', '-A'],
      ['patch', 'validatingwebhookconfigurations/other'],
      ['create', 'validatingwebhookconfigurations'],
      ['get', 'pods', '-A'],
    ];
    expect(await can('patch', 'secrets/release-guard-tls', '-n', 'release-guard')).toBe(true);
    expect(await Promise.all(denied.map((what) => can(...what)))).toEqual(denied.map(() => false));
  });

  test('doctor names a lost permission and a CA that does not match', async () => {
    const { plane } = cluster;
    await installation.stopReplicas();
    await succeeded(plane.kubectl(['delete', 'rolebinding/release-guard', '-n', 'release-guard']));
    const caBundle = Buffer.from(plane.authority.cert).toString('base64');
    await succeeded(
      plane.kubectl([
        'patch',
        'validatingwebhookconfiguration/release-guard',
        '-p',
        JSON.stringify({
          webhooks: [{ name: 'owned.release-guard.io', clientConfig: { caBundle } }],
        }),
      ]),
    );
    expect(await doctor()).toMatchObject({
      permissions: expect.stringContaining('patch secrets/release-guard-barrier'),
      certificates: expect.stringContaining('does not trust'),
    });
  });

  test('kubectl delete -k removes the webhooks, with every replica down', async () => {
    await succeeded(cluster.plane.kubectl(['delete', '-k', 'deploy/guard', '--ignore-not-found']));
    expect(
      (
        await cluster.plane.kubectl([
          'get',
          'validatingwebhookconfigurations,mutatingwebhookconfigurations',
          '-o',
          'name',
        ])
      ).stdout,
    ).toBe('');
  });

  describe('with mounted files and a required client certificate', () => {
    let replica;
    let authority;
    const post = (client) =>
      exchange(
        `https://127.0.0.1:${replica.port}/validate`,
        { method: 'POST', agent: false, ca: authority.cert, servername: HOST, ...client },
        review('DELETE', { oldObject: configMap('x') }),
      );

    beforeAll(async () => {
      const { plane } = cluster;
      await succeeded(t.cli(['certs', '--out', plane.path('certs')]));
      authority = {
        cert: readFileSync(plane.path('certs/ca.crt'), 'utf8'),
        key: readFileSync(plane.path('certs/ca.key'), 'utf8'),
      };
      await succeeded(
        plane.kubectl([
          'create',
          'secret',
          'tls',
          'mine',
          '-n',
          'release-guard',
          '--cert',
          plane.path('certs/tls.crt'),
          '--key',
          plane.path('certs/tls.key'),
        ]),
      );
      const tls = {
        mode: 'files',
        secretName: 'mine',
        caBundle: authority.cert,
        clientCA: plane.authority.cert,
        clientNames: ['kube-apiserver'],
      };
      await succeeded(installation.apply({ tls }, '--take-ownership', '--force-conflicts'));
      [replica] = await installation.startReplicas(1);
      await installation.untilReached();
    });

    test('the API server gets in, and no one else does', async () => {
      await markPodsReady();
      expect(await doctor()).toEqual({ code: 0 });
      const clientOf = (issuer, name) =>
        makeCertificate(issuer, [name], Date.now(), HOUR, 'clientAuth');
      expect((await post(await clientOf(cluster.plane.authority, 'kube-apiserver'))).status).toBe(
        200,
      );
      for (const client of [
        {},
        await clientOf(cluster.plane.authority, 'kubelet'),
        await clientOf(await makeAuthority(Date.now(), HOUR), 'kube-apiserver'),
      ]) {
        await expect(post(client)).rejects.toMatchObject({
          code: expect.stringMatching(/ECONNRESET|EPIPE|ERR_SSL/),
        });
      }
    });

    test('a renewed pair is served with no restart, and half of one is not', async () => {
      const renewed = await makeCertificate(authority, [HOST], Date.now(), HOUR);
      const client = {
        cert: readFileSync(cluster.plane.path('apiserver-client.crt')),
        key: readFileSync(cluster.plane.path('apiserver-client.key')),
      };
      const servesRenewed = async () => {
        const socket = connect({
          host: '127.0.0.1',
          port: replica.port,
          servername: HOST,
          ca: authority.cert,
          ...client,
        });
        await once(socket, 'secureConnect');
        const { fingerprint } = socket.getPeerX509Certificate();
        socket.destroy();
        return fingerprint === new X509Certificate(renewed.cert).fingerprint;
      };
      writeFileSync(`${installation.volumes}/tls/tls.crt`, renewed.cert);
      await until('the complaint', () =>
        replica.lines.some((line) => /is not the key of/.test(line.cause)),
      );
      expect(await servesRenewed()).toBe(false);
      writeFileSync(`${installation.volumes}/tls/tls.key`, renewed.key);
      expect(await until('the renewed certificate', servesRenewed)).toBe(true);
    });

    test('on SIGTERM it turns unready, finishes an open request, and exits', async () => {
      const client = await makeCertificate(
        cluster.plane.authority,
        ['kube-apiserver'],
        Date.now(),
        HOUR,
        'clientAuth',
      );
      const body = JSON.stringify(review('DELETE', { oldObject: configMap('x') }));
      const socket = connect({
        host: '127.0.0.1',
        port: replica.port,
        servername: HOST,
        ca: authority.cert,
        ...client,
      });
      await once(socket, 'secureConnect');
      socket.write(
        `POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: ${body.length}\r\n\r\n${body.slice(0, 10)}`,
      );
      const stopped = replica.stop();
      await until('unreadiness', async () => (await replica.health('/readyz')).status === 503);
      await until('the listener to close', () =>
        post(client).then(
          () => false,
          (error) => error.code === 'ECONNREFUSED',
        ),
      );
      socket.write(body.slice(10));
      expect(String((await once(socket, 'data'))[0])).toMatch(
        /^HTTP\/1.1 200[^]*connection: close[^]*"allowed":true/,
      );
      await stopped;
      expect(replica.child.exitCode).toBe(0);
    });
  });
});
