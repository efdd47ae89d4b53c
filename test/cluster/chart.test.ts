import { readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import yaml from 'js-yaml';
import { version } from '../../package.json';
import { chartPolicySchema } from '../../sandbox/policy-schema';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { webhookConfigurations } from '../../src/commands/shared/webhooks';
import { parsePolicy, policyFrom } from '../../src/commands/shared/policy-file';
import { describeWith } from '../support/cluster';

const env = { KUBECONFIG: devNull };
const DIGEST = `sha256:${'0123456789abcdef'.repeat(4)}`;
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

  test('registers the same hooks as dev, but fails open, and passes the whole policy on', async () => {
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
      const rendered = objects[`${configuration.kind}/release-guard`];
      expect(withoutAddress(rendered)).toEqual(
        withoutAddress(configuration).map((hook) => ({ ...hook, failurePolicy: 'Ignore' })),
      );
      expect(rendered.metadata.annotations['release-guard.io/fails-closed']).toBe(
        'owned.release-guard.io',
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

  test('with cert-manager, the Pods mount its Secret', async () => {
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
  });

  const podOf = (objects) => objects['Deployment/release-guard'].spec.template;
  const containerOf = (objects) => podOf(objects).spec.containers[0];
  const configurationsOf = (objects) => Object.values(objects).filter(({ webhooks }) => webhooks);
  const hooksOf = (objects) => configurationsOf(objects).flatMap(({ webhooks }) => webhooks);
  const platform = (name, values = {}) => render(values, '-f', `deploy/values/${name}.yaml`);

  /** Each group and resource in a hook's rules, as `group/resource`. */
  const resourcesOf = ({ rules }) =>
    rules.flatMap(({ apiGroups, resources }) =>
      apiGroups.flatMap((group) => resources.map((resource) => `${group}/${resource}`)),
    );

  test('the GKE Autopilot values leave no rule that Autopilot rejects, as the defaults do', async () => {
    const REJECTED =
      /\*|^\/(nodes|persistentvolumes)\b|\/(certificatesigningrequests|tokenreviews)\b/;
    const rejected = (objects) =>
      hooksOf(objects)
        .flatMap(resourcesOf)
        .filter((resource) => REJECTED.test(resource));
    const objects = await platform('gke-autopilot');
    expect(rejected(objects)).toEqual([]);
    expect(rejected(await render({}))).toContain('*/*');
    const { requests, limits } = containerOf(objects).resources;
    expect(requests.memory).toBe(limits.memory);
  });

  test('the AKS values turn its enforcer off for both configurations, and claim no selector', async () => {
    const objects = await platform('aks');
    expect(configurationsOf(objects).map(({ metadata }) => metadata.annotations)).toEqual(
      Array(2).fill({
        'admissions.enforcer/disabled': 'true',
        'release-guard.io/fails-closed': 'owned.release-guard.io',
        'release-guard.io/namespace': 'release-guard',
      }),
    );
    expect(hooksOf(objects).filter((hook) => 'namespaceSelector' in hook)).toEqual([]);
  });

  test('the OpenShift values ask for no user or group id, and open the way to its DNS', async () => {
    const objects = await platform('openshift');
    expect(JSON.stringify(podOf(objects))).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
    const ports = objects['NetworkPolicy/release-guard'].spec.egress.flatMap((rule) => rule.ports);
    expect(ports).toEqual(
      expect.arrayContaining([{ port: 5353, protocol: 'UDP' }, { port: 6443 }]),
    );
  });

  test('named resources narrow every hook but the stamp, and keep the statuses that matter', async () => {
    const resources = {
      core: ['pods', 'services'],
      apps: ['*'],
      batch: ['jobs'],
      policy: [],
      'example.com': ['widgets'],
    };
    const namespaceSelector = { matchLabels: { guarded: 'true' } };
    const hooks = hooksOf(await render({ webhooks: { resources, namespaceSelector } }));
    const named = ['apps/*', 'batch/jobs', '/pods', '/services', 'example.com/widgets'];
    expect(Object.fromEntries(hooks.map((hook) => [hook.name, resourcesOf(hook)]))).toEqual({
      'owned.release-guard.io': named,
      'other.release-guard.io': named,
      'grace.release-guard.io': [],
      'claims.release-guard.io': [],
      'volumes.release-guard.io': [],
      'restore.release-guard.io': [
        ...named,
        '/services/status',
        'apps/*/status',
        'batch/jobs/status',
      ],
      'stamp.release-guard.io': ['/secrets', '/configmaps'],
    });
    expect(hooks.map((hook) => hook.namespaceSelector)).toEqual(Array(7).fill(namespaceSelector));
  });

  test.each([
    [{ digest: DIGEST }, `release-guard@${DIGEST}`],
    [{ digest: DIGEST, tag: 'v2' }, `release-guard:v2@${DIGEST}`],
  ])('a digest pins the image: %j', async (image, reference) => {
    expect(containerOf(await render({ image })).image).toBe(reference);
  });

  test.each(['self', 'cert-manager'])(
    'common labels and annotations reach every object, the Pods and the server, but no selector (tls.mode=%s)',
    async (mode) => {
      const commonLabels = { 'example.com/cost-centre': '042', owner: 'platform' };
      const commonAnnotations = { note: 'a=b, "c": #\n$(HOME)' };
      const monitoring = { serviceMonitor: true, alerts: true, dashboard: true };
      const values = { monitoring, tls: { mode } };
      const objects = await render({ ...values, commonLabels, commonAnnotations });
      const plain = await render(values);

      // The chart's own keys stay as they are, `owner` among them.
      const withCommon = ({ metadata }) => ({
        ...metadata,
        labels: { ...commonLabels, ...metadata.labels },
        annotations: { ...commonAnnotations, ...metadata.annotations },
      });
      const withPod = (all) => [...Object.values(all), podOf(all)];
      expect(withPod(objects).map(({ metadata }) => metadata)).toEqual(
        withPod(plain).map(withCommon),
      );
      expect(objects['Secret/release-guard-barrier'].metadata.labels.owner).toBe('release-guard');

      const selectors = (all) => JSON.stringify(all).match(/"(matchLabels|selector)":{[^}]*}/g);
      expect(selectors(objects)).toEqual(selectors(plain));
      expect(containerOf(objects).args).toEqual([
        ...containerOf(plain).args,
        '--label=example.com/cost-centre=042',
        '--label=owner=platform',
        '--annotation=note=a=b, "c": #\n$$(HOME)',
      ]);
      const certificates = Object.values(objects).filter(({ kind }) => kind === 'Certificate');
      expect(certificates.map(({ spec }) => spec.secretTemplate)).toEqual(
        Array(mode === 'self' ? 0 : 2).fill({
          labels: commonLabels,
          annotations: commonAnnotations,
        }),
      );
    },
  );

  test.each([
    [{ secretName: 'siem' }, 'url', ['--notify-format=cloudevents']],
    [
      { secretName: 'siem', secretKey: 'hook', format: 'slack', verdicts: ['refuse', 'warn'] },
      'hook',
      ['--notify-format=slack', '--notify-on=refuse,warn'],
    ],
  ])('notify %j takes the URL from the Secret', async (notify, key, flags) => {
    const { args, env } = containerOf(await render({ notify }));
    expect(args.filter((arg) => arg.startsWith('--notify'))).toEqual(flags);
    expect(env).toEqual([
      { name: 'RELEASE_GUARD_NOTIFY_URL', valueFrom: { secretKeyRef: { name: 'siem', key } } },
    ]);
  });

  test('OpenReports come with their rights, and neither they nor notifications are on by default', async () => {
    const objects = await render({ openReports: { enabled: true } });
    expect(containerOf(objects).args).toContain('--open-reports');
    expect(objects['ClusterRole/release-guard'].rules).toContainEqual({
      apiGroups: ['openreports.io'],
      resources: ['reports', 'clusterreports'],
      verbs: ['get', 'list', 'create', 'update', 'patch', 'delete'],
    });
    expect(JSON.stringify(await render({ notify: { format: 'slack' } }))).not.toMatch(
      /--notify|NOTIFY_URL|--open-reports|openreports\.io|--label|--annotation/,
    );
  });

  test('common annotations that the server would refuse for their size are refused here', async () => {
    const { stderr } = await template({ commonAnnotations: { note: 'x'.repeat(16 * 1024) } });
    expect(stderr).toContain('16 KiB in all');
  });

  test.each([
    [{ image: { digest: 'abc' } }, /digest/],
    [{ commonLabels: { team: 'two words' } }, /team/],
    [{ commonLabels: { 'app.kubernetes.io/name': 'mine' } }, /cannot set app.kubernetes.io.name/],
    [{ commonAnnotations: { 'a=b': 'c' } }, /a=b/],
    [{ webhooks: { resources: { apps: ['Deployment'] } } }, /apps/],
    [{ webhooks: { resources: { apps: [] } } }, /names no resource/],
    [{ webhooks: { namespaceSelector: { guarded: 'true' } } }, /guarded/],
    [{ notify: { format: 'teams' } }, /format/],
    [{ notify: { verdicts: ['refused'] } }, /verdicts/],
    [{ commonAnnotations: { 'release-guard.io/stamp': 'x' } }, /the guard's own/],
    [{ notify: { url: 'https://example.com' } }, /url/],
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
