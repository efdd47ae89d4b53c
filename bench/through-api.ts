/** What the guard adds to a request through a real API server, whose etcd waits for the disk. */
import { ControlPlane } from '../sandbox/control-plane';
import { Helm } from '../sandbox/helm';
import { succeeded } from '../sandbox/processes';
import type { KubeObject } from '../src/model/objects';
import { mapParallel } from '../src/util/parallel';
import { document, marks, storeRecord } from './fixtures';
import { type Answerer, configMapsOf, Registration } from './registration';
import { check, interleave, median, reportRatio, type Target, timed } from './results';
import type { Server } from './servers';

const ROUNDS = 11;
/** An upgrade takes seconds, and is far from its target. */
const HELM_ROUNDS = 5;
const REQUESTS = 200;
const FINALIZERS = ['backup.example.com/snapshot'];

/** One round for one answerer. It returns milliseconds. */
type Work = (plane: ControlPlane, answerer: Answerer) => Promise<number>;

let serial = 0;

function newData(): object {
  return { serial: String(++serial), text: 'x'.repeat(1500) };
}

function newNames(count: number): string[] {
  return Array.from({ length: count }, () => `object-${++serial}`);
}

async function create(
  plane: ControlPlane,
  answerer: Answerer,
  names: string[],
  metadata: object,
): Promise<void> {
  const path = `${configMapsOf(answerer)}?fieldManager=creator`;
  await mapParallel(names, 8, (name) =>
    plane.must('POST', path, { metadata: { name, ...metadata }, data: newData() }),
  );
}

async function medianLatency(
  names: string[],
  send: (name: string) => Promise<unknown>,
): Promise<number> {
  const times: number[] = [];
  for (const name of names) times.push(await timed(() => send(name)));
  return median(times);
}

/** The status of the release's record makes them the owner's prunes, or direct deletes. */
function deletes(status: 'uninstalling' | 'deployed'): Work {
  return async (plane, answerer) => {
    const release = `release-${++serial}`;
    const names = newNames(REQUESTS);
    await storeRecord(plane, answerer, release, 1, status, names.map(document).join(''));
    await create(plane, answerer, names, marks(release, answerer));
    const mustWarn = answerer === 'guard' && status === 'deployed';
    return medianLatency(names, async (name) => {
      const answer = await plane.call('DELETE', `${configMapsOf(answerer)}/${name}`);
      const hasWarned = answer.warnings.length > 0;
      check(answer.status === 200 && hasWarned === mustWarn, 'a delete');
    });
  };
}

/** Each request has an object of its own. Once a finalizer is lost, no webhook is called again. */
const restores: Work = async (plane, answerer) => {
  const names = newNames(REQUESTS);
  const owned = marks('app', answerer);
  await create(plane, answerer, names, { ...owned, finalizers: FINALIZERS });
  return medianLatency(names, async (name) => {
    const rebuilt = { metadata: { name, ...owned }, data: newData() };
    const path = `${configMapsOf(answerer)}/${name}`;
    const { metadata } = await plane.must<KubeObject>('PUT', path, rebuilt);
    check(Boolean(metadata.finalizers) === (answerer === 'guard'), 'a rebuild');
  });
};

async function countsOfReviews(guard: Server): Promise<string | undefined> {
  const metrics = await guard.scrape();
  return metrics.match(/^release_guard_request_duration_seconds_count.*/gm)?.join();
}

function harmlessUpdates(guard: Server): Work {
  return async (plane, answerer) => {
    const names = newNames(REQUESTS);
    await create(plane, answerer, names, { ...marks('app', answerer), finalizers: FINALIZERS });
    const before = await countsOfReviews(guard);
    const latency = await medianLatency(names, (name) =>
      plane.must('PATCH', `${configMapsOf(answerer)}/${name}`, { data: newData() }),
    );
    const after = await countsOfReviews(guard);
    check(after === before, 'an update that loses nothing reached the guard');
    return latency;
  };
}

function upgrade(major: 3 | 4): Work {
  const release = `helm${major}`;
  const configMap = (_: unknown, index: number): object => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `${release}-${index}` },
    data: newData(),
  });
  return async (plane, answerer) => {
    const helm = new Helm(plane, major, answerer);
    const chartOf = (length: number): string => helm.chart(Array.from({ length }, configMap));
    await succeeded(helm.run('upgrade', '--install', release, chartOf(100)));
    const smaller = chartOf(80);
    const time = await timed(() => succeeded(helm.run('upgrade', release, smaller)));
    const pruned = await plane.call('GET', `${configMapsOf(answerer)}/${release}-99`);
    check(pruned.status === 404, 'Helm did not prune');
    return time;
  };
}

export async function throughApi(): Promise<void> {
  const plane = await ControlPlane.start({ durable: true });
  const registration = await Registration.start(plane);

  async function compare(
    what: string,
    work: Work,
    other: 'empty' | 'none',
    target?: Target,
    rounds = ROUNDS,
  ): Promise<void> {
    const turnOf = (answerer: Answerer) => async (): Promise<number> => {
      await registration.awaitQuiet();
      return work(plane, answerer);
    };
    const contenders = { ours: turnOf('guard'), theirs: turnOf(other) };
    const { ours, theirs } = await interleave(rounds, contenders);
    const against = other === 'empty' ? 'a webhook that does nothing' : 'no webhook';
    reportRatio(`${what}, against ${against}`, ours, theirs, 'ms', target);
  }

  const [prunes, directDeletes] = [deletes('uninstalling'), deletes('deployed')];
  const updates = harmlessUpdates(registration.guard);
  await compare("an owner's prune", prunes, 'empty', { atMost: 1.1 });
  await compare('a restore', restores, 'empty', { atMost: 1.1 });
  await compare('a direct delete', directDeletes, 'empty', { atMost: 2 });
  await compare("an owner's prune", prunes, 'none');
  await compare('an UPDATE that loses nothing', updates, 'none', { atMost: 1.15 });
  for (const major of [3, 4] as const) {
    const what = `Helm ${major} upgrade of 100 objects that prunes 20`;
    await compare(what, upgrade(major), 'none', { atMost: 1.2 }, HELM_ROUNDS);
  }
  await Promise.all([registration.stop(), plane.stop()]);
}
