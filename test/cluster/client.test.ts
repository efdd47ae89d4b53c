import { readdirSync, readFileSync, statSync } from 'node:fs';
import { BUNDLE, GuardProcess, untilUnguarded } from '../../sandbox/guard-process';
import { run, until } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { HOUR, SECOND } from '../../src/util/time';
import { makeCertificate } from '../../src/server/tls/certificates';
import { describeCluster } from '../support/cluster';
import { startGateway } from '../support/gateway';
import { startIssuer } from '../support/issuer';
import { ACCEPTED, REFUSED, V1 } from '../support/kubeconfig-cases';
import { newDesk } from '../support/kubeconfig-desk';
import { configMaps } from '../support/objects';
import { newStage } from '../support/stage';

const OPTIONS = {
  auditRules: [{ level: 'Metadata', resources: [{ group: 'release-guard.io' }] }],
  apiServerFlags: (plane) => [`--client-ca-file=${plane.path('ca.crt')}`],
};

describeCluster('the API client', OPTIONS, (cluster) => {
  let gateway;
  const tokenOf = (user) =>
    JSON.parse(readFileSync(cluster.plane.kubeconfig(user), 'utf8')).users[0].user.token;

  beforeAll(async () => {
    gateway = await startGateway(cluster.plane);
  });
  afterAll(() => gateway?.stop());

  describe('a kubeconfig, beside kubectl', () => {
    let shared;
    let runs = 0;
    const desks = [];

    beforeAll(async () => {
      const { plane } = cluster;
      const issue = (name, usage) =>
        makeCertificate(plane.authority, [name], Date.now(), HOUR, usage);
      const tokenPath = '/api/v1/namespaces/default/serviceaccounts/default/token';
      shared = {
        tokens: { alice: tokenOf('alice'), bob: tokenOf('bob') },
        jwt: (await plane.must('POST', tokenPath, { spec: {} })).status.token,
        carol: await issue('carol', 'clientAuth'),
        proxyPair: await issue('localhost'),
        gatewayUrl: gateway.url,
      };
    });
    afterAll(() => Promise.all(desks.map((desk) => desk.clear())));

    function openDesk() {
      desks.push(newDesk(cluster.plane, shared));
      return desks.at(-1);
    }

    const kubectl = (desk, how) => desk.run([program('kubectl'), 'auth', 'whoami', '-ojson'], how);

    /** The command reads in a namespace of its own, by which the audit log tells who it was. */
    async function ours(desk, how) {
      const namespace = `run-${++runs}`;
      const args = ['audit', '--guard-namespace', namespace];
      const result = await desk.run([process.execPath, BUNDLE, ...args], how);
      const findEvent = () =>
        cluster.plane
          .auditLog()
          .find((event) => event.objectRef.namespace === namespace && event.user.username);
      async function user() {
        const event = await until(
          `a request from a command that said: ${result.output}`,
          findEvent,
        );
        return event.impersonatedUser ?? event.user;
      }
      return { ...result, user, findEvent };
    }

    test.concurrent.each(ACCEPTED)('%s', async (_name, expected, prepare) => {
      const desk = openDesk();
      const how = await prepare(desk);
      const reference = await kubectl(desk, how);
      expect(reference).toMatchObject({ code: 0, seen: { via: how.via } });
      const { userInfo } = JSON.parse(reference.stdout.replace(/^[^{]*/, '')).status;
      expect(userInfo).toMatchObject(expected);

      const result = await ours(desk, how);
      expect(await result.user()).toEqual(userInfo);
      expect(result.seen).toEqual(reference.seen);
      expect(result.output).not.toContain('Warning');
      if (how.note) expect(result.stderr).toContain(how.note);
    });

    test.concurrent.each(REFUSED)('%s is an error', async (_name, message, prepare) => {
      const desk = openDesk();
      const how = await prepare(desk);
      expect((await kubectl(desk, how)).code).toBe(1);
      const result = await ours(desk, how);
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
      expect(result.findEvent()).toBeUndefined();
    });

    test('a plugin is asked again when its token is refused', async () => {
      const desk = openDesk();
      const how = desk.use({ user: { exec: desk.plugin({ token: shared.tokens.bob }) } });
      desk.plugin({ token: 'revoked' }, V1, 'first-answer');
      const reference = await desk.run([program('kubectl'), 'get', 'namespaces'], how);
      desk.plugin({ token: 'revoked' }, V1, 'first-answer');
      const result = await ours(desk, how);
      expect([reference.code, (await result.user()).username]).toEqual([0, 'bob']);
    });

    test('a plain kubeconfig needs no kubectl', async () => {
      const desk = openDesk();
      const result = await ours(desk, { env: { ...desk.use().env, PATH: '/absent' } });
      expect((await result.user()).username).toBe('alice');
    });

    test.each(['SIGINT', 'SIGKILL'])(
      'after %s, no kubectl and no socket is left',
      async (signal) => {
        const desk = openDesk();
        const tokenFile = desk.write('tmp/token', tokenOf('admin'));
        const { env } = desk.use({ user: { tokenFile } });
        const args = [BUNDLE, 'audit', '--follow', '--guard-namespace', 'default'];
        const running = run(process.execPath, args, {
          env: { ...env, PATH: desk.searchPath, TMPDIR: desk.path('tmp') },
        });
        const isProxyRunning = async () =>
          (await run('ps', ['-A', '-ww', '-o', 'args'])).stdout
            .split('\n')
            .some((line) => line.startsWith('kubectl proxy') && line.includes(desk.path('tmp')));
        await until('kubectl to start', isProxyRunning);
        const folder = readdirSync(desk.path('tmp')).find((name) => name !== 'token');
        expect(statSync(desk.path(`tmp/${folder}`)).mode & 0o777).toBe(0o700);

        running.child.kill(signal);
        await running;
        await until('kubectl to end', async () => !(await isProxyRunning()));
        expect(readdirSync(desk.path('tmp'))).toEqual(['token']);
      },
    );

    describe('with an expired id-token', () => {
      const EXPIRED = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.e30`;
      let issuer;
      beforeEach(async () => (issuer = await startIssuer(shared.proxyPair, shared.jwt)));
      afterEach(() => issuer.stop());

      function expired(desk, refreshToken, path) {
        const config = {
          'id-token': EXPIRED,
          'refresh-token': refreshToken,
          'client-id': 'cli',
          'idp-issuer-url': issuer.url,
          'idp-certificate-authority': cluster.plane.path('ca.crt'),
        };
        const { env } = desk.use({ user: { 'auth-provider': { name: 'oidc', config } } });
        return { env: { ...env, ...(path && { PATH: path }) } };
      }

      test('it is renewed once, and kubectl still works afterwards', async () => {
        const desk = openDesk();
        const how = expired(desk, 'refresh-0');
        const result = await ours(desk, how);
        expect((await result.user()).username).toBe('system:serviceaccount:default:default');
        expect(readFileSync(how.env.KUBECONFIG, 'utf8')).toContain('refresh-1');
        expect([(await kubectl(desk, how)).code, issuer.renewals]).toEqual([0, 1]);
      });

      test.each([
        ['a revoked refresh token', 'revoked', undefined, 'failed to refresh token'],
        ['no kubectl', 'refresh-0', '/absent', 'needs kubectl, which is not on PATH'],
      ])('%s is an error', async (_name, refreshToken, path, message) => {
        const desk = openDesk();
        const result = await ours(desk, expired(desk, refreshToken, path));
        expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
        expect([result.findEvent(), issuer.renewals]).toEqual([undefined, 0]);
      });
    });
  });

  describe('with a guard that reaches the API server through a gateway', () => {
    const HELD = Array.from({ length: 43 }, (_, index) => `held-${index}`);
    const isBarrier = (line) => line.startsWith('PATCH') && line.includes('barrier');
    let t;
    let kubeconfig;

    beforeAll(async () => {
      const { plane } = cluster;
      kubeconfig = plane.writeKubeconfig('gateway', tokenOf('admin'), gateway.url);
      const policy = plane.write('policy.json', JSON.stringify({ directDeletes: 'deny' }));
      const args = ['dev', '--kubeconfig', kubeconfig, '--port', '0', '--policy', policy];
      cluster.guard = await new GuardProcess(args, plane.environment()).ready();
      t = await newStage(cluster);
      await t.adopt();
      await t.install('many', configMaps(...HELD));
    });
    afterEach(() => Object.assign(gateway, { throttle: () => undefined, hold: () => false }));
    afterAll(async () => {
      await cluster.guard?.stop();
      await untilUnguarded(cluster.plane);
    });

    const viaGateway = (...args) => t.cli([...args, '-n', t.ns, '--kubeconfig', kubeconfig]);
    const statusOfDelete = async (name) => (await t.plane.call('DELETE', t.path(name))).status;

    /** Answers 429 to each request the first time that it comes. */
    function throttleOnce(isChosen, secondsFor) {
      const refused = new Set();
      gateway.throttle = (line) => {
        if (!isChosen(line) || refused.delete(line)) return undefined;
        refused.add(line);
        return secondsFor(line);
      };
    }

    test('a command waits as long as a 429 asks, and then gives the same result', async () => {
      const calm = await viaGateway('plan', 'a', '--uninstall', '-ojson');
      const isFirstCall = (line) => line.includes('validatingwebhookconfigurations');
      const isCommands = (line) => !line.includes('watch=true');
      let hasWaited = false;
      throttleOnce(isCommands, (line) => {
        if (hasWaited || !isFirstCall(line)) return 0;
        hasWaited = true;
        return 1;
      });
      gateway.requests.length = 0;
      const throttled = await viaGateway('plan', 'a', '--uninstall', '-ojson');
      expect(calm).toMatchObject({ code: 1, stdout: expect.stringContaining('shared') });
      expect(throttled).toMatchObject({ code: 1, stdout: calm.stdout });
      const [refused, repeated] = gateway.requests.filter(({ line }) => isFirstCall(line));
      expect(repeated.at - refused.at).toBeGreaterThan(0.95 * SECOND);
    });

    test('a throttled write is sent again', async () => {
      throttleOnce(
        (line) => line.startsWith('PATCH'),
        () => 0,
      );
      const result = await viaGateway('override', 'configmap/own', '--reason', 'a drill');
      expect(result).toMatchObject({ code: 0 });
      expect(JSON.stringify((await t.meta('own')).annotations)).toContain('a drill');
    });

    test('a command that is throttled without end gives up, and says why', async () => {
      let attempts = 0;
      gateway.throttle = (line) => {
        if (!line.includes('validatingwebhookconfigurations')) return undefined;
        attempts++;
        return 0;
      };
      const result = await viaGateway('scan');
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('is too busy') });
      expect(attempts).toBe(11);
    });

    test("a barrier is retried, but not past the verdict's deadline", async () => {
      throttleOnce(isBarrier, () => 0);
      expect(await statusOfDelete(HELD[0])).toBe(403);
      // Had the guard waited, the API server would have given up on it, and answered 500.
      throttleOnce(isBarrier, () => 10);
      expect(await statusOfDelete(HELD[1])).toBe(503);
    });

    test('forty slow Events do not delay a verdict', async () => {
      const [last, ...forty] = HELD.slice(2);
      gateway.hold = (line) => /^POST .*\/events$/.test(line);
      // Each refusal makes an Event. Thirty and the two watches would fill a shared pool.
      const refusals = Promise.all(forty.map(statusOfDelete));
      await until('the Events to pile up', () => gateway.held >= 30);
      expect(await statusOfDelete(last)).toBe(403);
      expect(gateway.held).toBeGreaterThan(0);
      await refusals;
    });

    test.concurrent.each([
      ['plan a --uninstall | true', 1],
      ['plan a --uninstall -o json 2>&1 | true', 1],
      ['plan many --uninstall | true', 0],
      ['plan absent --uninstall 2>&1 | true', 2],
      ['audit --follow | head -1', 0],
      ...(process.platform === 'linux' ? [['plan many --uninstall > /dev/full', 2]] : []),
    ])('%s exits with %i', async (line, code) => {
      const [command, ...rest] = line.split(' ');
      const script = `"$0" "$1" ${command} -n ${t.ns} ${rest.join(' ')}`;
      const running = run('bash', ['-o', 'pipefail', '-c', script, process.execPath, BUNDLE], {
        env: t.plane.environment(),
      });
      // A follower notices that its reader has left only when it has more to print.
      if (command === 'audit') {
        await until('audit to end', async () => {
          await statusOfDelete(HELD[0]);
          return running.child.exitCode !== null;
        });
      }
      expect(await running).toMatchObject({ code });
    });
  });
});
