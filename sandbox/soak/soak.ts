import type { ControlPlane } from '../control-plane';
import { sharedObjects } from './charts';
import { type ClaimVerdict, ClaimWorker } from './claims';
import type { Command } from './facts';
import { type Failures, sortFailures } from './failures';
import { judge, type Verdict } from './model';
import { attemptsSince, ChangeLog } from './observe';
import { Worker } from './worker';

export { SOAK_POLICY } from './claims';
export { SOAK_CONTROL_PLANE } from './observe';

/** Each worker's releases. Two names are in use under both drivers, by different workers. */
const RELEASES = [
  ['secret/ant', 'secret/bee', 'configmap/cat'],
  ['secret/cat', 'secret/dog', 'configmap/eel'],
  ['secret/fox', 'secret/gnu', 'configmap/ant'],
];

export interface SoakResult extends Verdict, Failures, ClaimVerdict {
  commands: Command[];
}

/** Each CRD slows every later Helm down, so none should outlast its soak. */
async function removeContainers(controlPlane: ControlPlane, namespace: string): Promise<void> {
  for (const { path } of sharedObjects(namespace)) {
    if (path) await controlPlane.call('DELETE', path);
  }
}

/**
 * Runs concurrent Helm operations in a new namespace, uninstalls everything, and judges what
 * happened. Each worker asks `goesOn` with its count of steps.
 */
export async function soak(
  controlPlane: ControlPlane,
  namespace: string,
  seed: number,
  goesOn: (steps: number) => boolean,
): Promise<SoakResult> {
  const start = Date.now();
  await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const changeLog = new ChangeLog(controlPlane, namespace);
  await changeLog.start();

  const commands: Command[] = [];
  const workers = RELEASES.map(
    (releases, index) =>
      new Worker(controlPlane, namespace, releases, seed * RELEASES.length + index, commands),
  );
  const claimWorker = new ClaimWorker(controlPlane, namespace, seed);
  let isOver = false;
  const working = workers.map(async (worker) => {
    for (let steps = 0; goesOn(steps); steps++) await worker.step();
  });
  const deletingClaims = async (): Promise<void> => {
    while (!isOver) await claimWorker.step();
  };
  await Promise.all([Promise.all(working).finally(() => (isOver = true)), deletingClaims()]);
  for (const worker of workers) await worker.uninstallAll();
  const claims = await claimWorker.finish();

  const changes = await changeLog.finish();
  const attempts = attemptsSince(controlPlane, start);
  await removeContainers(controlPlane, namespace);
  return {
    ...judge(changes, attempts, commands),
    ...sortFailures(commands, attempts),
    ...claims,
    commands,
  };
}
