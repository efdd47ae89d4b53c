/** The requests that are timed through the API server. Each checks its own answer. */
import type { ControlPlane } from '../sandbox/control-plane';
import { Disk } from '../sandbox/disk';
import { Helm } from '../sandbox/helm';
import { succeeded } from '../sandbox/processes';
import { mapParallel } from '../src/util/parallel';
import { document, marks, storeRecord } from './fixtures';
import { type Answerer, configMapsOf } from './registration';
import { check } from './results';

const REQUESTS = 200;
const CLAIMS = 50;
/** bare-server.cjs puts the same one back. */
const FINALIZERS = ['backup.example.com/snapshot'];

export type Step = () => Promise<void>;
/** Prepares one round for one answerer, and returns the steps to time. */
export type Work = (plane: ControlPlane, answerer: Answerer) => Promise<Step[]>;

let serial = 0;

function newData(): object {
  return { serial: String(++serial), text: 'x'.repeat(1500) };
}

function newNames(): string[] {
  return Array.from({ length: REQUESTS }, () => `object-${++serial}`);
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

/** The status of the release's record makes them the owner's prunes, or direct deletes. */
function deletesDuring(status: 'uninstalling' | 'deployed'): Work {
  return async (plane, answerer) => {
    const release = `release-${++serial}`;
    const names = newNames();
    await storeRecord(plane, answerer, release, 1, status, names.map(document).join(''));
    await create(plane, answerer, names, marks(release, answerer));
    const mustWarn = answerer === 'guard' && status === 'deployed';
    return names.map((name) => async () => {
      const answer = await plane.call('DELETE', `${configMapsOf(answerer)}/${name}`);
      const hasWarned = answer.warnings.length > 0;
      check(answer.status === 200 && hasWarned === mustWarn, 'a delete');
    });
  };
}

export const prunes = deletesDuring('uninstalling');
export const directDeletes = deletesDuring('deployed');

/** The least that a barrier can cost: its two writes side by side, with no wait for the watch. */
export const deletesAfterTwoWrites: Work = async (plane, answerer) => {
  const name = `barrier-${++serial}`;
  const collections = ['secrets', 'configmaps'].map((kind) => `/api/v1/namespaces/default/${kind}`);
  for (const path of collections) await plane.must('POST', path, { metadata: { name } });
  const steps = await directDeletes(plane, answerer);
  return steps.map((step) => async () => {
    const patch = { metadata: { annotations: { serial: String(++serial) } } };
    await Promise.all(collections.map((path) => plane.must('PATCH', `${path}/${name}`, patch)));
    await step();
  });
};

/** Each request has an object of its own. Once a finalizer is lost, no webhook is called again. */
export const restores: Work = async (plane, answerer) => {
  const owned = marks('app', answerer);
  const names = newNames();
  await create(plane, answerer, names, { ...owned, finalizers: FINALIZERS });
  const mustRestore = answerer === 'guard' || answerer === 'patcher';
  return names.map((name) => async () => {
    const rebuilt = { metadata: { name, ...owned }, data: newData() };
    const { metadata } = await plane.must('PUT', `${configMapsOf(answerer)}/${name}`, rebuilt);
    check(Boolean(metadata.finalizers) === mustRestore, 'a rebuild');
  });
};

/** No party holds these claims, as with those of a StatefulSet or an operator. */
export const claimDeletes: Work = async (plane, answerer) => {
  const claims = `/api/v1/namespaces/${answerer}/persistentvolumeclaims`;
  const disks = await mapParallel(newNames().slice(0, CLAIMS), 8, async (name) => {
    const disk = await new Disk(plane, name).create();
    await plane.must('POST', claims, disk.claim(name));
    await disk.untilBound();
    return disk;
  });
  return disks.map(({ name }) => async () => {
    const { status, warnings } = await plane.call('DELETE', `${claims}/${name}`);
    check(status === 200 && warnings.length > 0 === (answerer === 'guard'), "a claim's delete");
  });
};

export const harmlessUpdates: Work = async (plane, answerer) => {
  const metadata = { ...marks('app', answerer), finalizers: FINALIZERS };
  const names = newNames();
  await create(plane, answerer, names, metadata);
  return names.map((name) => async () => {
    await plane.must('PATCH', `${configMapsOf(answerer)}/${name}`, { data: newData() });
  });
};

export function upgrade(major: 3 | 4): Work {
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
    const step = async (): Promise<void> => {
      await succeeded(helm.run('upgrade', release, smaller));
      const pruned = await plane.call('GET', `${configMapsOf(answerer)}/${release}-99`);
      check(pruned.status === 404, 'Helm did not prune');
    };
    return [step];
  };
}
