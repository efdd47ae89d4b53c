/** `helm uninstall` of many contested objects, whose deletes come at once, on a busy machine. */
import { availableParallelism } from 'node:os';
import { ControlPlane } from '../sandbox/control-plane';
import { Helm } from '../sandbox/helm';
import { firstFailureIn } from '../sandbox/helm-output';
import { end, launch, succeeded } from '../sandbox/processes';
import { buildReleased, LAST_RELEASE } from '../sandbox/released-build';
import { mapParallel } from '../src/util/parallel';
import { marks, storeRecord } from './fixtures';
import { type Answerer, configMapsOf, Registration } from './registration';
import { check, report, reportRatio } from './results';

const OBJECTS = 1000;
const UNINSTALLS = 20;
/** Each takes many seconds, so the other contenders get fewer turns. */
const COMPARED = 4;
/** With four, the last release still passed. */
const SPINNERS_PER_CORE = 5;

interface Uninstall {
  time: number;
  hasPassed: boolean;
}

let serial = 0;

/** As two installs would leave them, in a fraction of the time. The owner has adopted them all. */
async function storeReleases(
  plane: ControlPlane,
  answerer: Answerer,
): Promise<{ owner: string; holder: string }> {
  const owner = `owner-${++serial}`;
  const holder = `holder-${serial}`;
  const names = Array.from({ length: OBJECTS }, (_, index) => `${owner}-${index}`);
  const documentOf = (name: string): string =>
    `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
  for (const release of [holder, owner]) {
    await storeRecord(plane, answerer, release, 1, 'deployed', names.map(documentOf).join(''));
  }
  await mapParallel(names, 16, (name) =>
    plane.must('POST', configMapsOf(answerer), { metadata: { name, ...marks(owner, answerer) } }),
  );
  return { owner, holder };
}

async function countObjects(plane: ControlPlane, answerer: Answerer, of: string): Promise<number> {
  const path = `${configMapsOf(answerer)}?labelSelector=app.kubernetes.io/managed-by=Helm`;
  const { items } = await plane.must<{ items: { metadata: { name: string } }[] }>('GET', path);
  return items.filter(({ metadata }) => metadata.name.startsWith(`${of}-`)).length;
}

async function whileBusy<Result>(work: () => Promise<Result>): Promise<Result> {
  const spinners = Array.from({ length: SPINNERS_PER_CORE * availableParallelism() }, () =>
    launch('sh', ['-c', 'while :; do :; done'], { stdio: 'ignore' }),
  );
  try {
    return await work();
  } finally {
    await Promise.all(spinners.map((spinner) => end(spinner)));
  }
}

/** The holder's uninstall follows, on an idle machine, and must leave nothing. */
async function uninstallOnce(
  plane: ControlPlane,
  answerer: Answerer,
  major: 3 | 4,
): Promise<Uninstall> {
  const { owner, holder } = await storeReleases(plane, answerer);
  const helm = new Helm(plane, major, answerer);
  const startedAt = performance.now();
  const { code, output } = await whileBusy(() => helm.uninstall(owner, '--debug'));
  const result = { time: performance.now() - startedAt, hasPassed: code === 0 };
  if (code !== 0) console.error(`An uninstall failed in ${answerer}: ${firstFailureIn(output)}`);
  if (code !== 0 || answerer !== 'guard') return result;

  const kept = await countObjects(plane, answerer, owner);
  check(kept === OBJECTS, `the guard kept only ${kept} of the holder's objects`);
  await succeeded(helm.uninstall(holder));
  const left = await countObjects(plane, answerer, owner);
  check(left === 0, `the holder's uninstall left ${left} objects behind`);
  return result;
}

/** Helm 3 and Helm 4 take turns, and so do the answerers. */
async function takeTurns(
  turns: Record<'guard' | 'empty', number>,
  commit?: string,
): Promise<Record<'guard' | 'empty', Uninstall[]>> {
  const plane = await ControlPlane.start({ durable: true });
  const build = commit ? await buildReleased(commit, plane.path('released')) : undefined;
  const registration = await Registration.start(plane, build?.bundle);
  const results = { guard: [] as Uninstall[], empty: [] as Uninstall[] };
  for (let turn = 0; turn < turns.guard; turn++) {
    for (const answerer of ['guard', 'empty'] as const) {
      if (turn >= turns[answerer]) continue;
      await registration.awaitQuiet();
      results[answerer].push(await uninstallOnce(plane, answerer, turn % 2 === 0 ? 3 : 4));
    }
  }
  await Promise.all([registration.stop(), plane.stop()]);
  return results;
}

export async function uninstall(): Promise<void> {
  const { guard, empty } = await takeTurns({ guard: UNINSTALLS, empty: COMPARED });
  const { guard: released } = await takeTurns({ guard: COMPARED, empty: 0 }, LAST_RELEASE);

  const what = '`helm uninstall` of 1,000 contested objects, on a busy machine';
  const passed = (samples: Uninstall[]): number => samples.filter((one) => one.hasPassed).length;
  const times = (samples: Uninstall[]): number[] => samples.map((one) => one.time);
  const detail =
    `${passed(empty)} of ${COMPARED} with a webhook that does nothing, ` +
    `and ${passed(released)} of ${COMPARED} with commit ${LAST_RELEASE}`;
  report(`${what}: passes`, passed(guard), ` of ${UNINSTALLS}`, { atLeast: UNINSTALLS }, detail);
  const against = `${what}: time, against a webhook that does nothing`;
  reportRatio(against, times(guard.slice(0, COMPARED)), times(empty), 'ms', { atMost: 1.15 });
}
