/** `helm uninstall` of many objects, which sends all its deletes at once, on a busy machine. */
import { ControlPlane } from '../sandbox/control-plane';
import { Helm } from '../sandbox/helm';
import { firstFailureIn } from '../sandbox/helm-output';
import { end, launch } from '../sandbox/processes';
import { mapParallel } from '../src/util/parallel';
import { marks, storeRecord } from './fixtures';
import { type Answerer, configMapsOf, Registration } from './registration';
import { check, interleave, report, reportRatio } from './results';

const OBJECTS = 1000;
const UNINSTALLS = 20;
/** Each takes several seconds, so only the first few have an empty webhook's beside them. */
const PAIRS = 6;

interface Uninstall {
  time: number;
  hasPassed: boolean;
}

let serial = 0;

/** As `helm install` would leave it, in a fraction of the time. */
async function storeRelease(plane: ControlPlane, answerer: Answerer): Promise<string> {
  const release = `large-${++serial}`;
  const names = Array.from({ length: OBJECTS }, (_, index) => `${release}-${index}`);
  const documentOf = (name: string): string =>
    `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
  await storeRecord(plane, answerer, release, 1, 'deployed', names.map(documentOf).join(''));
  await mapParallel(names, 16, (name) =>
    plane.must('POST', configMapsOf(answerer), { metadata: { name, ...marks(release, answerer) } }),
  );
  return release;
}

async function uninstallOnce(
  plane: ControlPlane,
  answerer: Answerer,
  major: 3 | 4,
): Promise<Uninstall> {
  const release = await storeRelease(plane, answerer);
  const helm = new Helm(plane, major, answerer);
  const busyCore = launch(process.execPath, ['-e', 'for (;;);'], { stdio: 'ignore' });
  const startedAt = performance.now();
  const { code, output } = await helm.uninstall(release, '--debug');
  const time = performance.now() - startedAt;
  await end(busyCore);

  const path = `${configMapsOf(answerer)}?labelSelector=app.kubernetes.io/managed-by=Helm`;
  const { items } = await plane.must<{ items: { metadata: { name: string } }[] }>('GET', path);
  const left = items.filter(({ metadata }) => metadata.name.startsWith(`${release}-`)).length;
  check(code !== 0 || left === 0, `an uninstall left ${left} objects behind:\n${output}`);
  if (code !== 0) console.error(`An uninstall failed in ${answerer}: ${firstFailureIn(output)}`);
  return { time, hasPassed: code === 0 };
}

export async function uninstall(): Promise<void> {
  const plane = await ControlPlane.start({ durable: true });
  const registration = await Registration.start(plane);
  const turns = { guard: 0, empty: 0 };
  const uninstallWith = async (answerer: keyof typeof turns): Promise<Uninstall> => {
    await registration.awaitQuiet();
    return uninstallOnce(plane, answerer, turns[answerer]++ % 2 === 0 ? 3 : 4);
  };
  const { guard, empty } = await interleave(PAIRS, {
    guard: () => uninstallWith('guard'),
    empty: () => uninstallWith('empty'),
  });
  while (guard.length < UNINSTALLS) guard.push(await uninstallWith('guard'));
  await Promise.all([registration.stop(), plane.stop()]);

  const what = '`helm uninstall` of 1,000 objects, with one core kept busy';
  const passed = (samples: Uninstall[]): number => samples.filter((one) => one.hasPassed).length;
  const times = (samples: Uninstall[]): number[] => samples.map((one) => one.time);
  const detail = `${passed(empty)} of ${PAIRS} with a webhook that does nothing`;
  report(`${what}: passes`, passed(guard), ` of ${UNINSTALLS}`, { atLeast: UNINSTALLS }, detail);
  const against = `${what}: time, against a webhook that does nothing`;
  reportRatio(against, times(guard.slice(0, PAIRS)), times(empty), 'ms', { atMost: 1.15 });
}
