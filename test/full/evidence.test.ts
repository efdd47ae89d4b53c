/** The trail as an auditor would try it, with the installed chart and two replicas. */
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Disk } from '../../sandbox/disk';
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { run, succeeded, until } from '../../sandbox/processes';
import { BUNDLE } from '../../sandbox/guard-process';
import { lineOf } from '../../src/audit/seals/register';
import { signatureOf } from '../../src/audit/seals/signing';
import { signed } from '../../src/audit/stored-decision';
import { describeCluster } from '../support/cluster';
import { configMap, configMaps, namespaceObject, widget } from '../support/objects';
import { TestReceiver } from '../support/receiver';
import { newStage } from '../support/stage';

const OWN = `/api/v1/namespaces/${GUARD_NAMESPACE}`;
const TRAIL = `/apis/release-guard.io/v1/namespaces/${GUARD_NAMESPACE}`;
const DECISIONS = `${TRAIL}/guarddecisions`;
const HEAD = `${TRAIL}/guardseals/head`;
const SIGNATURE = 'release-guard.io/signature';

const numbered = (prefix, count) =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const asNew = ({ metadata: { name, labels, annotations }, ...rest }) => ({
  ...rest,
  metadata: { name, labels, annotations },
});

describeCluster('the trail as evidence', {}, (cluster) => {
  let installation;
  let t;
  let receiver;

  const get = (path) => cluster.plane.must('GET', path);
  const stored = async (namespace = t.ns) =>
    (await get(`${DECISIONS}?labelSelector=release-guard.io/namespace=${namespace}`)).items;
  const latestSeal = () =>
    installation.replicas
      .flatMap(({ lines }) => lines)
      .filter(({ msg }) => msg === 'seal')
      .sort((left, right) => left.revision - right.revision)
      .at(-1);

  async function verify(...flags) {
    const { code, stdout, stderr } = await t.cli([
      'audit',
      '-A',
      '--verify',
      '-o',
      'json',
      ...flags,
    ]);
    if (code === 2) throw new Error(stderr);
    const found = JSON.parse(stdout).problems.map(({ type, id }) => [type, id].join(' ').trim());
    expect(code).toBe(found.length > 0 ? 1 : 0);
    return found;
  }

  const untilStored = (matches, namespace) =>
    until('a decision', async () => (await stored(namespace)).find(({ spec }) => matches(spec)));

  /** Has a delete refused, and returns the decision once the register has its `count`. */
  async function refuse(name, count = 1) {
    expect((await t.plane.call('DELETE', t.path(name))).status).toBe(403);
    const resource = await untilStored(
      (spec) => spec.object.name === name && spec.verdict === 'refuse' && spec.count === count,
    );
    const isSealed = async () =>
      (await t.get(HEAD))?.spec.lines.some(
        (line) => line.id === resource.spec.id && line.count === count,
      );
    await until('its seal', isSealed, 5000);
    return resource;
  }

  async function contested(...names) {
    await t.install('a', configMaps(...names));
    await t.install('b', configMaps(...names), '--take-ownership');
  }

  /** Puts the resource there as it was, whatever is there now. */
  async function putBack(collection, resource) {
    await t.plane.call('DELETE', `${collection}/${resource.metadata.name}`);
    await t.plane.must('POST', collection, asNew(resource));
  }

  async function restart() {
    await installation.stopReplicas('SIGTERM');
    await installation.startReplicas(2);
    await installation.untilReached();
  }

  beforeAll(async () => {
    installation = await new Installation(cluster.plane).listen();
    receiver = await new TestReceiver().start();
    await succeeded(
      installation.apply({ audit: { maxPerNamespace: 20 }, notify: { secretName: 'siem' } }),
    );
    const stringData = { url: receiver.url };
    await cluster.plane.must('POST', `${OWN}/secrets`, { metadata: { name: 'siem' }, stringData });
    await restart();
  });
  beforeEach(async () => {
    t = await newStage(cluster);
  });
  afterAll(() => Promise.all([installation.stop(), receiver.stop()]));

  test('an untouched trail verifies, through repeats, a restart and a kill', async () => {
    await contested('x');
    await refuse('x');
    await restart();
    await refuse('x', 2);
    await t.plane.call('DELETE', t.path('x'));
    await installation.stopReplicas('SIGKILL');
    expect(await verify()).toEqual([]);
    await restart();
    expect((await t.cli(['audit', '--verify'])).stdout).toMatch(
      /^The trail verifies: \d+ decisions/,
    );
  });

  test('an edit, a removal and an addition each show, of the newest decision too', async () => {
    await contested('x');
    const newest = await refuse('x');
    const { id } = newest.spec;
    const path = `${DECISIONS}/${id}`;
    const edits = [
      { spec: { user: 'bob' } },
      { metadata: { annotations: { [SIGNATURE]: null } } },
      { metadata: { labels: { 'release-guard.io/verdict': 'allow' } } },
    ];
    for (const edit of edits) {
      await t.plane.must('PATCH', path, edit);
      expect(await verify()).toEqual([`edited ${id}`]);
      await putBack(DECISIONS, newest);
    }

    await t.plane.must('DELETE', path);
    expect(await verify()).toEqual([`removed ${id}`]);
    await putBack(DECISIONS, newest);

    for (const annotations of [newest.metadata.annotations, {}]) {
      const copy = { ...newest, metadata: { name: 'rg-copy', annotations } };
      await t.plane.must('POST', DECISIONS, copy);
      expect(await verify()).toEqual(['added rg-copy']);
      await t.plane.must('DELETE', `${DECISIONS}/rg-copy`);
    }
    expect(await verify()).toEqual([]);
  });

  test('an earlier state that is put back shows, and a repeat does not launder an edit', async () => {
    await contested('x');
    const first = await refuse('x');
    const second = await refuse('x', 2);
    const { id } = first.spec;
    await putBack(DECISIONS, first);
    expect(await verify()).toEqual([`edited ${id}`]);

    await putBack(DECISIONS, { ...second, spec: { ...second.spec, user: 'bob' } });
    await t.plane.call('DELETE', t.path('x'));
    await untilStored(({ count }) => count === 3);
    expect(await verify()).toEqual([`edited ${id}`]);
    await putBack(DECISIONS, second);
  });

  test('an export verifies with no cluster, and not once it is edited', async () => {
    await contested('x');
    const { spec } = await refuse('x');
    const file = t.plane.path('trail.json');
    await succeeded(t.cli(['audit', '--export', file]));
    const key = (await get(`${OWN}/configmaps/release-guard-seal`)).data['public-key.pem'];
    const flags = ['--public-key', t.plane.write('key.pem', key.replaceAll('\n', '\r\n'))];
    const offline = (path) =>
      run(process.execPath, [BUNDLE, 'audit', '--verify', '--from', path, ...flags], {
        env: { KUBECONFIG: t.plane.path('none') },
      });
    expect((await offline(file)).code).toBe(0);

    const exported = JSON.parse(readFileSync(file, 'utf8'));
    exported.decisions = exported.decisions.filter((one) => one.spec.id !== spec.id);
    expect(await offline(t.plane.write('edited.json', JSON.stringify(exported)))).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`removed: ${spec.id}`),
    });
  });

  test('whoever has the key can rewrite the trail, but not so that a kept seal fits', async () => {
    await contested('x');
    const resource = await refuse('x');
    const { spec: sealed } = await get(HEAD);
    const posted = await until('the seal to be posted', () =>
      receiver.seals.find(({ data }) => data.revision >= sealed.revision),
    );
    const seal = t.plane.write('seal.json', JSON.stringify(posted));
    expect(await verify('--seal', seal)).toEqual([]);

    const pem = (await get(`${OWN}/secrets/release-guard-seal`)).data['private-key.pem'];
    const key = createPrivateKey(Buffer.from(pem, 'base64'));
    const forged = signed({ ...resource, spec: { ...resource.spec, user: 'bob' } }, key);
    const head = await get(HEAD);
    const lines = head.spec.lines.map((line) =>
      line.id === forged.spec.id ? lineOf(forged.spec) : line,
    );
    const spec = { ...head.spec, lines };
    const annotations = { [SIGNATURE]: signatureOf(spec, key) };
    await putBack(DECISIONS, forged);
    await t.plane.must('PATCH', HEAD, { metadata: { annotations }, spec });
    expect(await verify()).toEqual([]);
    expect(await verify('--seal', seal)).toEqual(['seal']);
  });

  test('thirty overrides evict no refusal, and what goes early is counted once', async () => {
    await contested('x');
    const { spec } = await refuse('x');
    await t.install('many', configMaps(...numbered('c', 30)));
    await succeeded(t.cli(['override', 'configmap', '--all', '-n', t.ns, '--reason', 'clean-up']));
    const logged = () =>
      new Set(
        installation.replicas
          .flatMap(({ decisions }) => decisions)
          .filter(({ id, object }) => id && object.namespace === t.ns)
          .map(({ id }) => id),
      ).size;
    await restart();
    await until('the limit to hold', async () => (await stored()).length === 20);
    expect((await stored()).map((one) => one.spec.id)).toContain(spec.id);
    const { stderr } = await t.cli(['audit', '-n', t.ns, '-o', 'json']);
    expect(stderr).toContain(`evicted ${logged() - 20} decisions in namespace ${t.ns} early`);
    expect(await verify()).toEqual([]);
  });

  test('thirty restores do not push out who deleted a claim', async () => {
    const claim = new Disk(t.plane, t.ns).claim();
    const names = numbered('c', 30);
    await t.install('db', [claim, ...configMaps(...names)]);
    await succeeded(t.kubectl(['delete', 'pvc', 'data'], { user: 'bob' }));
    for (const name of names) await t.plane.must('PUT', t.path(name), configMap(name));
    await restart();
    await until('the limit to hold', async () => (await stored()).length === 20);
    expect((await t.cli(['explain', 'pvc/data', '-n', t.ns])).stdout).toContain('bob');
  });

  test('a Namespace that is lost twice in a day keeps both contents', async () => {
    const inner = `${t.ns}-inner`;
    for (const name of ['first', 'second']) {
      await t.install('env', [namespaceObject(inner)]);
      const disk = await new Disk(t.plane, `${t.ns}-${name}`).create();
      await t.plane.must(
        'POST',
        `/api/v1/namespaces/${inner}/persistentvolumeclaims`,
        disk.claim(name),
      );
      await disk.untilBound();
      await succeeded(t.helm.with({ user: 'alice' }).uninstall('env', '--wait'));
    }
    const losses = (await stored(inner))
      .map(({ spec }) => spec)
      .filter(({ rule }) => rule === 'protected');
    expect(losses.map(({ contents }) => /\/(\w+)/.exec(contents)[1]).sort()).toEqual([
      'first',
      'second',
    ]);

    // Each claim's own decision names who began the cascade.
    const { spec } = await untilStored(
      ({ object, rule }) => rule === 'grace' && object.name === 'second',
      inner,
    );
    expect(spec.cause).toMatchObject({ object: { kind: 'Namespace', name: inner }, user: 'alice' });
  });

  test("the garbage collector's delete names who deleted an operator's resource, or nobody", async () => {
    await t.defineWidgets();
    const causeAfter = async (name, headers) => {
      const { apiVersion, kind, metadata } = await t.plane.must(
        'POST',
        t.widgetPath(''),
        widget(t.group, name),
      );
      const disk = await new Disk(t.plane, `${t.ns}-${name}`).create();
      const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid }];
      await t.plane.must(
        'POST',
        `/api/v1/namespaces/${t.ns}/persistentvolumeclaims`,
        disk.claim(name, { ownerReferences }),
      );
      await disk.untilBound();
      // The garbage collector learns of a new kind up to half a minute late.
      await until(
        'the collector to know the kind',
        async () => {
          const probe = await t.create(
            configMap(undefined, {
              generateName: 'probe-',
              ownerReferences: [{ ...ownerReferences[0], uid: 'gone' }],
            }),
          );
          return t.gone(probe.metadata.name);
        },
        60_000,
      );
      await t.plane.must('DELETE', t.widgetPath(name), undefined, { user: 'bob', headers });
      return (await untilStored(({ rule, object }) => rule === 'grace' && object.name === name))
        .spec.cause;
    };
    expect(await causeAfter('seen')).toMatchObject({ object: { kind: 'Widget' }, user: 'bob' });
    const exempt = {
      'impersonate-user': 'system:kube-controller-manager',
      'impersonate-group': 'system:masters',
    };
    expect(await causeAfter('unseen', exempt)).not.toHaveProperty('user');
  });

  test('a time before the guard ran is "not recorded", and a quiet one is not', async () => {
    const notesOn = async (...span) => (await t.cli(['audit', '-A', '-o', 'csv', ...span])).stderr;
    expect(await notesOn('--since', '3d', '--until', '2d')).toMatch(
      /not recorded from .*: there is no record/,
    );
    expect(await notesOn('--since', '50d', '--until', '40d')).toMatch(
      /not recorded from .*: decisions are kept for only 30d/,
    );
    expect(await notesOn('--since', '2s')).not.toContain('not recorded');
  });

  test('a quota fails doctor, and its gap shows in audit and the report afterwards', async () => {
    await contested('x');
    const since = new Date().toISOString();
    const trailCheck = async () =>
      JSON.parse((await t.cli(['doctor', '-o', 'json'])).stdout).find(
        ({ check }) => check === 'trail',
      );
    expect((await trailCheck()).status).toBe('ok');
    const hard = { 'count/guarddecisions.release-guard.io': '0' };
    await t.plane.must('POST', `${OWN}/resourcequotas`, {
      metadata: { name: 'none' },
      spec: { hard },
    });
    await until('doctor to fail', async () => (await trailCheck()).status === 'failed');
    expect((await trailCheck()).detail).toMatch(/cannot store decisions: .*quota/);

    await t.plane.call('DELETE', t.path('x'));
    const notes = async () => (await t.cli(['audit', '-A', '--since', since])).stderr;
    await until('the gap', async () => (await notes()).includes('could not store'));
    await t.plane.must('DELETE', `${OWN}/resourcequotas/none`);
    await untilStored(({ verdict }) => verdict === 'refuse');
    expect(await notes()).toMatch(/not recorded from .*: the guard could not store its decisions/);
    await succeeded(t.cli(['report', '--out', t.plane.path('report.html')]));
    expect(readFileSync(t.plane.path('report.html'), 'utf8')).toContain(
      'It could not store its decisions for',
    );
    expect(await verify()).toEqual([]);
  });

  test('a register that is put back along with a removal shows, and stays so', async () => {
    await contested('x', 'y');
    await refuse('x');
    const earlier = await get(HEAD);
    const { spec } = await refuse('y');
    const seal = t.plane.write('seal.json', JSON.stringify(latestSeal()));
    await t.plane.must('DELETE', `${DECISIONS}/${spec.id}`);
    await putBack(`${TRAIL}/guardseals`, earlier);
    expect(await verify('--seal', seal)).toEqual(['seal']);

    await t.plane.must('DELETE', HEAD);
    expect(await verify()).toContain('register');
    await restart();
    expect(await verify()).toEqual(['register']);
  });
});
