import { firstFailureIn } from '../../sandbox/helm-output';
import { Installation } from '../../sandbox/installation';
import { succeeded } from '../../sandbox/processes';
import { describeCluster } from '../support/cluster';
import { configMap } from '../support/objects';
import { newStage } from '../support/stage';

/** Helm sends all these deletes at once, whatever its `--qps` and `--burst-limit` say. */
const COUNT = 1000;

const MAX_RUNS = 5;
/** A call to the guard timed out, the API server dropped Helm, or the guard answered only 503. */
const OVERLOAD = /context deadline exceeded|unexpected EOF|cannot judge/;

/**
 * On a slow machine Helm's own burst can starve the API server, and Helm then gives up. That is a
 * matter of speed, so it is run again, as docs/limits.md advises. Any other failure stands.
 */
async function uninstall(t, release) {
  for (let run = 1; ; run++) {
    // Helm's output is thousands of warnings, and names a failed delete only with `--debug`.
    const { code, stderr } = await t.helm.uninstall(release, '--debug');
    if (code !== 0) console.warn(`Run ${run} of an uninstall failed: ${firstFailureIn(stderr)}`);
    const isOverloaded = code !== 0 && OVERLOAD.test(firstFailureIn(stderr));
    if (!isOverloaded || run === MAX_RUNS) return { code, left: (await t.remaining()).length };
  }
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
        { code: 0, left: COUNT },
        { code: 0, left: 0 },
      ]);
    },
    600_000,
  );
});
