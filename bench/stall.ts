/** How long the guard can be deaf to requests in a very large cluster, while it does its chores. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ControlPlane } from '../sandbox/control-plane';
import { until } from '../sandbox/processes';
import { mapParallel } from '../src/util/parallel';
import { storeRecord } from './fixtures';
import { check, report } from './results';
import { type Server, startGuard } from './servers';

const RELEASES = 10_000;
const ROUNDS = 3;
/** A thirtieth of the shortest timeout of any hook. */
const TARGET = 100;
const RBAC = 'rbac.authorization.k8s.io/v1';

/** Every tenth release also lists its neighbour's role, so that some objects are contested. */
function manifestOf(release: number): string {
  const name = `tenant-${release}`;
  const objects = [
    ['v1', 'Namespace', name],
    [RBAC, 'ClusterRole', name],
    [RBAC, 'ClusterRoleBinding', name],
    ...(release % 10 === 0 ? [[RBAC, 'ClusterRole', `tenant-${release + 1}`]] : []),
  ];
  return objects
    .map(([apiVersion, kind, own]) => {
      return `---\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${own}\n`;
    })
    .join('');
}

function store(plane: ControlPlane, release: number, version: number): Promise<void> {
  return storeRecord(plane, `tenant-${release}`, 'app', version, 'deployed', manifestOf(release));
}

function linesWith(guard: Server, text: string): string[] {
  return guard.log.split('\n').filter((line) => line.includes(text));
}

async function longestStall(guard: Server): Promise<number> {
  const earlier = linesWith(guard, 'longestStall').length;
  guard.signal('SIGUSR2');
  const line = await until('the probe', () => linesWith(guard, 'longestStall')[earlier]);
  return (JSON.parse(line) as { longestStall: number }).longestStall;
}

let changes = 0;

async function changeAndScrape(plane: ControlPlane, guard: Server): Promise<void> {
  for (let step = 0; step < 20; step++) await store(plane, ++changes, 2);
  const contested = `release_guard_findings{type="contested"} ${RELEASES / 10}\n`;
  check((await guard.scrape()).includes(contested), 'the contested objects were miscounted');
  await sleep(100);
}

/** A restarted API server has lost the events since the guard's position, so the guard reloads. */
async function reload(plane: ControlPlane, guard: Server): Promise<void> {
  const loads = (): number => linesWith(guard, '"driver":"secrets","milliseconds"').length;
  const before = loads();
  guard.signal('SIGSTOP');
  await store(plane, ++changes, 2);
  await plane.restartApiServer();
  // The restart keeps both cores busy, and a stopped process is no stall of the guard's own.
  await sleep(3000);
  guard.signal('SIGCONT');
  await longestStall(guard);
  check(loads() === before, 'the reload ended before it was measured');
  await until(
    'the guard to reload',
    async () => {
      await changeAndScrape(plane, guard);
      return loads() > before;
    },
    120_000,
  );
}

export async function stall(): Promise<void> {
  // Controllers would spend minutes on 10,000 namespaces, and take the cores from the guard.
  const plane = await ControlPlane.start();
  await plane.stopControllers();
  await plane.must('POST', '/api/v1/namespaces', { metadata: { name: 'release-guard' } });
  const releases = Array.from({ length: RELEASES }, (_, release) => release);
  await mapParallel(releases, 16, async (release) => {
    await plane.must('POST', '/api/v1/namespaces', { metadata: { name: `tenant-${release}` } });
    await store(plane, release, 1);
  });

  const guard = await startGuard(plane, { nodeFlags: ['--require', './bench/stall-probe.cjs'] });
  const stalls: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await reload(plane, guard);
    for (let step = 0; step < 10; step++) await changeAndScrape(plane, guard);
    stalls.push(await longestStall(guard));
  }
  await Promise.all([guard.stop(), plane.stop()]);

  const what = 'the longest stall with 10,000 releases, during scrapes, changes and a reload';
  const detail = `the worst of ${ROUNDS} rounds: ${stalls.map(Math.round).join(', ')}`;
  report(what, Math.max(...stalls), ' ms', { atMost: TARGET }, detail);
}
