import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { sleep } from '../../src/util/time';
import { serviceHosts, splitPem } from '../../src/server/tls/certificates';
import { rotate, writeMaterial } from '../../src/server/tls/rotation';
import { DAY, HOUR } from '../../src/util/time';
import { describeCluster } from '../support/cluster';
import { startFaultyProxy } from '../support/faulty-proxy';
import { application } from '../support/gitops-parties';
import { configMap, configMaps, crd, marks, record } from '../support/objects';
import { newStage } from '../support/stage';
import { failedCalls, underTraffic } from '../support/traffic';

const NO_HARM = { lost: [], wrongRefusals: [] };
const FLAWLESS = { ...NO_HARM, failedCommands: [], unpruned: [] };
const OK = { status: 'ok' };
const CONFIGURATIONS = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
const OWN_CONFIG_MAPS = '/api/v1/namespaces/release-guard/configmaps';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

const TLS_SECRET = '/api/v1/namespaces/release-guard/secrets/release-guard-tls';
const LIFETIMES = { caLifetime: 1095 * DAY, certLifetime: 90 * DAY };

describeCluster('drills on the installed chart', {}, (cluster) => {
  let installation;
  let proxy;
  const decode = (text) => Buffer.from(text ?? '', 'base64').toString();
  const tlsSecret = async () => (await cluster.plane.must('GET', TLS_SECRET)).data;
  const configurations = async () =>
    JSON.parse(
      (await succeeded(cluster.plane.kubectl(['get', CONFIGURATIONS, '-o', 'json']))).stdout,
    ).items;
  const caBundles = async () => [
    ...new Set(
      (await configurations()).flatMap(({ webhooks }) =>
        webhooks.map((hook) => hook.clientConfig.caBundle),
      ),
    ),
  ];
  const logged = (pattern, replicas = installation.running) =>
    replicas
      .flatMap((replica) => replica.lines)
      .filter((line) => pattern.test(`${line.msg}: ${line.cause}`));

  /** Fails unless the certificate verifies against the Secret's bundle. */
  async function served(replica) {
    const socket = connect({
      host: '127.0.0.1',
      port: replica.port,
      servername: 'release-guard.release-guard.svc',
      ca: decode((await tlsSecret())['ca.crt']),
    });
    await once(socket, 'secureConnect');
    const certificate = socket.getPeerX509Certificate();
    socket.destroy();
    return certificate;
  }

  async function replaceReplicas(options, count = 2) {
    await installation.stopReplicas();
    const replicas = await installation.startReplicas(count, options);
    await installation.untilReached();
    return replicas;
  }

  /** Refuses ConfigMaps in the guard's namespace that lack a label. Returns how to lift that. */
  async function demandTeamLabel() {
    const { plane } = cluster;
    const metadata = { name: 'house' };
    const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] };
    await plane.must('POST', `${ADMISSION}/validatingadmissionpolicies`, {
      metadata,
      spec: {
        matchConstraints: {
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'release-guard' } },
          resourceRules: [{ ...rule, operations: ['CREATE', 'UPDATE'] }],
        },
        validations: [
          { expression: 'object.metadata.?labels.team.hasValue()', message: 'it needs a team' },
        ],
      },
    });
    await plane.must('POST', `${ADMISSION}/validatingadmissionpolicybindings`, {
      metadata,
      spec: { policyName: 'house', validationActions: ['Deny'] },
    });
    const isInForce = async () =>
      (await plane.call('POST', `${OWN_CONFIG_MAPS}?dryRun=All`, configMap('x'))).status === 422;
    await until('the policy to be in force', isInForce);
    return async () => {
      await plane.must('DELETE', `${ADMISSION}/validatingadmissionpolicybindings/house`);
      await until('the policy to be lifted', async () => !(await isInForce()));
    };
  }

  beforeAll(async () => {
    installation = await new Installation(cluster.plane).listen();
    proxy = await startFaultyProxy(cluster.plane);
    await succeeded(installation.apply());
  });
  afterAll(() => Promise.all([installation.stop(), proxy.stop()]));

  test('two replicas start at once on an empty Secret, and end with one CA', async () => {
    expect(await tlsSecret()).toBeUndefined();
    // Until a replica is reached, the hooks fail open, so that the install breaks no deploy.
    const during = await underTraffic(cluster, installation, async () => {
      await installation.startReplicas(2);
      await installation.untilReached();
    });
    expect(during).toMatchObject({ failedCommands: [], wrongRefusals: [] });
    expect(await underTraffic(cluster, installation, (aRound) => aRound())).toEqual(FLAWLESS);
    const bundle = (await tlsSecret())['ca.crt'];
    const [first, second] = await Promise.all(installation.running.map(served));
    expect([splitPem(decode(bundle)).length, await caBundles(), first.fingerprint]).toEqual([
      1,
      [bundle],
      second.fingerprint,
    ]);
    expect(logged(/wrote the certificate Secret/)).toHaveLength(1);
  });

  test('a certificate from a replica whose clock was two hours ahead is replaced', async () => {
    await installation.stopReplicas();
    const schedule = { hosts: serviceHosts('release-guard', 'release-guard'), ...LIFETIMES };
    const ahead = await rotate(undefined, schedule, Date.now() + 2 * HOUR, undefined);
    await cluster.plane.must('PATCH', TLS_SECRET, { data: writeMaterial(ahead) });
    const [replica] = await replaceReplicas();
    expect(Date.parse((await served(replica)).validFrom)).toBeLessThan(Date.now());
  });

  test('caBundle and the Secret come back unchanged after a forced upgrade resets them', async () => {
    const before = await tlsSecret();
    const resets = logged(/set caBundle/).length;
    await succeeded(installation.apply({}, '--force'));
    await until('caBundle to be set again', () => logged(/set caBundle/).length >= resets + 2);
    await until('the Secret to be filled again', tlsSecret);
    expect([await tlsSecret(), await caBundles(), logged(/lost a watch/)]).toEqual([
      before,
      [before['ca.crt']],
      [],
    ]);
  });

  test('certificate and CA rotate during a rolling restart, and no request fails', async () => {
    await installation.stopReplicas();
    await cluster.plane.must(
      'DELETE',
      '/api/v1/namespaces/release-guard/secrets/release-guard-tls',
    );
    const shortLived = { flags: ['--ca-lifetime=36s', '--cert-lifetime=12s'] };
    await replaceReplicas(shortLived);
    const firstAuthority = new X509Certificate(decode((await tlsSecret())['ca.crt']));
    const failuresBefore = await failedCalls(cluster.plane);
    const outcome = await underTraffic(cluster, installation, async (aRound) => {
      for (const old of installation.running) {
        await installation.startReplicas(1, shortLived);
        await old.stop();
        expect(old.child.exitCode).toBe(0);
      }
      await until(
        'the first CA to be dropped',
        async () => !decode((await tlsSecret())['ca.crt']).includes(firstAuthority.toString()),
        60_000,
      );
      await aRound();
    });
    expect(outcome).toEqual(FLAWLESS);
    expect(await failedCalls(cluster.plane)).toEqual(failuresBefore);
    for (const replica of installation.running) {
      expect((await served(replica)).issuer).not.toBe(firstAuthority.subject);
      expect(logged(/loaded the serving certificate/, [replica]).length).toBeGreaterThan(2);
    }
  });

  test('a replica is killed, and then the API server restarts', async () => {
    await installation.stopReplicas();
    await cluster.plane.must(
      'DELETE',
      '/api/v1/namespaces/release-guard/secrets/release-guard-tls',
    );
    await replaceReplicas({ server: proxy.url });
    const outcome = await underTraffic(cluster, installation, async (aRound) => {
      await aRound();
      await installation.running[0].stop('SIGKILL');
      await aRound();
      await cluster.plane.restartApiServer();
      await aRound();
    });
    expect(outcome).toMatchObject(NO_HARM);
    expect(logged(/lost the watch/).length).toBeGreaterThan(0);
  });

  test('the watch gets 410 Gone, and then stalls silently, and no command fails', async () => {
    const loads = logged(/loaded the release records/).length;
    const outcome = await underTraffic(cluster, installation, async (aRound) => {
      proxy.expireWatches();
      await until('a new load', () => logged(/loaded the release records/).length >= loads + 2);
      await aRound();
      proxy.stallWatches();
      await aRound();
    });
    expect(outcome).toEqual(FLAWLESS);
    expect([
      logged(/too old resource version/).length > 0,
      logged(/a barrier did not come back/).length > 0,
    ]).toEqual([true, true]);
  });

  test('an idle guard notices a stalled watch within 15 s, stays ready, and asks for retries until it is back', async () => {
    const t = await newStage(cluster);
    await t.install('a', configMaps('own'));
    // A new list would bring the guard up to date just as well, so those are held too.
    let resume;
    const outage = new Promise((resolve) => (resume = resolve));
    proxy.delayFor = (url) => /labelSelector=owner/.test(url) && !/watch=true/.test(url) && outage;
    let uninstall;
    try {
      proxy.isStalling = true;
      proxy.stallWatches();
      await until('the guard to notice', () => logged(/stalled: silent/).length, 15_000);
      const { status, body } = await t.plane.call('DELETE', t.path('own'));
      expect([
        status,
        body.details?.retryAfterSeconds,
        (await installation.running[0].health('/readyz')).status,
      ]).toEqual([503, 1, 200]);
      uninstall = t.helm.uninstall('a');
      await until(
        'a retry to be asked of Helm',
        () =>
          installation.running[0].decisions.filter(
            ({ verdict, object }) => verdict === 'retry' && object.namespace === t.ns,
          ).length > 1,
      );
    } finally {
      proxy.isStalling = false;
      resume();
    }
    expect([(await uninstall).code, await t.remaining()]).toEqual([0, []]);
  });

  test('a chunk that does not come delays only the verdicts that depend on its release', async () => {
    await replaceReplicas({ server: proxy.url }, 1);
    const t = await newStage(cluster);
    const shared = await t.adopt();
    await t.create(configMap('slows', marks('slow', t.ns)));
    const secrets = `/api/v1/namespaces/${t.ns}/secrets`;
    const { metadata, data } = record({
      name: 'slow',
      namespace: t.ns,
      objects: configMaps('slows'),
    });
    const bytes = Buffer.from(decode(data.release), 'base64');
    const chunkName = `${metadata.name}.2`;
    await t.plane.must('POST', secrets, {
      metadata: { name: chunkName, labels: { owner: 'helm', key: metadata.name } },
      data: { chunk: bytes.subarray(40).toString('base64') },
    });
    let deliver;
    const delivery = new Promise((resolve) => (deliver = resolve));
    proxy.delayFor = (url) => url.includes(`/secrets/${chunkName}`) && delivery;
    const extraChunks = Buffer.from(JSON.stringify([chunkName])).toString('base64');
    const chunk = bytes.subarray(0, 40).toString('base64');
    await t.plane.must('POST', secrets, { metadata, data: { chunk, extraChunks } });

    try {
      await succeeded(t.helm.uninstall('a'));
      expect([await shared(), await t.get('own')]).toEqual(['kept', undefined]);
      expect((await t.plane.call('DELETE', t.path('slows'))).status).toBe(503);
    } finally {
      deliver();
    }
    const { stderr } = await succeeded(t.kubectl(['delete', 'configmap', 'slows']));
    expect(stderr).toContain(`held by release ${t.ns}/slow`);
  });

  test("an API server that takes two seconds for the guard's writes fails no uninstall", async () => {
    const [replica] = await replaceReplicas({ server: proxy.url }, 1);
    const t = await newStage(cluster);
    const shared = await t.adopt();
    proxy.delayFor = (url) => url.includes('/release-guard-barrier') && sleep(2000);
    try {
      await succeeded(t.helm.uninstall('a'));
    } finally {
      proxy.delayFor = () => undefined;
    }
    expect([await shared(), await t.get('own')]).toEqual(['kept', undefined]);
    expect(logged(/cannot write the barrier/, [replica])).toEqual([]);
  });

  test('a house policy refuses the barrier: verdicts stay true, doctor names it, and commonLabels mend it', async () => {
    const { plane } = cluster;
    const t = await newStage(cluster);
    const shared = await t.adopt();
    await t.install('c', configMaps('given'));
    await t.install('d', configMaps('given'), '--take-ownership');
    const given = await t.track('given');
    await replaceReplicas({}, 1);
    const lift = await demandTeamLabel();
    const gauge = async () =>
      /^release_guard_barrier_failing (\d)/m.exec(
        (await installation.running[0].health('/metrics')).text,
      )[1];
    const doctor = async () => {
      const rows = JSON.parse((await t.cli(['doctor', '-o', 'json'])).stdout);
      return Object.fromEntries(rows.map((row) => [row.check, row]));
    };
    const routes = { '/validate': OK, '/mutate': OK, '/stamp': OK };

    try {
      await succeeded(t.helm.uninstall('a'));
      expect([await shared(), await t.get('own'), await gauge()]).toEqual(['kept', undefined, '1']);
      // The owner's surrender cannot be stored. The object is kept all the same, and Helm ends.
      await succeeded(t.helm.uninstall('d'));
      expect(await given()).toBe('kept');
      expect(logged(/could not store a note.*needs a team/)).not.toEqual([]);
      const refused = /barrier ConfigMap: .*'house'.*needs a team.*its notes: .*needs a team/;
      expect(await doctor()).toMatchObject({
        ...routes,
        barrier: {
          status: 'failed',
          detail: expect.stringMatching(refused),
          fix: expect.stringContaining('commonLabels'),
        },
      });

      await installation.stopReplicas();
      const marked = { labels: { team: 'platform' }, annotations: { ask: 'a=b,c' } };
      const values = { commonLabels: marked.labels, commonAnnotations: marked.annotations };
      await succeeded(installation.apply(values));
      // The guard must also label what it makes by itself.
      await plane.must('DELETE', `${OWN_CONFIG_MAPS}/release-guard-surrenders`);
      await plane.must('DELETE', '/api/v1/namespaces/release-guard/secrets/release-guard-tls');
      await replaceReplicas({}, 1);
      expect([await doctor(), await gauge()]).toMatchObject([{ ...routes, barrier: OK }, '0']);
      await t.install('e', configMaps('shared'), '--take-ownership');
      await succeeded(t.helm.uninstall('e'));
      expect(await shared()).toBe('kept');
      await succeeded(t.helm.uninstall('b'));
      expect(await shared()).toBe('lost');

      const labelled = (path) =>
        until(`a labelled object in ${path}`, async () => {
          const { items } = await plane.must('GET', `${path}?labelSelector=team`);
          return items.length > 0 && items.map(({ metadata }) => metadata);
        });
      expect(await labelled(OWN_CONFIG_MAPS)).toMatchObject([
        { name: 'release-guard-barrier', ...marked },
        { name: 'release-guard-policy', ...marked },
        { name: 'release-guard-runs', ...marked },
        { name: 'release-guard-surrenders', ...marked },
      ]);
      for (const path of [
        '/api/v1/namespaces/release-guard/secrets',
        '/apis/release-guard.io/v1/namespaces/release-guard/guarddecisions',
        `/api/v1/namespaces/${t.ns}/events`,
      ])
        expect((await labelled(path))[0]).toMatchObject(marked);
    } finally {
      await lift();
    }
  });

  // The second also restarts the API server, whose cache the first leaves wrong.
  test.each([
    ['is left running', false],
    ['is restarted', true],
  ])(
    'etcd is restored while the API server %s, its revision passes the old one, and no object is lost',
    async (_name, stopsApiServer) => {
      const { plane } = cluster;
      const t = await newStage(cluster);
      const definitions = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
      const applications = `/apis/argoproj.io/v1/namespaces/${t.ns}/applications`;
      await plane.call('POST', definitions, crd('argoproj.io', 'Application'));
      await t.install('b', configMaps('shared', 'given'));
      await t.install('a', configMaps('own', 'shared', 'wanted'), '--take-ownership');
      await t.install('c', configMaps('given'), '--take-ownership');
      await plane.must('POST', applications, {
        ...application('web', {
          namespace: t.ns,
          wants: [configMap('wanted', { namespace: t.ns })],
        }),
        apiVersion: 'argoproj.io/v1',
      });
      const [shared, wanted, given] = await Promise.all(['shared', 'wanted', 'given'].map(t.track));
      const [replica] = await replaceReplicas({ server: proxy.url }, 1);
      await succeeded(t.helm.uninstall('c'));
      plane.backUpEtcd();

      // The restore undoes these: a holder of each kind goes, and the note of c's surrender.
      await succeeded(t.helm.uninstall('b'));
      await plane.must('DELETE', `${applications}/web`);
      await plane.must('PATCH', `${OWN_CONFIG_MAPS}/release-guard-surrenders`, { data: null });
      await plane.call('DELETE', `${t.path('own')}?dryRun=All`);
      const write = async () => {
        const { metadata } = await t.create({ metadata: { generateName: 'filler-' } });
        return Number(metadata.resourceVersion);
      };
      const oldRevision = await write();

      // The guard gets no answer until the revision is past the old one, so that tells it nothing.
      let letThrough;
      const passed = new Promise((resolve) => (letThrough = resolve));
      proxy.delayFor = (url) => !url.includes('watch=true') && passed;
      const linesBefore = replica.lines.length;
      try {
        await plane.restoreEtcd({ stopsApiServer });
        while ((await write()) < oldRevision + 20);
      } finally {
        letThrough();
      }

      const loads = () =>
        logged(/loaded the (release|GitOps)/, [{ lines: replica.lines.slice(linesBefore) }]);
      await until('the idle guard to load everything again', () => loads().length >= 3);
      await installation.untilReached();
      await succeeded(t.helm.upgrade('a', configMaps('new')));
      expect([await shared(), await wanted(), await t.get('own')]).toEqual([
        'kept',
        'kept',
        undefined,
      ]);
      // Only the note lets b delete what is marked for c.
      await succeeded(t.helm.uninstall('b'));
      expect(await given()).toBe('lost');
    },
  );

  test('with every replica down, only deletes of owned objects wait', async () => {
    const t = await newStage(cluster);
    const shared = await t.adopt();
    await installation.stopReplicas();
    expect([(await t.helm.uninstall('a')).code, await shared()]).toEqual([1, 'kept']);

    const {
      metadata: { uid },
    } = await t.create(configMap('parent'));
    await t.create(
      configMap('child', {
        ...marks('b', t.ns),
        ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid }],
      }),
    );
    await t.plane.must('DELETE', t.path('parent'));
    expect(await t.gone('child')).toBe(true);

    const leases = `/apis/coordination.k8s.io/v1/namespaces/${t.ns}/leases`;
    await t.plane.must('POST', leases, {
      metadata: { name: 'leader', ...marks('b', t.ns) },
      spec: { holderIdentity: 'one' },
    });
    await t.plane.must('PATCH', `${leases}/leader`, { spec: { holderIdentity: 'two' } });
    await t.plane.must('DELETE', `${leases}/leader`);

    await succeeded(t.helm.upgrade('b', [configMap('shared', {}, { key: 'new' })]));
    await t.plane.must('PUT', t.path('own'), configMap('own'));

    await t.plane.must('DELETE', `/api/v1/namespaces/${t.ns}`);
    expect(await t.gone(`/api/v1/namespaces/${t.ns}`)).toBe(true);
  });

  test('with every replica down the chart upgrades and uninstalls, and no webhook configuration is left', async () => {
    const checksum = async () =>
      (
        await cluster.plane.must(
          'GET',
          '/apis/apps/v1/namespaces/release-guard/deployments/release-guard',
        )
      ).spec.template.metadata.annotations;
    const before = await checksum();
    await succeeded(
      installation.apply(
        {
          policy: { directDeletes: 'deny' },
          priorityClassName: 'system-cluster-critical',
          networkPolicy: { enabled: false },
        },
        '--server-side=false',
      ),
    );
    expect(await checksum()).not.toEqual(before);
    expect(
      (await cluster.plane.call('GET', '/apis/scheduling.k8s.io/v1/priorityclasses/release-guard'))
        .status,
    ).toBe(404);
    await succeeded(installation.helm.uninstall('release-guard', '--wait'));
    expect(await configurations()).toEqual([]);
  });

  test('under Helm 3, running replicas keep caBundle through an upgrade and leave nothing after an uninstall', async () => {
    await installation.stop();
    installation = await new Installation(cluster.plane, 3).listen();
    await succeeded(installation.apply());
    await replaceReplicas();
    const before = await caBundles();
    await succeeded(installation.apply({ policy: { mode: 'warn' } }));
    expect(await caBundles()).toEqual(before);
    await succeeded(installation.helm.uninstall('release-guard'));
    await Promise.all(installation.running.map((replica) => replica.stop()));
    const { stdout } = await succeeded(
      cluster.plane.kubectl([
        'get',
        `${CONFIGURATIONS},secrets,configmaps`,
        '-n',
        'release-guard',
        '-o',
        'name',
      ]),
    );
    // The record of runs and the key belong to the audit trail, which stays.
    expect(stdout.trim().split('\n')).toEqual([
      'secret/release-guard-seal',
      'configmap/kube-root-ca.crt',
      'configmap/release-guard-runs',
      'configmap/release-guard-seal',
    ]);
  });
});
