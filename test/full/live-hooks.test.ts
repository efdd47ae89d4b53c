/**
 * The hooks fail closed only once they have been reached, and only the API server can call them.
 */
import { exchange } from '../../sandbox/http';
import { untilUnguarded } from '../../sandbox/guard-process';
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { hasHooks, isArmed, secretOf } from '../../src/kube/live-hooks';
import { BOTH_WEBHOOK_KINDS, webhookPath } from '../../src/kube/webhook-configuration';
import { makeAuthority, makeCertificate, serviceHosts } from '../../src/server/tls/certificates';
import { DAY } from '../../src/util/time';
import { describeCluster } from '../support/cluster';
import { configMap, configMaps, marks, namespaceObject, review } from '../support/objects';
import { newStage } from '../support/stage';
import { failedCalls } from '../support/traffic';

const SECRETS = `/api/v1/namespaces/${GUARD_NAMESPACE}/secrets`;
/** cert-manager does not run here. Its Secret and its injection are reproduced. */
const MOUNTED = 'release-guard-certificate';
const base64 = (text) => Buffer.from(text).toString('base64');

function certManagerCrd(kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = {
    openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group: 'cert-manager.io', scope: 'Namespaced', names: { kind, plural }, versions };
  return { metadata: { name: `${plural}.cert-manager.io` }, spec };
}

