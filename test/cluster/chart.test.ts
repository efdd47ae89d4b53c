import { readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import yaml from 'js-yaml';
import { version } from '../../package.json';
import { chartPolicySchema } from '../../sandbox/policy-schema';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { webhookConfigurations } from '../../src/operate/webhooks';
import { parsePolicy, policyFrom } from '../../src/policy/parse';
import { describeWith } from '../support/cluster';

const env = { KUBECONFIG: devNull };
const DEFAULTS = Object.fromEntries(
  Object.entries(chartPolicySchema().properties).map(([key, schema]) => [key, schema.default]),
);
const byIdentity = (text) =>
  Object.fromEntries(
    yaml
      .loadAll(text)
      .filter(Boolean)
      .map((object) => [`${object.kind}/${object.metadata.name}`, object]),
  );

describeWith('helm3', 'helm4', 'kubectl').each(['helm3', 'helm4'])('the chart under %s', (helm) => {
  const template = (values, ...flags) =>
    run(
      program(helm),
      [
        'template',
        'release-guard',
        'deploy/chart',
        '-n',
        'release-guard',
        '--kube-version=1.34.0',
        '-f',
        '-',
        ...flags,
      ],
      { env, input: JSON.stringify(values) },
    );
  const render = async (...args) => byIdentity((await succeeded(template(...args))).stdout);

  test("passes lint, and has the package's version", async () => {
    await succeeded(
      run(program(helm), ['lint', '--strict', '--kube-version=1.34.0', 'deploy/chart'], { env }),
    );
    expect(yaml.load(readFileSync('deploy/chart/Chart.yaml', 'utf8'))).toMatchObject({
      version,
      appVersion: version,
    });
  });

  test('agrees with the plain manifests (else: npm run manifests)', async () => {
    const { 'Namespace/release-guard': namespace, ...plain } = byIdentity(
      (await succeeded(run(program('kubectl'), ['kustomize', 'deploy'], { env }))).stdout,
    );
    expect(namespace).toBeDefined();
    expect(plain).toEqual(await render({}));
  });

  test('registers the same hooks as dev, and passes the whole policy on', async () => {
    const policy = {
      ...DEFAULTS,
      mode: 'warn',
      recordOwners: ['helm', 'MyOperator'],
      namespaceModes: { prod: 'enforce' },
      exempt: { users: ['o\'neil "x" \\ #'], groups: ['sre'], namespaces: ['lab'] },
    };
    const objects = await render({ policy });
    const withoutAddress = ({ webhooks }) =>
      webhooks.map((hook) => ({
        ...hook,
        clientConfig: hook.clientConfig.service?.path ?? hook.clientConfig.url,
      }));
    for (const configuration of Object.values(
      webhookConfigurations(policyFrom(policy), 'release-guard', { url: '', caBundle: '' }),
    )) {
      expect(withoutAddress(objects[`${configuration.kind}/release-guard`])).toEqual(
        withoutAddress(configuration),
      );
    }
    expect(yaml.load(objects['ConfigMap/release-guard-policy'].data['policy.yaml'])).toEqual(
      policy,
    );
  });

  test.each([
    ['audit', 'audit'],
    ['multi-tenant', 'enforce'],
    ['production', 'enforce'],
  ])('the ready-made values "%s" give a valid policy', async (name, mode) => {
    const objects = await render({}, '-f', `deploy/values/${name}.yaml`);
    expect(
      parsePolicy(objects['ConfigMap/release-guard-policy'].data['policy.yaml'], name).mode,
    ).toBe(mode);
  });

  test('the production values keep a claim, and no Deployment', async () => {
    const objects = await render({}, '-f', 'deploy/values/production.yaml');
    const { protect } = parsePolicy(
      objects['ConfigMap/release-guard-policy'].data['policy.yaml'],
      '',
    );
    const actionOn = (group, kind) =>
      protect({ ref: { group, kind, namespace: 'prod', name: 'x' }, user: 'alice' });
    expect(actionOn('', 'PersistentVolumeClaim')).toBe('keep');
    expect(actionOn('apps', 'Deployment')).toBe('allow');
  });

  test('with cert-manager, the Pods mount its Secret and may not touch the hooks', async () => {
    const objects = await render({ tls: { mode: 'cert-manager' } });
    const { spec } = objects['Certificate/release-guard'];
    expect(spec).toMatchObject({
      duration: '2160h',
      issuerRef: { name: 'release-guard' },
      dnsNames: expect.arrayContaining(['release-guard.release-guard.svc']),
    });
    expect(objects['Issuer/release-guard'].spec.ca.secretName).toBe(
      objects['Certificate/release-guard-ca'].spec.secretName,
    );
    expect(objects['Deployment/release-guard'].spec.template.spec.volumes).toContainEqual({
      name: 'tls',
      secret: { secretName: spec.secretName },
    });
    expect(
      objects['MutatingWebhookConfiguration/release-guard'].metadata.annotations[
        'cert-manager.io/inject-ca-from'
      ],
    ).toBe('release-guard/release-guard');
    const { rules } = objects['ClusterRole/release-guard'];
    const onWebhooks = rules.filter(({ resources }) => /webhookconf/.test(resources.join()));
    expect(onWebhooks.map(({ verbs }) => verbs)).toEqual([['get']]);
  });

  test.each([
    [{ policy: { mode: 'enforced' } }, /mode/],
    [{ policy: { directDelete: 'deny' } }, /directDelete/],
    [{ policy: { namespaceModes: { 'team-*': 'warn' } } }, /team-\*/],
    // These go into CEL as they are written, where any other spelling would match nothing.
    [{ policy: { mode: 'Warn' } }, /mode/],
    [{ policy: { namespaceModes: { Prod: 'warn' } } }, /Prod/],
    [{ policy: { namespaceModes: { prod: 'Warn' } } }, /namespaceModes/],
    [{ policy: { exempt: { namespaces: ['Lab'] } } }, /namespaces/],
    [{ policy: { exempt: { users: [' admin'] } } }, /users/],
    [{ replicas: 0 }, /replicas/],
    [{ tls: { mode: 'files' } }, /tls.mode=files needs/],
  ])('%j is refused before anything is installed', async (values, message) => {
    expect(await template(values)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
