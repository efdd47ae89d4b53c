/** Each test holds what `plan` predicts against what Helm then does. */
import { succeeded } from '../../sandbox/processes';
import { describeCluster, useGuard } from '../support/cluster';
import {
  BROKEN,
  claim,
  configMap,
  configMaps,
  crd,
  namespaceObject,
  widget,
} from '../support/objects';
import { newStage, paste } from '../support/stage';

const OWN = configMaps('own');
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };

const claimsIn = (namespace) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;

const workload = (kind, name, labels) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name },
  spec: {
    ...(kind !== 'DaemonSet' && { replicas: 0 }),
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }] } },
  },
});

/** `change` is the new chart's objects, or the flag that names another operation. */
async function plan(t, release, change, flags = [], user = undefined) {
  const isChart = typeof change !== 'string';
  const rendered =
    isChart && (await succeeded(t.helm.run('template', release, t.helm.chart(change))));
  const args = ['plan', release, '-n', t.ns, '-o', 'json', ...(isChart ? [] : [change]), ...flags];
  const { code, stdout, stderr } = await t.cli(args, { input: rendered.stdout, user });
  if (code > 1) throw new Error(stderr);
  const steps = Object.fromEntries(JSON.parse(stdout).map((step) => [step.object.name, step]));
  return { code, steps, stderr, summary: stderr.trim().split('\n').at(-1) };
}

const transfer = (t, ...args) => succeeded(t.cli(['transfer', '-n', t.ns, ...args]));
const namesIn = ({ contents }) => contents.objects.map(({ kind, name }) => `${kind}/${name}`);

/** Release a has dropped a claim, as plan said it would with this last line. */
async function dropClaim(t, summary) {
  await t.install('a', [...OWN, claim('data')]);
  const data = await t.track(`${claimsIn(t.ns)}/data`);
  expect(await plan(t, 'a', OWN, ['--fail-on=loss'])).toMatchObject({ code: 1, summary });
  await succeeded(t.helm.upgrade('a', OWN));
  return data();
}

/** Release a has `own`, and `data` is marked for release b. */
async function transferred(cluster, major) {
  const t = await newStage(cluster, major);
  await t.install('a', configMaps('own', 'data'));
  await transfer(t, 'cm/data', '--from', 'a', '--to', 'b');
  return { t, data: await t.track('data') };
}

const notAccepted = (why) => ({
  code: 1,
  steps: { data: { accepted: false, message: expect.stringMatching(`not accepted: .*${why}`) } },
});

