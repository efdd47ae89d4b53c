/** The cost of many Argo CD Applications whose statuses change all the time. */
import { ControlPlane } from '../sandbox/control-plane';
import { until } from '../sandbox/processes';
import { mapParallel } from '../src/util/parallel';
import { check, median, report } from './results';
import { type Server, startGuard } from './servers';

const APPLICATIONS = 5000;
const OBJECTS_EACH = 50;
const ROUNDS = 3;
const CHURN_TIME = 20_000;
const PARALLEL_WRITES = 8;
const COLLECTION = '/apis/argoproj.io/v1alpha1/namespaces/argocd/applications';

const KINDS = [
  { group: '', kind: 'ConfigMap' },
  { group: '', kind: 'Secret' },
  { group: '', kind: 'Service' },
  { group: '', kind: 'ServiceAccount' },
  { group: 'apps', kind: 'Deployment' },
];

/** Each Application has a namespace of its own, which is the costliest layout for the index. */
function statusOf(index: number, change: number): object {
  const resources = Array.from({ length: OBJECTS_EACH }, (_, object) => ({
    ...KINDS[object % KINDS.length],
    version: 'v1',
    namespace: `team-${index}`,
    name: `app-${index}-component-${object}`,
    status: 'Synced',
    health: { status: (object + change) % 7 === 0 ? 'Progressing' : 'Healthy' },
  }));
  // Every fifth change starts a sync, which also changes the inventory.
  const operationState = { phase: change % 5 === 1 ? 'Running' : 'Succeeded' };
  return { controllerNamespace: 'argocd', change, operationState, resources };
}

async function defineApplications(plane: ControlPlane): Promise<void> {
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  for (const name of ['argocd', 'release-guard']) {
    await plane.must('POST', '/api/v1/namespaces', { metadata: { name } });
  }
  await plane.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'applications.argoproj.io' },
    spec: {
      group: 'argoproj.io',
      scope: 'Namespaced',
      names: { kind: 'Application', plural: 'applications' },
      versions: [{ name: 'v1alpha1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await until('Applications', async () => (await plane.call('GET', COLLECTION)).status === 200);
}

async function storeApplications(plane: ControlPlane): Promise<void> {
  const indexes = Array.from({ length: APPLICATIONS }, (_, index) => index);
  await mapParallel(indexes, PARALLEL_WRITES, (index) =>
    plane.must('POST', COLLECTION, {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: `app-${index}` },
      spec: { destination: { server: 'https://kubernetes.default.svc' } },
      status: statusOf(index, 0),
    }),
  );
}

let changes = 0;

/** Rewrites statuses as fast as the API server takes them, and returns how many per second. */
async function churn(plane: ControlPlane): Promise<number> {
  const changesBefore = changes;
  const end = Date.now() + CHURN_TIME;
  const writer = async (): Promise<void> => {
    while (Date.now() < end) {
      changes += 1;
      const index = (changes * 7) % APPLICATIONS;
      await plane.must('PATCH', `${COLLECTION}/app-${index}`, { status: statusOf(index, changes) });
    }
  };
  await Promise.all([writer(), writer()]);
  return ((changes - changesBefore) * 1000) / CHURN_TIME;
}

function loadTime(guard: Server, expected: number): number {
  const line = guard.log.split('\n').find((text) => text.includes('loaded the GitOps parties'));
  const loaded = JSON.parse(line ?? '{}') as { parties?: number; milliseconds: number };
  check(loaded.parties === expected, `${loaded.parties} of ${expected} Applications were loaded`);
  check(!guard.log.includes('unreadable'), 'a status was unreadable');
  return loaded.milliseconds;
}

interface Sample {
  time: number;
  memoryWhenReady: number;
  memoryAfterChurn: number;
  changesPerSecond: number;
}

async function sample(plane: ControlPlane, applications: number): Promise<Sample> {
  const guard = await startGuard(plane);
  const memoryWhenReady = await guard.residentMiB();
  const time = loadTime(guard, applications);
  const changesPerSecond = applications > 0 ? await churn(plane) : 0;
  const memoryAfterChurn = await guard.residentMiB();
  await guard.stop();
  return { time, memoryWhenReady, memoryAfterChurn, changesPerSecond };
}

async function medians(plane: ControlPlane, applications: number): Promise<Sample> {
  const samples: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++) samples.push(await sample(plane, applications));
  const medianOf = (key: keyof Sample): number => median(samples.map((one) => one[key]));
  return {
    time: medianOf('time'),
    memoryWhenReady: medianOf('memoryWhenReady'),
    memoryAfterChurn: medianOf('memoryAfterChurn'),
    changesPerSecond: medianOf('changesPerSecond'),
  };
}

export async function gitOps(): Promise<void> {
  const plane = await ControlPlane.start();
  await defineApplications(plane);
  const none = await medians(plane, 0);
  await storeApplications(plane);
  const many = await medians(plane, APPLICATIONS);
  await plane.stop();

  const what = '5,000 Applications of 50 objects';
  const reportMemory = (when: string, memory: number, remark: string): void => {
    const detail = `${Math.round(memory)} against ${Math.round(none.memoryWhenReady)} MiB${remark}`;
    const added = memory - none.memoryWhenReady;
    report(`${what}: memory added ${when}`, added, ' MiB', { atMost: 100 }, detail);
  };
  report(`${what}: first load`, many.time, ' ms', undefined, `median of ${ROUNDS} rounds`);
  reportMemory('when it turns ready', many.memoryWhenReady, '');
  const rate = `; ${Math.round(many.changesPerSecond)} changes a second`;
  reportMemory('after 20 s of status changes', many.memoryAfterChurn, rate);
}
