/** What the guard adds to a request through a real API server, whose etcd waits for the disk. */
import { ControlPlane } from '../sandbox/control-plane';
import { Helm } from '../sandbox/helm';
import { succeeded } from '../sandbox/processes';
import { document, marks, storeRecord } from './fixtures';
import { type Answerer, Registration } from './registration';
import { check, interleave, median, reportRatio, timed } from './results';
import type { Server } from './servers';

const ROUNDS = 5;
const REQUESTS = 200;
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const FINALIZERS = ['backup.example.com/snapshot'];

type Arm = (isGuarded: boolean) => Promise<number>;

async function medianLatency(send: (index: number) => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index < REQUESTS; index++) times.push(await timed(() => send(index)));
  return median(times);
}

function arms(
  controlPlane: ControlPlane,
  guard: Server,
): Record<'update' | 'restore' | 'prune' | 'direct' | 'helm3' | 'helm4', Arm> {
  let serial = 0;
  const calls = async (): Promise<string> =>
    (await guard.scrape()).match(/^release_guard_request_duration_seconds_count.*/gm)?.join() ?? '';
  const data = (): object => ({ serial: String(++serial), text: 'x'.repeat(1500) });
  const create = (name: string, release: string, finalizers?: string[]): Promise<unknown> =>
    controlPlane.must('POST', `${CONFIG_MAPS}?fieldManager=creator`, {
      metadata: { name, finalizers, ...marks(release, 'default') },
      data: data(),
    });

  const deletes =
    (status: string): Arm =>
    async (isGuarded) => {
      const release = `release-${++serial}`;
      const names = Array.from({ length: REQUESTS }, (_, index) => `${release}-${index}`);
      await storeRecord(controlPlane, 'default', release, 1, status, names.map(document).join(''));
      for (const name of names) await create(name, release);
      return medianLatency(async (index) => {
        const answer = await controlPlane.call('DELETE', `${CONFIG_MAPS}/${names[index]}`);
        check(
          answer.status === 200 &&
            answer.warnings.length > 0 === (isGuarded && status === 'deployed'),
          'a delete',
        );
      });
    };

  const upgrade = (major: 3 | 4): Arm => {
    const helm = new Helm(controlPlane, major, 'default');
    const chart = (size: number): string =>
      helm.chart(
        Array.from({ length: size }, (_, index) => ({
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: `helm${major}-${index}` },
          data: data(),
        })),
      );
    return async () => {
      await succeeded(helm.run('upgrade', '--install', `helm${major}`, chart(100)));
      const smaller = chart(80);
      const time = await timed(() => succeeded(helm.run('upgrade', `helm${major}`, smaller)));
      check(
        (await controlPlane.call('GET', `${CONFIG_MAPS}/helm${major}-99`)).status === 404,
        'Helm did not prune',
      );
      return time;
    };
  };

  return {
    async update() {
      const name = `update-${++serial}`;
      await create(name, 'app', FINALIZERS);
      const before = await calls();
      const latency = await medianLatency(() =>
        controlPlane.must('PATCH', `${CONFIG_MAPS}/${name}`, { data: data() }),
      );
      check((await calls()) === before, 'an update that loses nothing reached the guard');
      return latency;
    },
    // Each request has an object of its own. Once a finalizer is lost, no webhook is called again.
    async restore(isGuarded) {
      const prefix = `restore-${++serial}`;
      const names = Array.from({ length: REQUESTS }, (_, index) => `${prefix}-${index}`);
      for (const name of names) await create(name, 'app', FINALIZERS);
      return medianLatency(async (index) => {
        const name = names[index];
        const rebuilt = { metadata: { name, ...marks('app', 'default') }, data: data() };
        const { metadata } = await controlPlane.must('PUT', `${CONFIG_MAPS}/${name}`, rebuilt);
        check(Boolean(metadata.finalizers) === isGuarded, 'a rebuild');
      });
    },
    prune: deletes('uninstalling'),
    direct: deletes('deployed'),
    helm3: upgrade(3),
    helm4: upgrade(4),
  };
}

export async function throughApi(): Promise<void> {
  const controlPlane = await ControlPlane.start({ durable: true });
  const registration = await Registration.start(controlPlane);
  const work = arms(controlPlane, registration.guard);
  type Work = keyof typeof work;
  const round =
    (answerer: Answerer, names: Work[]) => async (): Promise<Record<string, number>> => {
      await registration.use(answerer);
      const times: Record<string, number> = {};
      for (const name of names) times[name] = await work[name](answerer === 'guard');
      return times;
    };
  const rounds = await interleave(ROUNDS, {
    guard: round('guard', ['prune', 'restore', 'update', 'helm3', 'helm4', 'direct']),
    empty: round('empty', ['prune', 'restore', 'direct']),
    none: round('none', ['prune', 'update', 'helm3', 'helm4']),
  });
  const timesOf = (answerer: Answerer, name: Work): number[] =>
    rounds[answerer].map((times) => times[name] ?? NaN);
  const compare = (name: Work, what: string, other: Answerer, atMost?: number): void => {
    const against = other === 'empty' ? 'a webhook that does nothing' : 'no webhook';
    const target = atMost === undefined ? undefined : { atMost };
    const [ours, theirs] = [timesOf('guard', name), timesOf(other, name)];
    reportRatio(`${what}, against ${against}`, ours, theirs, 'ms', target);
  };
  compare('prune', "an owner's prune", 'empty', 1.1);
  compare('restore', 'a restore', 'empty', 1.1);
  compare('direct', 'a direct delete, with its barrier and record', 'empty', 2);
  compare('prune', "an owner's prune", 'none');
  compare('update', 'an UPDATE that loses nothing', 'none', 1.15);
  compare('helm3', 'Helm 3 upgrade of 100 objects that prunes 20', 'none', 1.2);
  compare('helm4', 'Helm 4 upgrade of 100 objects that prunes 20', 'none', 1.2);
  await Promise.all([registration.stop(), controlPlane.stop()]);
}