describeCluster('plan as a gate', {}, (cluster) => {
  describe('with no guard', () => {
    test.concurrent('a dropped claim is a loss', async () => {
      const t = await newStage(cluster, 3);
      expect(await dropClaim(t, '0 conflicts, 1 loss of state.')).toBe('lost');
    });

    test.concurrent('a transfer is not accepted, and the object is lost', async () => {
      const { t, data } = await transferred(cluster, 4);
      expect(await plan(t, 'a', OWN, ['--accept-transfers'])).toMatchObject(
        notAccepted('not installed'),
      );
      await succeeded(t.helm.upgrade('a', OWN));
      expect(await data()).toBe('lost');
    });
  });

  describe('with the default policy', () => {
    useGuard(cluster);

    test.concurrent('it lists what goes with a Namespace and a CRD', async () => {
      const t = await newStage(cluster, 3);
      const inner = `${t.ns}-inner`;
      await t.install('a', [
        namespaceObject(inner),
        crd(t.group),
        namespaceObject(`${t.ns}-empty`),
      ]);
      await t.widgetsServed();
      await t.plane.must('POST', t.widgetPath('').slice(0, -1), widget(t.group, 'w'));
      await t.plane.must('POST', claimsIn(inner), claim('data'));
      await succeeded(t.plane.kubectl(['create', 'deployment', 'web', '--image=app', '-n', inner]));
      await succeeded(
        t.plane.kubectl(['create', 'role', 'r', '--verb=get', '--resource=pods', '-n', inner]),
      );

      const { code, steps, summary } = await plan(t, 'a', '--uninstall', ['--fail-on=loss']);
      expect([code, summary]).toEqual([
        1,
        '0 conflicts, 2 losses of state (the guard would prevent 1).',
      ]);
      expect(namesIn(steps[inner])).toEqual([
        'Deployment/web',
        'PersistentVolumeClaim/data',
        'Role/r',
      ]);
      expect(namesIn(steps[`widgets.${t.group}`])).toEqual(['Widget/w']);
      expect(steps[`${t.ns}-empty`]).toMatchObject({ concerns: [], contents: { objects: [] } });

      await succeeded(t.helm.uninstall('a'));
      const doomed = [
        `${claimsIn(inner)}/data`,
        `/apis/apps/v1/namespaces/${inner}/deployments/web`,
        `/apis/rbac.authorization.k8s.io/v1/namespaces/${inner}/roles/r`,
      ];
      for (const path of doomed) expect(await t.gone(path)).toBe(true);
      expect(await t.get(t.widgetPath('w'))).toBeDefined();
    });

    test.concurrent('it accepts a transfer and a disowning, but no takeover', async () => {
      const t = await newStage(cluster, 4);
      const taken = configMap('taken');
      await t.install('a', [...configMaps('own', 'free'), taken, claim('data')]);
      const fates = [await t.track(`${claimsIn(t.ns)}/data`), await t.track('free')];
      await transfer(t, '--kind', 'pvc', '--from', 'a', '--to', 'b');
      await transfer(t, 'cm/free', '--from', 'a', '--disown');
      const gate = ['--accept-transfers', '--fail-on=loss,selector,stray'];
      const passing = { code: 0, summary: '0 conflicts, 2 accepted transfers.' };
      expect(await plan(t, 'a', [...OWN, taken])).toMatchObject({ code: 1 });
      expect(await plan(t, 'a', [...OWN, taken], gate)).toMatchObject(passing);

      // In a swap, the new release lists an object before the old one has dropped it.
      expect(await plan(t, 'b', [claim('data')], gate)).toMatchObject({ code: 0 });
      await t.install('b', [claim('data')]);
      await t.install('c', [taken], '--take-ownership');
      expect(await plan(t, 'a', OWN, gate)).toMatchObject({
        code: 1,
        summary: '1 conflict, 2 accepted transfers.',
        steps: { taken: { conflict: true } },
      });
      await succeeded(t.helm.upgrade('a', OWN));
      expect(await Promise.all(fates.map((fate) => fate()))).toEqual(['kept', 'kept']);
    });

    test.concurrent('it reports what is marked for a release that names it otherwise', async () => {
      const { t } = await transferred(cluster, 3);
      expect(await plan(t, 'b', configMaps('b-data'), ['--fail-on=stray'])).toMatchObject({
        code: 1,
        steps: { data: { action: 'stray' } },
      });
      await t.install('b', configMaps('b-data'));
      expect(await t.remaining()).toEqual(['b-data', 'data', 'own']);
    });

    describe.each([3, 4])('under Helm %d', (major) => {
      test.concurrent(
        'it foresees an immutable selector, in an adoption and an upgrade',
        async () => {
          const t = await newStage(cluster, major);
          const kinds = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];
          const chart = (release) =>
            kinds.map((kind) => workload(kind, kind.toLowerCase(), { app: kind, release }));
          async function expectFailure(release, labelled) {
            expect(await plan(t, release, chart(labelled), ['--fail-on=selector'])).toMatchObject({
              code: 1,
              summary: '0 conflicts, 4 immutable selectors.',
              steps: { deployment: { action: 'fail' } },
            });
            const { code, stderr } = await t.helm.upgrade(release, chart(labelled), '--install');
            expect(code).toBe(1);
            for (const kind of kinds)
              expect(stderr).toContain(`${kind}.apps "${kind.toLowerCase()}" is invalid`);
          }
          await t.install('a', chart('a'));
          await expectFailure('a', 'changed');
          await transfer(t, '--all', '--from', 'a', '--to', 'b');
          await succeeded(t.helm.uninstall('a'));
          await expectFailure('b', 'b');

          expect(await plan(t, 'b', chart('a'), ['--fail-on=selector'])).toMatchObject({ code: 0 });
          await succeeded(t.helm.upgrade('b', chart('a'), '--install'));
        },
      );

      test.concurrent('a selector that only leaves out a label fails only Helm 4', async () => {
        const t = await newStage(cluster, major);
        await t.install('a', [workload('Deployment', 'web', { app: 'web', release: 'a' })]);
        await transfer(t, '--all', '--from', 'a', '--to', 'b');
        const chart = [workload('Deployment', 'web', { app: 'web' })];
        expect((await plan(t, 'b', chart)).steps.web.message).toContain('Helm 3 passes');
        expect((await t.helm.install('b', chart)).code).toBe(major === 3 ? 0 : 1);
      });

      test.concurrent('it foresees that uninstall --wait times out', async () => {
        const { t, data } = await transferred(cluster, major);
        await t.install('c', [configMap('pinned', KEEP)]);
        expect((await plan(t, 'a', '--uninstall')).stderr).toContain('Do not pass --wait');
        expect((await t.helm.uninstall('a', '--wait', '--timeout=2s')).code).toBe(1);
        expect(await data()).toBe('kept');

        expect((await plan(t, 'c', '--uninstall')).steps.pinned.warnings).toEqual([]);
        await succeeded(t.helm.uninstall('c', '--wait', '--timeout=20s'));
      });

      describe.each(['a transfer', 'resource-policy'])('after %s has kept an object', (keeper) => {
        async function stage() {
          if (keeper === 'a transfer') return (await transferred(cluster, major)).t;
          const t = await newStage(cluster, major);
          await t.install('a', [...OWN, configMap('data', KEEP)]);
          return t;
        }

        /** A rollback has run. It failed just if plan warned this Helm, and the advice mends it. */
        async function expectForeseen(t, { warnings }, { output }, stumbles) {
          const warning = warnings.find((text) => text.includes(`Helm ${major}`));
          expect([Boolean(warning), await t.helm.status('a')]).toEqual([
            stumbles,
            stumbles ? 'failed' : 'deployed',
          ]);
          if (stumbles) {
            expect(output).toContain('no ConfigMap');
            await succeeded(paste(t, /helm rollback .*/.exec(warning)[0]));
          }
          expect([
            await t.helm.status('a'),
            (await t.get('own')).data.key,
            await t.owner('data'),
          ]).toEqual(['deployed', 'value', 'a']);
        }

        test.concurrent('it foresees that an atomic rollback works', async () => {
          const t = await stage();
          const failingHook = {
            ...BROKEN,
            metadata: { name: 'broken', annotations: { 'helm.sh/hook': 'post-upgrade' } },
          };
          const broken = [configMap('own', {}, { key: 'broken' }), failingHook];
          const { steps } = await plan(t, 'a', broken);
          const upgrade = await t.helm.upgrade('a', broken, '--atomic', '--timeout=20s');
          await expectForeseen(t, steps.data, upgrade, false);
        });

        test.concurrent('it foresees whether a rollback onto it fails', async () => {
          const t = await stage();
          await succeeded(t.helm.upgrade('a', OWN));
          const { steps } = await plan(t, 'a', '--rollback=0');
          await expectForeseen(t, steps.data, await t.helm.run('rollback', 'a'), major === 3);
        });
      });
    });

    test('a user who may read little is told so, and passes no gate by it', async () => {
      const { t } = await transferred(cluster, 4);
      const inner = `${t.ns}-inner`;
      await t.install('c', [namespaceObject(inner)]);
      await t.plane.must('POST', claimsIn(inner), claim('data'));
      const rights = ['--verb=get,list', '--resource=secrets,configmaps,namespaces'];
      await succeeded(t.kubectl(['create', 'clusterrole', t.ns, ...rights]));
      await succeeded(
        t.kubectl(['create', 'clusterrolebinding', t.ns, `--clusterrole=${t.ns}`, '--user=nobody']),
      );

      const { code, steps } = await plan(t, 'c', '--uninstall', ['--fail-on=loss'], 'nobody');
      expect(code).toBe(1);
      expect(steps[inner].contents.unlisted).toContainEqual({
        kind: 'PersistentVolumeClaim',
        why: 'you may not list it',
      });
      expect(await plan(t, 'a', OWN, ['--accept-transfers'], 'nobody')).toMatchObject(
        notAccepted('you may not check'),
      );
    });
  });

  describe('where the policy keeps state', () => {
    useGuard(cluster, { protect: [{ action: 'keep', kinds: ['PersistentVolumeClaim'] }] });

    test.concurrent.each([3, 4])('a claim that Helm %d drops is no conflict', async (major) => {
      const t = await newStage(cluster, major);
      const summary = '0 conflicts, 1 loss of state (the guard would prevent 1).';
      expect(await dropClaim(t, summary)).toBe('kept');
    });
  });

  describe('where a refusal fails Helm, and the policy allows a loss', () => {
    useGuard(cluster, { refusal: 'fail', protect: [{ action: 'allow' }] });

    test.concurrent('a dropped claim is still a loss', async () => {
      const t = await newStage(cluster, 4);
      expect(await dropClaim(t, '0 conflicts, 1 loss of state.')).toBe('lost');
    });

    test.concurrent('a transfer is not accepted, and the uninstall fails', async () => {
      const { t } = await transferred(cluster, 3);
      expect(await plan(t, 'a', '--uninstall', ['--accept-transfers'])).toMatchObject(
        notAccepted('refusal: fail'),
      );
      expect((await t.helm.uninstall('a')).code).toBe(1);
    });
  });
});
