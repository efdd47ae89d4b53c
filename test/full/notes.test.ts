import { firstFailureIn } from '../../sandbox/helm-output';
import { Installation } from '../../sandbox/installation';
import { succeeded } from '../../sandbox/processes';
import { describeCluster } from '../support/cluster';
import { configMap } from '../support/objects';
import { newStage } from '../support/stage';

/** Helm sends all these deletes at once, whatever its `--qps` and `--burst-limit` say. */
const COUNT = 1000;

async function uninstall(t, release) {
  // Helm's output is thousands of warnings, and names a failed delete only with `--debug`.
  const { code, stderr } = await t.helm.uninstall(release, '--debug');
  const failure = code === 0 ? undefined : firstFailureIn(stderr);
  return { failure, left: (await t.remaining()).length };
}

describeCluster('notes of surrender, on two replicas of the installed chart', {}, (cluster) => {
  const stages = {};
  let installation;

  // The releases come first, because a thousand adoptions are quicker without the guard.
  beforeAll(async () => {
    const chart = Array.from({ length: COUNT }, (_, index) => configMap(`shared-${index}`));
    for (const major of [3, 4]) {
      const t = await newStage(cluster, major);
      await t.install('a', chart);
      await t.install('b', chart, '--take-ownership');
      stages[major] = t;
    }
    installation = await new Installation(cluster.plane).listen();
    await succeeded(installation.apply());
    await installation.startReplicas(2);
    await installation.untilReached();
  }, 300_000);
  afterAll(() => installation?.stop());

  test.each([3, 4])(
    `Helm %i: the owner of ${COUNT} shared objects uninstalls, then their holder, and none is left`,
    async (major) => {
      const t = stages[major];
      const outcomes = [await uninstall(t, 'b'), await uninstall(t, 'a')];
      expect(outcomes).toEqual([
        { failure: undefined, left: COUNT },
        { failure: undefined, left: 0 },
      ]);
    },
    600_000,
  );
});
