/** The guard takes over what commit 1a1fd65 stored. Additions pass; removals and changes fail. */
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { BUNDLE } from '../../sandbox/guard-process';
import { Helm } from '../../sandbox/helm';
import { exchange } from '../../sandbox/http';
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { run, succeeded, until } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { describeCluster, describeWith } from '../support/cluster';
import { nameOf, objectsIn, seriesIn, settingsIn } from '../support/offered';
import {
  fixture,
  fixturePath,
  fixtureText,
  jsonLines,
  keeping,
  missingFrom,
  PROSE,
} from '../support/released';
import { freshSecretData } from '../support/released-secret';

const offered = fixture('offered.json');

const OWN = `/api/v1/namespaces/${GUARD_NAMESPACE}`;
const TLS_SECRET = `${OWN}/secrets/${fixture('certificate-secret.json').name}`;
const DECISIONS = `/apis/release-guard.io/v1/namespaces/${GUARD_NAMESPACE}/guarddecisions`;
const CONFIG_MAPS = '/api/v1/namespaces/prod/configmaps';
const WEBHOOKS = ['mutating', 'validating'].map(
  (kind) => `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/release-guard`,
);

// Ids, overrides and retention depend on the date, so the guard runs on the day of the capture.
const ON_THE_DAY = [
  'env',
  `CLOCK_SHIFT=${Date.parse(offered.settledAt) - Date.now()}`,
  process.execPath,
  '--require',
  resolve('test/support/shifted-clock.js'),
  BUNDLE,
];

const decode = (base64) => Buffer.from(base64, 'base64').toString();
const linesOf = (text) => text.trimEnd().split(/\r?\n/);

describeWith('helm3', 'helm4')('the released chart values', () => {
  const effects = Object.entries(fixture('chart/effects.json'));

  describe.each([3, 4])('under Helm %i', (major) => {
    async function render(name) {
      const values = fixturePath(`chart/${name}.yaml`);
      const args = ['template', 'release-guard', 'deploy/chart', '-n', GUARD_NAMESPACE];
      const env = { HOME: tmpdir() };
      const rendering = run(program(`helm${major}`), [...args, '-f', values], { env });
      return (await succeeded(rendering)).stdout;
    }

    test.each(effects)('%s.yaml has the same effects', async (name, { settings, absent }) => {
      const manifest = await render(name);
      const names = objectsIn(manifest).map(nameOf);
      expect(missingFrom(settingsIn(manifest), settings)).toEqual([]);
      expect(names.filter((one) => absent.includes(one))).toEqual([]);
    });

    test('the defaults are accepted', async () => {
      const names = objectsIn(await render('defaults')).map(nameOf);
      expect(names).toContain('Deployment/release-guard');
    });

    test('exemptions reach the webhooks, and the alerts keep their names', async () => {
      const objects = objectsIn(await render('self'));
      const conditions = JSON.stringify(objects.flatMap(({ webhooks = [] }) => webhooks));
      for (const name of ['backup-robot', 'break-glass', 'staging']) {
        expect(conditions).toContain(name);
      }
      const { groups } = objects.find(({ kind }) => kind === 'PrometheusRule').spec;
      const alerts = groups.flatMap(({ rules }) => rules).map(({ alert }) => alert);
      expect(missingFrom(alerts, offered.alerts)).toEqual([]);
    });
  });
});

