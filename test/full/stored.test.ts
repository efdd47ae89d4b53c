/** The real build of the last release stores one of each of its formats, and today's reads them. */
import { readFileSync } from 'node:fs';
import { BUNDLE } from '../../sandbox/guard-process';
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { run, succeeded, until } from '../../sandbox/processes';
import { buildReleased, LAST_RELEASE } from '../../sandbox/released-build';
import { describeCluster, describeWith } from '../support/cluster';
import { claim, configMaps, namespaceObject } from '../support/objects';
import { keeping, PROSE } from '../support/released';
import { newStage } from '../support/stage';

const OWN = `/api/v1/namespaces/${GUARD_NAMESPACE}/configmaps`;
const policy = {
  protect: [{ kinds: ['PersistentVolumeClaim', 'Namespace'], namespaces: ['t*'], action: 'keep' }],
  directDeletes: [{ users: ['bob'], action: 'deny' }],
  finalizerRemoval: [{ kinds: ['ConfigMap'], action: 'deny' }],
};

describeWith('history')(`what commit ${LAST_RELEASE} stored`, () => {
  describeCluster('on a cluster', {}, (cluster) => {
    let installation;
    let released;
    let t;
    let before;

    const claimsIn = (namespace) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
    const dataOf = async (name) => (await cluster.plane.must('GET', `${OWN}/${name}`)).data;
    const cli = (bundle, ...args) =>
      succeeded(run(process.execPath, [bundle, ...args], { env: cluster.plane.environment() }));
    const audit = async (bundle, format) => (await cli(bundle, 'audit', '-A', '-o', format)).stdout;

    async function storeLosses() {
      const inner = `${t.ns}-inner`;
      await t.install('db', [namespaceObject(inner), claim('data', {}, { volumeName: 'disk' })]);
      await t.plane.must('POST', claimsIn(inner), claim('inside', {}, { volumeName: 'other' }));
      await succeeded(t.helm.uninstall('db'));
    }

    async function storeNotes() {
      await t.adopt();
      await succeeded(t.helm.uninstall('b'));
      await t.install('shop', configMaps('web', 'other'));
      await t.patch('web', { finalizers: ['backup.example.com/snapshot'] }, 'backup');
      await t.kubectl(['patch', 'cm/web', '--type=merge', '-p', '{"metadata":{"finalizers":[]}}']);
    }

    /** A replica starts a second page only when the first is full, and reads every page alike. */
    async function moveNotesToSecondPage() {
      const { metadata, data } = await t.plane.must('GET', `${OWN}/release-guard-surrenders`);
      const page = { name: `${metadata.name}-1`, labels: { owner: metadata.labels.owner } };
      await t.plane.must('POST', OWN, { metadata: page, data });
      await t.plane.must('PATCH', `${OWN}/${metadata.name}`, { data: null });
    }

    beforeAll(async () => {
      released = await buildReleased(LAST_RELEASE, cluster.plane.path('released'));
      installation = await new Installation(cluster.plane).listen();
      installation.chart = released.chart;
      await succeeded(installation.apply({ policy }));
      await installation.startReplicas(1, { command: [process.execPath, released.bundle] });
      await installation.untilReached();
      t = await newStage(cluster);
      await storeLosses();
      await storeNotes();
      await installation.stopReplicas('SIGTERM');
      await moveNotesToSecondPage();
      before = {
        runs: await dataOf('release-guard-runs'),
        decisions: JSON.parse(await audit(released.bundle, 'json')),
      };
    });
    afterAll(() => installation?.stop());

    test('decisions with groups, a volume and contents print whole', async () => {
      const fields = before.decisions.flatMap(Object.keys);
      expect(fields).toEqual(expect.arrayContaining(['groups', 'volume', 'contents']));
      expect(JSON.parse(await audit(BUNDLE, 'json'))).toEqual(keeping(before.decisions, PROSE));
    });

    test("the report shows the old replica's run", async () => {
      const page = cluster.plane.path('report.html');
      await cli(BUNDLE, 'report', '--out', page);
      const [{ policy: judgedBy }] = Object.values(before.runs).map((text) => JSON.parse(text));
      expect(readFileSync(page, 'utf8')).toContain(judgedBy.digest.slice(0, 8));
    });

    describe('after the upgrade', () => {
      beforeAll(async () => {
        installation.chart = 'deploy/chart';
        await succeeded(installation.apply({}, '--reset-then-reuse-values'));
        await installation.startReplicas(1);
        await installation.untilReached();
      });

      test('the run is still stored', async () => {
        expect(await dataOf('release-guard-runs')).toMatchObject(before.runs);
      });

      test('the old decisions are shown as not verifiable, and raise no alarm', async () => {
        await until('the register', () => t.get(`${OWN}/release-guard-seal`));
        const { stdout } = await cli(BUNDLE, 'audit', '--verify', '-o', 'json');
        expect(JSON.parse(stdout).unverifiable.sort()).toEqual(
          before.decisions.map(({ id }) => id).sort(),
        );
      });

      test('a blocked removal holds back the delete that follows it', async () => {
        const { stderr } = await t.kubectl(['delete', 'cm/web', '--wait=false']);
        expect(stderr).toMatch(/denied the request.*finalizer/s);
      });

      test('a surrender lets the last holder delete', async () => {
        await succeeded(t.helm.uninstall('a'));
        expect(await t.get('shared')).toBeUndefined();
      });

      test('the scoped lists of the policy still apply', async () => {
        const deleteAs = async (user) => {
          const path = `${t.path('other')}?dryRun=All`;
          return (await t.plane.call('DELETE', path, undefined, { user })).status;
        };
        expect([await deleteAs('bob'), await deleteAs('alice')]).toEqual([403, 200]);

        await t.install('store', [claim('kept', {}, { volumeName: 'third' })]);
        const kept = await t.track(`${claimsIn(t.ns)}/kept`);
        await succeeded(t.helm.uninstall('store'));
        expect(await kept()).toBe('kept');
      });
    });
  });
});