describeCluster('the live hooks', {}, (cluster) => {
  let authority;
  let installation;
  let t;

  async function injectCa() {
    for (const kind of BOTH_WEBHOOK_KINDS) {
      const configuration = await installation.configuration(kind);
      for (const hook of configuration.webhooks)
        hook.clientConfig.caBundle = base64(authority.cert);
      await cluster.plane.must(
        'PUT',
        `${webhookPath(kind)}?fieldManager=cainjector`,
        configuration,
      );
    }
  }

  const withHelm = (major) => ({
    major,
    apply: (values) => succeeded(installation.apply(values)),
    remove: () => succeeded(installation.helm.uninstall('release-guard')),
  });

  async function kubectlOnChart(command, values) {
    const service = { externalName: 'localhost', port: installation.port };
    const file = cluster.plane.write('rendered.json', JSON.stringify({ ...values, service }));
    const template = installation.helm.run('template', 'release-guard', 'deploy/chart', '-f', file);
    const input = (await succeeded(template)).stdout;
    return succeeded(cluster.plane.kubectl([...command, '-f', '-'], { input }));
  }

  const DEPLOYERS = {
    'Helm 3': withHelm(3),
    'Helm 4': withHelm(4),
    'kubectl apply': {
      apply: (values) => kubectlOnChart(['apply'], values),
      remove: (values) => kubectlOnChart(['delete'], values),
    },
  };

  /** The status of a dry run of the delete of a release's object. */
  const deleteStatus = async () =>
    (await cluster.plane.call('DELETE', `${t.path('x')}?dryRun=All`)).status;

  beforeAll(async () => {
    const { plane } = cluster;
    await plane.must('POST', '/api/v1/namespaces', namespaceObject(GUARD_NAMESPACE));
    for (const kind of ['Issuer', 'Certificate']) {
      await plane.must(
        'POST',
        '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
        certManagerCrd(kind),
      );
    }
    authority = await makeAuthority(Date.now(), DAY);
    const hosts = serviceHosts('release-guard', GUARD_NAMESPACE);
    const { cert, key } = await makeCertificate(authority, hosts, Date.now(), DAY);
    const data = { 'tls.crt': base64(cert), 'tls.key': base64(key) };
    await plane.must('POST', SECRETS, { metadata: { name: MOUNTED }, data });
    t = await newStage(cluster);
    await t.install('a', configMaps('x'));
  });

  describe('a call', () => {
    let replica;
    const forged = review('DELETE', {
      oldObject: configMap('x', { namespace: 'prod', ...marks('a', 'prod') }),
      user: 'mallory',
    });
    const post = async (path) => {
      const url = `https://127.0.0.1:${replica.port}${path}`;
      return (await exchange(url, { method: 'POST', rejectUnauthorized: false }, forged)).status;
    };

    beforeAll(async () => {
      installation = await new Installation(cluster.plane).listen();
      await succeeded(installation.apply({ logLevel: 'debug' }));
      [replica] = await installation.startReplicas(1);
    });
    afterAll(async () => {
      await installation.stop();
      await succeeded(installation.helm.uninstall('release-guard'));
    });

    test('without the secret is refused from the first moment, changes nothing, and is counted', async () => {
      const paths = ['/validate', '/mutate', '/stamp', '/grace', '/validate/', '/validate/guess'];
      expect(await Promise.all(paths.map(post))).toEqual(paths.map(() => 403));
      expect(replica.decisions).toEqual([]);
      expect((await replica.health('/metrics')).text).toContain('unauthenticated_calls_total 6');
      await installation.untilReached();
    });

    test('with the secret is judged, which is the harm that the secret prevents', async () => {
      expect(await post(await installation.pathOf('/validate'))).toBe(200);
      await until('the decision', () => replica.decisions.some(({ user }) => user === 'mallory'));
    });

    test('with a secret that an outage has shown is soon refused, and no output has it', async () => {
      await installation.stopReplicas();
      const { body } = await cluster.plane.call('DELETE', t.path('x'));
      const [leaked, secret] = /\/validate\/(\w+)/.exec(body.message);
      const { output } = await t.cli(['doctor']);
      expect(output).toContain('failed calling webhook');

      [replica] = await installation.startReplicas(1);
      await installation.untilReached();
      await until('the secret to be useless', async () => (await post(leaked)) === 403);
      const { text } = await replica.health('/metrics');
      const all = JSON.stringify([output, text, installation.replicas.map(({ lines }) => lines)]);
      expect(all).not.toContain(secret);
      expect(all).not.toContain(secretOf(await installation.configuration()));
    });

    test('is refused by a replica that starts while the guard is switched off', async () => {
      for (const kind of BOTH_WEBHOOK_KINDS) await cluster.plane.must('DELETE', webhookPath(kind));
      [replica] = await installation.startReplicas(1);
      expect(await post('/validate')).toBe(403);
    });
  });

  describe.each(Object.keys(DEPLOYERS))('under %s', (name) => {
    const { major, apply, remove } = DEPLOYERS[name];
    beforeEach(async () => {
      installation = await new Installation(cluster.plane, major).listen();
    });
    afterEach(() => installation.stop());

    test.each(['self', 'files', 'cert-manager'])('with tls.mode=%s', async (mode) => {
      const values = { tls: { mode, secretName: MOUNTED, caBundle: authority.cert } };
      await apply(values);
      if (mode === 'cert-manager') await injectCa();
      expect(
        (await installation.configuration()).webhooks.map((hook) => hook.failurePolicy),
      ).not.toContain('Fail');
      expect(await deleteStatus()).toBe(200);

      await installation.startReplicas(1);
      await installation.untilReached();
      const armed = await installation.configuration();
      await apply({ ...values, logLevel: 'warn' });
      expect(hasHooks(await installation.configuration(), armed.webhooks)).toBe(true);

      // The live hooks follow the chart's.
      await apply({ ...values, policy: { exempt: { users: ['bob'] } } });
      const isFollowed = async () => {
        const { webhooks } = await installation.configuration();
        return JSON.stringify(webhooks.find((hook) => hook.failurePolicy === 'Fail')).includes(
          'bob',
        );
      };
      await until('the live hooks to follow', isFollowed);

      await installation.stopReplicas();
      await until('a delete to fail closed', async () => (await deleteStatus()) === 500);
      await remove(values);
      for (const kind of BOTH_WEBHOOK_KINDS) expect(await t.get(webhookPath(kind))).toBeUndefined();
      await untilUnguarded(cluster.plane);
    });
  });

  test('a ready replica that the API server cannot reach leaves every hook open', async () => {
    installation = await new Installation(cluster.plane).listen();
    const stranger = await makeAuthority(Date.now(), DAY);
    const withCa = ({ cert }) => ({ tls: { mode: 'files', secretName: MOUNTED, caBundle: cert } });
    try {
      await succeeded(installation.apply(withCa(stranger)));
      await installation.startReplicas(1);
      const before = String(await failedCalls(cluster.plane));
      await until(
        'a probe to fail',
        async () => String(await failedCalls(cluster.plane)) !== before,
      );
      expect(await deleteStatus()).toBe(200);
      expect(isArmed(await installation.configuration())).toBe(false);

      await succeeded(installation.apply(withCa(authority)));
      await installation.untilReached();
    } finally {
      await installation.stop();
    }
  });
});
