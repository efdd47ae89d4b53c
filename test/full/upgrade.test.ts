/** A rolling upgrade from the chart and bundle of each released commit, while Helm is at work. */
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { buildReleased, FIRST_RELEASE, LAST_RELEASE } from '../../sandbox/released-build';
import { describeCluster, describeWith } from '../support/cluster';
import { configMaps } from '../support/objects';
import { newStage } from '../support/stage';
import { underTraffic } from '../support/traffic';

const OWN = `/api/v1/namespaces/${GUARD_NAMESPACE}`;
const NOTES = `${OWN}/configmaps/release-guard-surrenders`;
const DECISIONS = `/apis/release-guard.io/v1/namespaces/${GUARD_NAMESPACE}/guarddecisions`;
const NOTED = Array.from({ length: 12 }, (_, index) => `noted-${index}`);

const SLOW = 120_000;
/** The chart's own. It lets the API server use up its connections to a replica that is stopping. */
const SHUTDOWN_DELAY = '--shutdown-delay=5s';

const uninstall = (t, release) => succeeded(t.helm.uninstall(release, '--debug'));

const isOfTraffic = ({ object }) => !NOTED.includes(object.name);
const refusalsBy = (replica) => replica.decisions.filter(({ verdict }) => verdict === 'refuse');

