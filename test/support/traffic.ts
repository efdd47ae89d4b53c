import { setTimeout as sleep } from 'node:timers/promises';
import { succeeded, until } from '../../sandbox/processes';
import { configMaps } from './objects';
import { newStage } from './stage';

/**
 * Runs a drill under continuous Helm traffic. In each round, under Helm 3 and Helm 4, release a
 * adds an object, b adopts it, and a drops it along with one of its own. A command that fails is
 * rerun.
 */
export async function underTraffic(cluster, installation, drill) {
  const outcome = { lost: [], failedCommands: [], unpruned: [] };
  const rounds = { 3: 0, 4: 0 };
  let isStopping = false;

  async function work(major) {
    const t = await newStage(cluster, major);
    const retrying = async (step) => {
      for (let attempt = 0; ; attempt++) {
        try {
          return await step();
        } catch (error) {
          if (attempt > 100) throw error;
          outcome.failedCommands.push(error.message);
          await sleep(300);
        }
      }
    };
    const apply = (release, names) =>
      retrying(async () => {
        // A command that lost the API server leaves its record pending.
        if (/pending/.test(await t.helm.status(release)))
          await t.kubectl([
            'label',
            'secrets',
            '-l',
            `name=${release},status in (pending-install,pending-upgrade)`,
            'status=failed',
            '--overwrite',
          ]);
        const { code, stderr } = await t.helm.upgrade(
          release,
          configMaps(...names),
          '--install',
          '--take-ownership',
          '--history-max=3',
        );
        if (code !== 0) throw new Error(stderr);
      });
    while (!isStopping) {
      const [shared, own] = [`shared-${rounds[major]}`, `own-${rounds[major]}`];
      await apply('a', ['base', shared, own]);
      const fate = await retrying(() => t.track(shared));
      await apply('b', [shared]);
      await apply('a', ['base']);
      if ((await retrying(fate)) !== 'kept') outcome.lost.push(shared);
      if (await retrying(() => t.get(own))) outcome.unpruned.push(own);
      rounds[major]++;
    }
  }

  /** Returns once both Helms have done a whole round since the call. */
  const aRound = () => {
    const before = { ...rounds };
    return until(
      'a round of traffic',
      () => rounds[3] > before[3] + 1 && rounds[4] > before[4] + 1,
      90_000,
    );
  };
  const workers = Promise.all([work(3), work(4)]);
  try {
    await Promise.race([workers, drill(aRound)]);
  } finally {
    isStopping = true;
    await workers;
  }
  const refusals = installation.replicas
    .flatMap((replica) => replica.decisions)
    .filter(({ verdict }) => verdict === 'refuse');
  return {
    ...outcome,
    wrongRefusals: refusals.filter(
      ({ object, actor }) => !object.name.startsWith('shared') || !actor?.endsWith('/a'),
    ),
  };
}

/** The API server's own count of the calls to a webhook that got no answer. */
export async function failedCalls(plane) {
  const { stdout } = await succeeded(plane.kubectl(['get', '--raw=/metrics']));
  const failures = /^apiserver_admission_webhook_(fail_open_count|.*"calling_webhook_error").*$/gm;
  return stdout.match(failures) ?? [];
}
