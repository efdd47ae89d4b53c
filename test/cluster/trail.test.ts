import { readFileSync } from 'node:fs';
import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { mapParallel } from '../../src/util/parallel';
import { describeCluster } from '../support/cluster';
import { configMaps } from '../support/objects';
import { accept, TestReceiver, TOKEN } from '../support/receiver';
import { REPORT_CRDS } from '../support/report-crds';
import { newStage } from '../support/stage';

const RECORDS = '/apis/release-guard.io/v1/namespaces/release-guard/guarddecisions';
const REPORTS = '/apis/openreports.io/v1alpha1';
const SECRET = 'hunter2-do-not-show';
const HOSTILE = "=cmd|' /C calc'!A0 <img src=x onerror=alert(1)>";

describeCluster(
  'the audit trail',
  { auditRules: [{ level: 'Metadata', users: ['alice'] }] },
  (cluster) => {
    let installation;
    let receiver;
    const VALUES = {
      policy: { directDeletes: 'deny', restoreKeys: ['*'] },
      notify: { secretName: 'receiver' },
      openReports: { enabled: true },
    };
    const audit = async (t, ...flags) =>
      JSON.parse((await succeeded(t.cli(['audit', '-o', 'json', ...flags]))).stdout);
    const logged = (t) =>
      installation.replicas
        .flatMap((replica) => replica.decisions)
        .filter(({ id, object }) => id && object.namespace === t.ns);
    const metrics = async () =>
      (await Promise.all(installation.running.map((replica) => replica.health('/metrics'))))
        .map(({ text }) => text)
        .join('');
    const metric = async (series) =>
      (await metrics())
        .split('\n')
        .filter((line) => line.startsWith(`release_guard_${series}`))
        .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    const total = (records) => records.reduce((sum, record) => sum + record.count, 0);
    const stored = (t) =>
      until('the records', async () => {
        const records = await audit(t, '-n', t.ns);
        return records.length && total(records) >= logged(t).length && records;
      });

    const notified = (t) => receiver.taken.filter(({ data }) => data.object.namespace === t.ns);

    async function grantReports(name, verbs, ...binding) {
      await cluster.plane.must('POST', '/apis/rbac.authorization.k8s.io/v1/clusterroles', {
        metadata: { name },
        rules: [{ apiGroups: ['openreports.io'], resources: ['reports', 'clusterreports'], verbs }],
      });
      await succeeded(cluster.plane.kubectl(['create', ...binding, name, `--clusterrole=${name}`]));
    }

    beforeAll(async () => {
      receiver = await new TestReceiver().start();
      installation = await new Installation(cluster.plane).listen();
      await succeeded(installation.apply(VALUES));
      await cluster.plane.must('POST', '/api/v1/namespaces/release-guard/secrets', {
        metadata: { name: 'receiver' },
        stringData: { url: receiver.url },
      });
      await installation.startReplicas(2);
      await installation.untilReached();
    });
    afterAll(() => Promise.all([installation.stop(), receiver.stop()]));

    test("one id ties Helm's warning to the log, the audit log, the Event and the record", async () => {
      const t = await newStage(cluster, 3);
      await t.adopt();
      expect(await metric('findings{type="contested"}')).toBe(2);
      const [id] = /rg-\w+/.exec(
        (await succeeded(t.helm.with({ user: 'alice' }).uninstall('a'))).stderr,
      );
      await stored(t);

      const line = logged(t).find((entry) => entry.id === id);
      expect(line).toMatchObject({ schema: 1, verdict: 'refuse', user: 'alice' });
      expect(await audit(t, id)).toMatchObject([
        {
          id,
          count: 1,
          user: 'alice',
          groups: ['system:masters', 'system:authenticated'],
          actor: `${t.ns}/a`,
          owner: `${t.ns}/b`,
          recent: [{ requestId: line.requestId }],
        },
      ]);
      expect(
        t.plane
          .auditLog()
          .find((event) => event.annotations?.['live.owned.release-guard.io/id'] === id),
      ).toMatchObject({
        responseStatus: { code: 404 },
        objectRef: { name: 'shared' },
        annotations: {
          'live.owned.release-guard.io/verdict': 'refuse',
          'live.owned.release-guard.io/actor': `${t.ns}/a`,
        },
      });
      expect((await t.kubectl(['describe', 'configmap/shared'])).stdout).toMatch(
        new RegExp(`Warning +GuardRefused .*${id}`),
      );
      expect((await t.plane.kubectl(['get', 'gd', '-n', 'release-guard'])).stdout).toMatch(
        new RegExp(
          `${id} +refuse +foreign-owner +ConfigMap +${t.ns} +shared +${t.ns}/b +${t.ns}/a +alice +1`,
        ),
      );
      expect(await metric('decisions_total{rule="foreign-owner",verdict="refuse"}')).toBe(1);
      expect(await metrics()).not.toMatch(
        new RegExp(`^release_guard.*(alice|shared|"${t.ns})`, 'm'),
      );

      const rules = async (...flags) => (await audit(t, ...flags)).map((record) => record.rule);
      expect(
        await Promise.all([
          rules('-A', '--since', '1h'),
          rules('-A', '--since', '2999-01-01'),
          rules('-A', '--user', 'alice'),
          rules('-A', '--verdict', 'warn'),
          rules(),
          rules('-A', '--release', 'b', '--object', 'cm/shared', '--rule', 'transfer'),
          rules('-A', '--release', 'other/b'),
          rules('-A', '--object', 'secret/shared'),
        ]),
      ).toEqual([
        ['transfer', 'foreign-owner'],
        [],
        ['foreign-owner'],
        ['transfer'],
        [],
        ['transfer'],
        [],
        [],
      ]);
    });

    test('reports appear once their CRD does, show a tenant its own, and lose what is mended', async () => {
      const t = await newStage(cluster);
      const path = (name) => `${REPORTS}/namespaces/${t.ns}/reports/release-guard-${name}`;
      const untilReport = (where, check) =>
        until(
          where,
          async () => {
            const { body } = await t.plane.call('GET', where);
            return body?.results && check(body.results) && body;
          },
          100_000,
        );
      const role = {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: { name: t.ns },
      };
      const rolePath = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${t.ns}`;
      await t.install('a', [...configMaps('shared'), role]);
      await t.install('b', configMaps('shared'), '--take-ownership');
      await t.plane.call('DELETE', rolePath);
      for (const definition of REPORT_CRDS) {
        await t.plane.must(
          'POST',
          '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
          definition,
        );
      }
      await grantReports('tenant', ['get', 'list'], 'rolebinding', '--user=nobody', '-n', t.ns);

      const findings = await untilReport(path('findings'), () => true);
      expect(findings.results).toMatchObject([
        { policy: 'contested', result: 'fail', resources: [{ kind: 'ConfigMap', name: 'shared' }] },
      ]);
      const [, ...fix] = findings.results[0].properties.fix.split(' ');
      expect((await succeeded(t.cli(fix))).stdout).toContain(`${t.ns}/b`);
      await untilReport(`${REPORTS}/clusterreports/release-guard-decisions`, (results) =>
        results.some(({ rule, resources }) => rule === 'refuse' && resources[0].name === t.ns),
      );

      const refusals = (replica) =>
        replica.decisions.filter(({ object, code }) => code === 403 && object.namespace === t.ns);
      for (const replica of installation.running) {
        installation.chosenReplica = replica;
        installation.cutConnections();
        await until('a refusal from each replica', async () => {
          await t.plane.call('DELETE', t.path('shared'));
          return refusals(replica).length > 0;
        });
      }
      installation.chosenReplica = undefined;
      await succeeded(t.helm.upgrade('a', [role]));
      const refused = installation.running.flatMap(refusals);
      const decisions = await untilReport(
        path('decisions'),
        (results) =>
          results.length === 3 &&
          results.some(({ properties }) => properties.count === String(refused.length)),
      );
      expect(decisions.summary).toEqual({ fail: 2, warn: 1, pass: 0, error: 0, skip: 0 });
      expect(decisions.results.map(({ properties }) => properties.resultID).sort()).toEqual(
        [...new Set(logged(t).map(({ id }) => id))].sort(),
      );
      await t.gone(path('findings'));

      const asTenant = (where) => t.plane.call('GET', where, undefined, { user: 'nobody' });
      const own = await asTenant(`${REPORTS}/namespaces/${t.ns}/reports`);
      expect(own.body.items.map(({ metadata }) => metadata.name)).toEqual([
        'release-guard-decisions',
      ]);
      expect((await asTenant(`${REPORTS}/reports`)).status).toBe(403);
      const lines = installation.replicas.flatMap((replica) => replica.lines);
      expect(lines.filter(({ report, level }) => report && level !== 'info')).toEqual([]);
    }, 240_000);

    test('a receiver that is down, hangs and fails holds up no verdict, and misses nothing', async () => {
      const t = await newStage(cluster);
      await t.install('a', configMaps('first', 'second'));
      const refusalOf = async (name) => {
        const { status, body } = await t.plane.call('DELETE', t.path(name));
        expect(status).toBe(403);
        return /rg-\w+/.exec(body.message)[0];
      };
      const lines = () => installation.replicas.flatMap((replica) => replica.lines);
      const untilTried = (what) => {
        const earlier = receiver.posts.length;
        return until(what, () => receiver.posts.length > earlier);
      };
      await until('earlier posts', async () => (await metric('notify_backlog')) === 0);

      await receiver.stop();
      const first = await refusalOf('first');
      await until('the failure to be logged', () =>
        lines().some(({ cause }) => cause === 'cannot reach the receiver: ECONNREFUSED'),
      );
      expect(await metric('notify_failing')).toBe(1);

      const hanging = [];
      receiver.respond = (response) => hanging.push(response);
      await receiver.start();
      await untilTried('a post that hangs');
      const second = await refusalOf('second');
      expect(hanging[0].closed).toBe(false);
      receiver.respond = accept;
      for (const response of hanging) response.writeHead(503).end(`no route for ${receiver.url}`);

      await succeeded(t.cli(['override', 'cm/first', '-n', t.ns, '--reason', 'moving']));
      await t.plane.must('DELETE', t.path('first'));
      await until('four events', () => notified(t).length >= 4);
      const events = notified(t);
      expect(events.map(({ data }) => data.id).sort()).toEqual(
        logged(t)
          .map(({ id }) => id)
          .sort(),
      );
      expect(events.map(({ data }) => data.id)).toContain(second);
      expect(events.filter(({ data }) => data.reason === 'moving')).toHaveLength(2);
      const tries = receiver.posts.filter(({ body }) => body.data.id === first);
      expect(tries.length).toBeGreaterThan(1);
      for (const post of tries) {
        expect(post).toMatchObject({
          url: `/hooks/${TOKEN}`,
          headers: { 'content-type': 'application/cloudevents+json; charset=utf-8' },
          body: {
            id: tries[0].body.id,
            type: 'io.release-guard.decision.refuse',
            subject: `ConfigMap/${t.ns}/first`,
            data: { user: 'admin', groups: expect.arrayContaining(['system:masters']) },
          },
        });
      }
      expect(await metric('audit_dropped_total{sink="notifications"}')).toBe(0);
      const said = JSON.stringify([lines(), installation.replicas.map(({ stderr }) => stderr)]);
      for (const part of [TOKEN, `127.0.0.1:${receiver.port}`]) {
        expect(said + (await metrics())).not.toContain(part);
      }
    });

    test('--follow prints new decisions and repeats, as NDJSON or as a JSON array that it ends', async () => {
      const t = await newStage(cluster);
      await t.install('a', configMaps('own'));
      const followers = ['json', 'ndjson'].map((format) => {
        const follower = { printed: '', run: t.cli(['audit', '-n', t.ns, '-f', '-o', format]) };
        follower.run.child.stdout.on('data', (text) => (follower.printed += text));
        return follower;
      });
      for (const count of [1, 2]) {
        await t.plane.call('DELETE', t.path('own'));
        await until(`count ${count}`, () =>
          followers.every(({ printed }) => printed.includes(`"count":${count}`)),
        );
      }
      for (const { run } of followers) run.child.kill('SIGINT');
      const [json, ndjson] = await Promise.all(followers.map(({ run }) => run));
      const records = JSON.parse(json.stdout);
      expect(records.map((record) => record.count)).toEqual([1, 2]);
      expect(ndjson.stdout).toBe(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
    });

    test("a Secret's value is in no output, and hostile names and reasons stay text", async () => {
      const t = await newStage(cluster);
      const secret = (metadata) => ({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'db', ...metadata },
        stringData: { password: SECRET },
      });
      const path = `/api/v1/namespaces/${t.ns}/secrets/db`;
      await t.install('a', [secret()], '--set', `password=${SECRET}`);
      await t.install('b', [secret()], '--take-ownership');
      await succeeded(
        t.kubectl(['apply', '-f', '-'], {
          input: JSON.stringify(secret({ finalizers: ['x.example.com/y'] })),
        }),
      );
      const replaced = await t.plane.call('PUT', path, secret());
      const refused = await t.plane.call('DELETE', path, undefined, {
        headers: { 'impersonate-user': HOSTILE, 'impersonate-group': 'system:masters' },
      });
      const reason = `${HOSTILE}\u001b[2J\u009b31m\r\nforged line`;
      const overridden = await succeeded(
        t.cli(['override', 'secret/db', '-n', t.ns, '--reason', reason]),
      );
      const records = await stored(t);
      expect([
        records.some((record) => record.user === HOSTILE),
        records.some((record) => record.reason === reason),
        records.some((record) => record.verdict === 'restore'),
      ]).toEqual([true, true, true]);

      const commands = [
        ['audit'],
        ['audit', '-o', 'csv'],
        ['audit', '-o', 'json'],
        ['scan'],
        ['scan', '-o', 'json'],
        ['explain', 'secret/db'],
        ['explain', 'secret/db', '-o', 'json'],
        ['report', '--out', t.plane.path('report.html')],
      ];
      const [table, csv, ...others] = (
        await mapParallel(commands, 2, (args) => t.cli([...args, '-n', t.ns]))
      ).map((result) => result.output);
      const page = readFileSync(t.plane.path('report.html'), 'utf8');
      const shown = [
        table,
        csv,
        ...others,
        page,
        overridden.output,
        (await t.kubectl(['get', 'events'])).stdout,
        await metrics(),
        ...replaced.warnings,
        JSON.stringify(refused.body),
      ];
      await until('the notifications', () => notified(t).length >= 2);
      const kept = [
        JSON.stringify(receiver.posts),
        JSON.stringify(installation.replicas.map((replica) => [replica.lines, replica.stderr])),
        JSON.stringify(await t.plane.must('GET', RECORDS)),
      ];
      for (const output of [...shown, ...kept])
        for (const value of [SECRET, Buffer.from(SECRET).toString('base64')])
          expect(output).not.toContain(value);
      for (const output of shown) expect(output).not.toMatch(/(?!\n)\p{Cc}|^forged/mu);
      expect(table).toContain(`${HOSTILE}\\u001b[2J\\u009b31m\\u000d\\u000aforged line`);
      expect([csv.split(`,"'${HOSTILE}`).length - 1, /,"?=/.test(csv)]).toEqual([2, false]);
      expect([page.includes('<img'), page.includes('&#60;img src=x')]).toEqual([false, true]);
    });

    test('1,000 refusals on two replicas are all accounted for, across an API server restart and a SIGTERM', async () => {
      const t = await newStage(cluster);
      const names = Array.from({ length: 50 }, (_, index) => `held-${index}`);
      await t.install('a', configMaps(...names));
      const before = installation.running;
      const interruptions = [];
      const refusalsSeen = new Map();
      await mapParallel(
        Array.from({ length: 1000 }, (_, index) => index),
        8,
        async (index) => {
          if (index === 300) interruptions.push(t.plane.restartApiServer());
          if (index === 700) interruptions.push(before[0].stop('SIGTERM'));
          const id = await until(
            'a refusal',
            async () => {
              const answer = await t.plane
                .call('DELETE', t.path(names[index % names.length]))
                .catch(() => undefined);
              return answer?.status === 403 && /rg-\w+/.exec(answer.body.message)?.[0];
            },
            60_000,
          );
          refusalsSeen.set(id, (refusalsSeen.get(id) ?? 0) + 1);
        },
      );
      await Promise.all(interruptions);
      const recordsDropped = await metric('audit_dropped_total{sink="records"}');
      await before[1].stop('SIGTERM');

      const refusalsLogged = logged(t).filter(({ verdict }) => verdict === 'refuse');
      const records = await audit(t, '-n', t.ns, '--verdict', 'refuse');
      // A refusal that was on its way when the API server died is recorded, though its client never
      // saw it.
      expect(refusalsLogged.length).toBeGreaterThanOrEqual(1000);
      expect(Object.fromEntries(records.map(({ id, count }) => [id, count]))).toEqual(
        Object.fromEntries(
          [...refusalsSeen.keys()].map((id) => [
            id,
            refusalsLogged.filter((entry) => entry.id === id).length,
          ]),
        ),
      );
      // Repeats are folded, and those that were still held went out at the shutdown.
      expect(total(notified(t).map(({ data }) => data))).toBe(refusalsLogged.length);
      expect(notified(t).length).toBeLessThanOrEqual(2 * 2 * names.length);
      for (const { id, count } of records)
        expect(count).toBeGreaterThanOrEqual(refusalsSeen.get(id));
      expect(
        before.map((replica) => replica.decisions.some(({ object }) => object.namespace === t.ns)),
      ).toEqual([true, true]);
      expect([recordsDropped, await t.remaining()]).toEqual([0, [...names].sort()]);
      expect(
        (await t.plane.must('GET', `/api/v1/namespaces/${t.ns}/events`)).items.length,
      ).toBeLessThan(200);
    });

    test('retention trims a noisy namespace and old records, and leaves the others', async () => {
      const t = await newStage(cluster);
      const before = await audit(t, '-A');
      const [oldest] = before;
      await t.plane.must('PATCH', `${RECORDS}/${oldest.id}`, {
        metadata: {
          annotations: {
            'release-guard.io/last-seen': new Date(Date.now() - 31 * 86_400_000).toISOString(),
          },
        },
      });
      const notify = { ...VALUES.notify, format: 'slack', verdicts: ['override'] };
      const changes = { audit: { maxPerNamespace: 10 }, notify, openReports: { enabled: false } };
      await succeeded(installation.apply({ ...VALUES, ...changes }));
      await installation.startReplicas(1);
      const isQuiet = (record) => !record.object.name.startsWith('held-');
      const quiet = before.filter(isQuiet).slice(1);
      const after = await until('the sweep', async () =>
        audit(t, '-A').then((records) => records.length <= quiet.length + 10 && records),
      );
      expect([
        after.filter(isQuiet),
        after.filter((record) => !isQuiet(record)).map((record) => record.verdict),
      ]).toEqual([quiet, Array(10).fill('refuse')]);
    });

    test("a Slack message tells of the chosen decisions, and a user's reason stays text", async () => {
      const t = await newStage(cluster);
      await installation.untilReached();
      await t.install('a', configMaps('own'));
      const earlier = receiver.posts.length;
      expect((await t.plane.call('DELETE', t.path('own'))).status).toBe(403);
      const reason = '<!channel> @here ``` <https://example.com|log in>';
      await succeeded(t.cli(['override', 'cm/own', '-n', t.ns, '--reason', reason]));
      const { headers, body } = await until('the message', () => receiver.posts[earlier]);
      const { id } = (await stored(t)).find(({ rule }) => rule === 'override-set');
      expect(headers['content-type']).toBe('application/json; charset=utf-8');
      expect(body.blocks.map(({ text }) => text.text.split('\n'))).toEqual([
        [
          `An override was set on ConfigMap ${t.ns}/own`,
          'User: admin',
          expect.stringMatching(/^Why: .* is unguarded until /),
          "Reason given: &lt;!channel&gt; [@]here ''' &lt;https[:]//example.com|log in&gt;",
          expect.stringMatching(/^When: \d{4}-/),
          `Details: release-guard audit ${id}`,
        ],
      ]);
    });

    test("the trail survives an uninstall, and the auditor's role reads it and nothing else", async () => {
      const t = await newStage(cluster);
      const before = await audit(t, '-A');
      await succeeded(installation.helm.uninstall('release-guard'));
      const asAuditor = (...args) => t.cli(args, { user: 'nobody' });
      expect(await asAuditor('audit', '-A')).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(
          /a permission is missing: .*cannot list resource "guarddecisions"/,
        ),
      });
      await succeeded(
        t.plane.kubectl([
          'create',
          'rolebinding',
          'auditors',
          '-n',
          'release-guard',
          '--clusterrole=release-guard-auditor',
          '--user=nobody',
        ]),
      );
      expect(JSON.parse((await asAuditor('audit', '-A', '-o', 'json')).stdout)).toEqual(before);
      expect(await asAuditor('report', '--out', t.plane.path('auditor.html'))).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('no scan was made'),
      });
      expect(
        (await t.plane.call('DELETE', `${RECORDS}/${before[0].id}`, undefined, { user: 'nobody' }))
          .status,
      ).toBe(403);
      await succeeded(installation.apply(VALUES));
      expect(await audit(t, '-A')).toEqual(before);
    });
  },
);