describeWith('history').each([FIRST_RELEASE, LAST_RELEASE])('an upgrade from %s', (commit) => {
  describeCluster('on a cluster', {}, (cluster) => {
    let released;
    let installation;

    const get = (path) => cluster.plane.must('GET', path);
    const notes = async () => (await get(NOTES)).data;
    const certificates = async () => (await get(`${OWN}/secrets/release-guard-tls`)).data;

    /** With no kubelet, these stand for the Pods by which a replica sees that a rollout goes on. */
    async function showPod(revision) {
      const labels = { 'app.kubernetes.io/name': 'release-guard', 'pod-template-hash': revision };
      const spec = { containers: [{ name: 'replica', image: 'none' }] };
      await cluster.plane.must('POST', `${OWN}/pods`, {
        metadata: { name: revision, labels },
        spec,
      });
      const running = { status: { phase: 'Running' } };
      await cluster.plane.must('PATCH', `${OWN}/pods/${revision}/status`, running);
    }

    /** Release b owns objects that a still holds. It is refused each, which leaves a note. */
    async function surrender() {
      const t = await newStage(cluster);
      await t.install('a', configMaps(...NOTED));
      await t.install('b', configMaps(...NOTED), '--take-ownership');
      await uninstall(t, 'b');
      return t;
    }

    function untilJudgesTraffic(replica) {
      const count = () => refusalsBy(replica).filter(isOfTraffic).length;
      const before = count();
      return until(
        "a replica to refuse one of the traffic's deletes",
        () => count() > before,
        SLOW,
      );
    }

    /** An uninstall sends its deletes at once, so several replicas write to one page of notes. */
    async function surrenderThrough(replicas) {
      const stages = [];
      const haveAllRefused = async () => {
        const t = await surrender();
        stages.push(t);
        const isOfThisOne = ({ object }) => object.namespace === t.ns;
        return replicas.every((replica) => refusalsBy(replica).some(isOfThisOne));
      };
      await until('each replica to write notes for one uninstall', haveAllRefused, SLOW);
      return stages;
    }

    async function objectsWithNoNote(t) {
      const { items } = await get(`/api/v1/namespaces/${t.ns}/configmaps`);
      const objects = items
        .map(({ metadata }) => metadata)
        .filter(({ name }) => NOTED.includes(name));
      expect(objects).toHaveLength(NOTED.length);
      const stored = await notes();
      return objects.filter(({ uid }) => !stored[uid]);
    }

    /**
     * The first release gives up on a note after 0.8 s, says so, and refuses without it. On a
     * busy machine that happens. No other note may be missing.
     */
    async function expectEveryNote(stages, oldReplicas) {
      const missing = (await Promise.all(stages.map(objectsWithNoNote))).flat();
      const refused = oldReplicas.flatMap(refusalsBy).map(({ object }) => object.uid);
      const givenUp = oldReplicas
        .flatMap((replica) => replica.lines)
        .filter(({ msg }) => msg === 'could not update the surrenders');
      expect(missing.filter(({ uid }) => !refused.includes(uid))).toEqual([]);
      expect(missing.length).toBeLessThanOrEqual(givenUp.length);
    }

    /** The last holder may delete an object only by its note, as the one taken away here shows. */
    async function expectNotesToCount(stages) {
      const { uid } = await stages[0].meta(NOTED[0]);
      await cluster.plane.must('PATCH', NOTES, { data: { [uid]: null } });
      for (const t of stages) {
        const staying = (await objectsWithNoNote(t)).map(({ name }) => name);
        await uninstall(t, 'a');
        expect(await t.remaining()).toEqual(staying);
      }
      expect(await stages[0].remaining()).toContain(NOTED[0]);
    }

    /** By id, how often the replicas logged each decision, and how often the trail has it. */
    async function decisionCounts() {
      const logged = {};
      for (const { id } of installation.replicas.flatMap((replica) => replica.decisions)) {
        if (id) logged[id] = (logged[id] ?? 0) + 1;
      }
      const { items } = await get(DECISIONS);
      return { logged, stored: Object.fromEntries(items.map(({ spec }) => [spec.id, spec.count])) };
    }

    beforeAll(async () => {
      released = await buildReleased(commit, cluster.plane.path('released'));
    });

    afterAll(() => installation?.stop());

    test('with old and new replicas side by side, it loses no object, note or decision', async () => {
      installation = await new Installation(cluster.plane).listen();
      installation.chart = released.chart;
      await succeeded(installation.apply());
      const command = [process.execPath, released.bundle];
      const startOld = () => installation.startReplicas(1, { command, flags: [SHUTDOWN_DELAY] });
      const [firstOld] = await startOld();
      installation.chosenReplica = firstOld;
      await installation.untilReached();
      const surrendered = [await surrender()];
      const before = { notes: await notes(), certificates: await certificates() };
      const [secondOld] = await startOld();

      const outcome = await underTraffic(cluster, installation, async (aRound) => {
        installation.chart = 'deploy/chart';
        if (commit === FIRST_RELEASE) {
          // This flag leaves out the defaults of every value that the old chart did not have.
          const { stderr } = await installation.apply({}, '--reuse-values');
          expect(stderr).toContain('upgrade with --reset-then-reuse-values');
        }
        await succeeded(installation.apply({}, '--reset-then-reuse-values'));
        await Promise.all(['old', 'new'].map(showPod));
        const [firstNew] = await installation.startReplicas(1);
        await untilJudgesTraffic(firstOld);

        // Every connection leads to the replica that stops, so all calls move to the new one.
        installation.chosenReplica = firstNew;
        await firstOld.stop();
        await untilJudgesTraffic(firstNew);

        installation.chosenReplica = undefined;
        surrendered.push(...(await surrenderThrough([secondOld, firstNew])));

        await installation.startReplicas(1);
        await secondOld.stop();
        await cluster.plane.must('DELETE', `${OWN}/pods/old`);
        await installation.untilReached();
        await aRound();
      });
      expect(outcome.lost).toEqual([]);
      expect(outcome.wrongRefusals.filter(isOfTraffic)).toEqual([]);
      expect(outcome.failedCommands).toEqual([]);
      expect(await certificates()).toEqual(before.certificates);
      expect(await notes()).toMatchObject(before.notes);

      await expectEveryNote(surrendered, [firstOld, secondOld]);
      await expectNotesToCount(surrendered);

      // A replica stores what it has queued before it exits.
      await Promise.all(installation.running.map((replica) => replica.stop()));
      expect(installation.replicas.map(({ child }) => child.exitCode)).toEqual([0, 0, 0, 0]);
      const { logged, stored } = await decisionCounts();
      expect(Object.keys(logged).length).toBeGreaterThan(2 * NOTED.length);
      expect(stored).toEqual(logged);
      if (commit === LAST_RELEASE) await succeeded(surrendered[0].cli(['audit', '--verify']));
    }, 300_000);
  });
});