describeCluster('what commit 1a1fd65 stored', {}, (cluster) => {
  const secretData = freshSecretData(fixture('certificate-secret.json'));
  const newUids = new Map();
  let installation;
  let guard;

  const get = (path) => cluster.plane.must('GET', path);

  function cli(args, input) {
    const [executable, ...leading] = ON_THE_DAY;
    const env = cluster.plane.environment();
    return run(executable, [...leading, ...args], { env, input, cwd: fixturePath('.') });
  }

  async function create(collection, object) {
    const { uid, resourceVersion, managedFields, ...metadata } = object.metadata;
    // Only the manager of the one finalizer matters, so it creates everything.
    const path = `${collection}?fieldManager=backup-operator`;
    const created = await cluster.plane.must('POST', path, { ...object, metadata });
    newUids.set(uid, created.metadata.uid);
  }

  /** The API server picks UIDs, so a captured one is replaced by that of the object's copy. */
  function withNewUids(value) {
    const uid = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
    return JSON.parse(JSON.stringify(value).replace(uid, (old) => newUids.get(old) ?? old));
  }

  async function restoreReleases() {
    await cluster.plane.must('POST', '/api/v1/namespaces', { metadata: { name: 'prod' } });
    const records = fixture('records.json').filter(({ metadata }) => metadata.namespace === 'prod');
    for (const record of records) await create('/api/v1/namespaces/prod/secrets', record);
    for (const object of fixture('objects.json')) await create(CONFIG_MAPS, object);
  }

  async function restoreGuardState() {
    const { plane } = cluster;
    const { metadata, data } = withNewUids(fixture('surrenders.json'));
    await plane.must('PATCH', `${OWN}/configmaps/${metadata.name}`, { data });
    await plane.must('PATCH', TLS_SECRET, { data: secretData });
    await until('the CRD', async () => (await plane.call('GET', DECISIONS)).status === 200);
    for (const decision of withNewUids(fixture('decisions.json')))
      await create(DECISIONS, decision);
  }

  async function startGuard(...flags) {
    await installation.stopReplicas();
    [guard] = await installation.startReplicas(1, { command: ON_THE_DAY, flags });
    await installation.untilReached();
  }

  async function post(route, body) {
    const ca = decode(secretData['ca.crt']);
    const servername = `release-guard.${GUARD_NAMESPACE}.svc`;
    const url = `https://127.0.0.1:${guard.port}${await installation.pathOf(route)}`;
    return exchange(url, { method: 'POST', ca, servername }, body);
  }

  async function webhooks() {
    const configurations = await Promise.all(WEBHOOKS.map(get));
    return configurations.flatMap((configuration) => configuration.webhooks);
  }

  async function expectAdopted(data) {
    expect((await get(TLS_SECRET)).data).toEqual(data);
    const bundles = (await webhooks()).map(({ clientConfig }) => clientConfig.caBundle);
    expect(new Set(bundles)).toEqual(new Set([data['ca.crt']]));
  }

  beforeAll(async () => {
    await restoreReleases();
    installation = await new Installation(cluster.plane).listen();
    await succeeded(installation.apply());
    await restoreGuardState();
    await startGuard();
  });
  afterAll(() => installation?.stop());

  test('the certificate Secret is adopted, and not replaced', () => expectAdopted(secretData));

  describe('the stored decisions print whole', () => {
    const audit = async (format) => (await succeeded(cli(['audit', '-A', '-o', format]))).stdout;

    test('as JSON', async () => {
      const printed = JSON.parse(await audit('json'));
      expect(printed).toEqual(keeping(withNewUids(fixture('audit.json'))));
      expect(printed).toHaveLength(fixture('decisions.json').length);
    });

    test('as CSV, in which a new column may only come last', async () => {
      const printed = linesOf(await audit('csv')).map((line) => `${line},`);
      const released = linesOf(fixtureText('audit.csv')).map((line) => `${line},`);
      const starts = printed.map((line, index) => line.slice(0, released[index]?.length));
      expect(starts).toEqual(released);
    });

    test('as a table', async () => {
      const cells = (text) => linesOf(text).map((line) => line.split(/ {2,}/));
      expect(cells(await audit('table'))).toEqual(keeping(cells(fixtureText('audit.txt'))));
    });

    test('in the report', async () => {
      const page = cluster.plane.path('report.html');
      await succeeded(cli(['report', '--out', page]));
      const [, rows] = /id="rows">(.*?)<\/script>/s.exec(readFileSync(page, 'utf8'));
      expect(JSON.parse(rows)).toEqual(keeping(fixture('report-rows.json')));
    });
  });

  const commands = fixture('commands.json').map((command) => [command.args.join(' '), command]);
  test.each(commands)('%s prints the same JSON', async (_title, released) => {
    const { code, stdout, stderr } = await cli([...released.args, '-o', 'json'], released.input);
    expect({ code, stderr }).toMatchObject({ code: released.exitCode });
    expect(JSON.parse(stdout)).toEqual(keeping(withNewUids(released.output), PROSE));
  });

  test('doctor prints the same checks', async () => {
    const { stdout } = await cli(['doctor', '-o', 'json']);
    expect(JSON.parse(stdout)).toEqual(keeping(fixture('doctor.json'), [...PROSE, 'detail']));
  });

  test('a repeat is logged as before, and stored beside the unsigned decision, which stays as it was', async () => {
    const isRemoval = ({ rule }) => rule === 'finalizer-removal';
    const entry = jsonLines(fixtureText('log.jsonl')).find(isRemoval);
    const stored = fixture('decisions.json').find(({ spec }) => spec.id === entry.id);
    const path = `${CONFIG_MAPS}/web?fieldManager=kubectl-patch`;
    const removal = { metadata: { finalizers: null } };
    const { status } = await cluster.plane.call('PATCH', path, removal, { user: 'bob' });
    expect(status).toBe(403);

    const logged = await until('the entry', () => guard.decisions.find(isRemoval));
    expect(logged).toEqual(keeping(withNewUids(entry), [...PROSE, 'time', 'requestId', 'id']));

    const isStored = async () =>
      (await cluster.plane.call('GET', `${DECISIONS}/${logged.id}`)).status === 200;
    await until('the repeat to be stored', isStored);
    expect((await get(`${DECISIONS}/${entry.id}`)).spec).toEqual(withNewUids(stored.spec));
  });

  test('a surrender lets the last holder delete an object that bears other marks', async () => {
    await succeeded(new Helm(cluster.plane, 4, 'prod').uninstall('last'));
    expect((await cluster.plane.call('GET', `${CONFIG_MAPS}/given-up`)).status).toBe(404);
  });

  test('override and transfer write the same annotations', async () => {
    const annotationsAfter = async (...args) => {
      await succeeded(cli([...args, 'configmap/web', '-n', 'prod']));
      return Object.keys((await get(`${CONFIG_MAPS}/web`)).metadata.annotations);
    };
    expect({
      disown: await annotationsAfter('transfer', '--from', 'shop', '--disown'),
      override: await annotationsAfter('override', '--reason', 'a test'),
    }).toEqual(keeping(offered.annotations));
  });

  test('the webhooks and the routes are still there', async () => {
    const live = (await webhooks()).filter(({ name }) => name.startsWith('live.'));
    const registered = live.map(({ name, clientConfig, failurePolicy }) => ({
      name: name.slice('live.'.length),
      path: clientConfig.service.path.replace(/\/\w+$/, ''),
      failurePolicy,
    }));
    expect(registered).toEqual(keeping(offered.webhooks));
    const review = fixture('reviews.json')['delete-as-robot'];
    for (const { path } of offered.webhooks) {
      const { body } = await post(path, review);
      expect([path, body.response?.uid]).toEqual([path, review.request.uid]);
    }
    for (const route of offered.healthRoutes) {
      expect([route, (await guard.health(route)).status]).toEqual([route, 200]);
    }
  });

  test('the metrics keep their names and labels', async () => {
    // The counter of errors has no series until there is an error.
    expect((await post('/validate', {})).status).toBe(400);
    const { text } = await guard.health('/metrics');
    expect(seriesIn(text)).toEqual(keeping(offered.metrics));
  });

  test('a Secret in mid-rotation is adopted, and its rotation is finished', async () => {
    const rotating = freshSecretData(fixture('certificate-secret-rotating.json'));
    await installation.stopReplicas();
    await cluster.plane.must('PATCH', TLS_SECRET, { data: rotating });
    await startGuard();
    await expectAdopted(rotating);

    // A shorter lifetime shortens the time for which both authorities are trusted.
    await startGuard('--ca-lifetime=6s');
    const finished = await until('the rotation to finish', async () => {
      const { data } = await get(TLS_SECRET);
      return !data['next-ca.key'] && data;
    });
    expect(finished['ca.key']).toBe(rotating['next-ca.key']);
    expect(finished['ca.crt']).toBe(rotating['ca.crt']);
    const [, next] = decode(rotating['ca.crt']).split(/(?=-----BEGIN)/);
    const serving = new X509Certificate(decode(finished['tls.crt']));
    expect(serving.verify(new X509Certificate(next).publicKey)).toBe(true);
  });
});
