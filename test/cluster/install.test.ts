import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import yaml from 'js-yaml';
import { Disk } from '../../sandbox/disk';
import { exchange } from '../../sandbox/http';
import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { makeAuthority, makeCertificate } from '../../src/server/tls/certificates';
import { describeCluster } from '../support/cluster';
import { configMap, review, widget } from '../support/objects';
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
    let path;
    const post = (client) =>
      exchange(
        `https://127.0.0.1:${replica.port}${path}`,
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
      path = await installation.pathOf('/validate');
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
        `POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: ${body.length}\r\n\r\n${body.slice(0, 10)}`,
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

  // None of these platforms runs here. chart.test.ts holds the rendered objects to their rules.
  describe('with the values for a managed platform', () => {
    const CONFIGURATIONS = ['validating', 'mutating'].map(
      (kind) => `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/release-guard`,
    );
    const configurations = () =>
      Promise.all(CONFIGURATIONS.map((path) => cluster.plane.must('GET', path)));
    const hooks = async () => (await configurations()).flatMap(({ webhooks }) => webhooks);
    const install = (platform, values = {}) =>
      succeeded(installation.apply(values, '--values', `deploy/values/${platform}.yaml`));
    const checks = async () => {
      const results = JSON.parse((await t.cli(['doctor', '-o', 'json'])).stdout);
      return Object.fromEntries(results.map((result) => [result.check, result]));
    };
    const names = (gaps) => gaps.map(({ name }) => name).sort();

    /** The API server follows new rules a moment late. The guard warns of a direct delete. */
    const untilSent = (path, isSent) =>
      until('the new rules to apply', async () => {
        const { warnings } = await cluster.plane.call('DELETE', `${path}?dryRun=All`);
        return warnings.length > 0 === isSent;
      });

    beforeAll(async () => {
      await installation.stopReplicas();
      await succeeded(installation.helm.uninstall('release-guard'));
      await install('gke-autopilot');
      await installation.startReplicas(1);
      await installation.untilReached();
    });

    test('GKE Autopilot: a custom resource is lost, as doctor and plan warn, until its group is added', async () => {
      const s = await newStage(cluster);
      await s.defineWidgets();
      const share = async (from, name) => {
        const objects = [configMap(name), widget(s.group, name)];
        await s.install(from, objects);
        await s.install(`${from}-heir`, objects, '--take-ownership');
        return Promise.all([s.track(name), s.track(s.widgetPath(name))]);
      };
      const uninstall = async (release, fates) => {
        await succeeded(s.helm.uninstall(release));
        return Promise.all(fates.map((fate) => fate()));
      };

      const { coverage, ...others } = await checks();
      expect(others['/validate'].status).toBe('ok');
      expect(others.data.detail).toMatch(/^the hooks leave out volumes. Claims get their grace/);
      // Autopilot forbids three of these. The cluster makes the others for itself.
      expect(names(coverage.leftOut.resources)).toEqual([
        'certificatesigningrequests.certificates.k8s.io',
        'csinodes.storage.k8s.io',
        'csistoragecapacities.storage.k8s.io',
        'ipaddresses.networking.k8s.io',
        'nodes',
        'persistentvolumes',
        'resourceslices.resource.k8s.io',
        'servicecidrs.networking.k8s.io',
        'volumeattachments.storage.k8s.io',
        `widgets.${s.group}`,
      ]);
      const first = await share('a', 'first');
      expect((await s.cli(['plan', 'a', '--uninstall', '-n', s.ns])).output).toContain(
        `hooks leave out widgets.${s.group}`,
      );
      expect(await uninstall('a', first)).toEqual(['kept', 'lost']);

      await install('gke-autopilot', { webhooks: { resources: { [s.group]: ['widgets'] } } });
      const second = await share('b', 'second');
      await untilSent(s.widgetPath('second'), true);
      expect(await uninstall('b', second)).toEqual(['kept', 'kept']);
    });

    test('GKE Autopilot: a claim is saved, but a Retain by hand goes unseen, as doctor says', async () => {
      const s = await newStage(cluster);
      const disk = await new Disk(cluster.plane, s.ns).create();
      await s.install('db', [disk.claim()]);
      await disk.untilBound();
      expect((await s.helm.upgrade('db', [])).stderr).toContain('release-guard refused');
      await succeeded(s.helm.uninstall('db'));
      expect(await disk.fate()).toBe('retained');

      const isInGrace = async () =>
        'release-guard.io/grace' in (await disk.read()).metadata.annotations;
      const retain = JSON.stringify({ spec: { persistentVolumeReclaimPolicy: 'Retain' } });
      await succeeded(s.kubectl(['patch', 'pv', disk.name, '-p', retain]));
      expect(await isInGrace()).toBe(true);
      await succeeded(s.cli(['volumes', 'keep', disk.name]));
      expect(await isInGrace()).toBe(false);
    });

    test('the report does not vouch in full for a time with such hooks', async () => {
      // A run counts only up to its last beat. A replica that is asked to end writes one at once.
      await installation.stopReplicas('SIGTERM');
      await installation.startReplicas(1);
      await installation.untilReached();
      const out = cluster.plane.path('narrowed.html');
      await succeeded(t.cli(['report', '--out', out]));
      expect(readFileSync(out, 'utf8')).toContain('Enforcing in part');
    });

    test('OpenShift: Pods with no user id of their own pass the restricted profile', async () => {
      await install('openshift');
      const pod = await until('a Pod of the new template', async () => {
        const { items } = await cluster.plane.must('GET', '/api/v1/namespaces/release-guard/pods');
        return items.find(({ spec }) => spec.securityContext.runAsUser === undefined);
      });
      expect(pod.spec.securityContext).toEqual({
        runAsNonRoot: true,
        seccompProfile: { type: 'RuntimeDefault' },
      });
    });

    test('AKS: the annotation is there, and a namespaceSelector decides where the guard keeps objects', async () => {
      const [guarded, unguarded] = [await newStage(cluster), await newStage(cluster)];
      const fates = await Promise.all([guarded.adopt(), unguarded.adopt()]);
      const values = [unguarded.ns, 'release-guard'];
      const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values }];
      await install('aks', { webhooks: { namespaceSelector: { matchExpressions } } });
      for (const { metadata } of await configurations()) {
        expect(metadata.annotations['admissions.enforcer/disabled']).toBe('true');
      }
      await untilSent(unguarded.path('own'), false);
      await Promise.all([guarded, unguarded].map((s) => succeeded(s.helm.uninstall('a'))));
      expect(await Promise.all(fates.map((fate) => fate()))).toEqual(['kept', 'lost']);

      const results = await checks();
      expect(names(results.coverage.leftOut.namespaces)).toEqual(['release-guard', unguarded.ns]);
      expect(results['/validate']).toMatchObject({
        status: 'skipped',
        detail: expect.stringContaining('leave out the namespace release-guard'),
      });
    });

    test('a selector that the platform adds outlasts a new caBundle and an upgrade, and doctor reports it', async () => {
      const { plane } = cluster;
      await succeeded(installation.apply());
      const label = 'kubernetes.azure.com/managedby';
      await plane.must('PATCH', '/api/v1/namespaces/kube-system', {
        metadata: { labels: { [label]: 'aks' } },
      });
      const namespaceSelector = {
        matchExpressions: [{ key: label, operator: 'NotIn', values: ['aks'] }],
      };
      const [{ clientConfig }] = await hooks();
      // The same write takes caBundle away, so that the guard has to write after the platform.
      const generations = [];
      for (const [index, configuration] of (await configurations()).entries()) {
        for (const hook of configuration.webhooks) {
          hook.namespaceSelector = namespaceSelector;
          delete hook.clientConfig.caBundle;
        }
        const path = `${CONFIGURATIONS[index]}?fieldManager=admissionsenforcer`;
        generations.push((await plane.must('PUT', path, configuration)).metadata.generation);
      }
      await until('caBundle to be back', async () =>
        (await hooks()).every((hook) => hook.clientConfig.caBundle === clientConfig.caBundle),
      );
      await succeeded(installation.apply({ logLevel: 'warn' }));

      expect((await checks()).coverage).toMatchObject({
        status: 'skipped',
        detail: 'the hooks leave out these namespaces: kube-system',
      });
      for (const hook of await hooks()) expect(hook.namespaceSelector).toEqual(namespaceSelector);
      // The guard wrote once, and Helm changed nothing.
      expect((await configurations()).map(({ metadata }) => metadata.generation)).toEqual(
        generations.map((generation) => generation + 1),
      );
    });
  });
});
