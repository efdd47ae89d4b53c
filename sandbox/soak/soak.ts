import type { ControlPlane } from '../control-plane';
import { until } from '../processes';
import { type Attempt, type Change, findLosses } from './model';
import { type Tally, Worker } from './worker';

export const SOAK_AUDIT_RULES = [
  {
    level: 'RequestResponse',
    verbs: ['delete'],
    resources: [{ group: '', resources: ['configmaps'] }],
  },
];

const WORKERS = 3;

interface AuditEvent {
  objectRef: { namespace: string; name: string };
  responseStatus?: { code: number };
  impersonatedUser?: { groups: string[] };
  responseObject?: { status?: string; details?: { uid?: string } };
}

export interface SoakResult extends Tally {
  deletes: number;
  losses: string[];
  /** Objects that remain after every release is uninstalled. */
  leftovers: number;
}

function releaseOf(event: AuditEvent): string | undefined {
  const group = event.impersonatedUser?.groups.find((name) => name.startsWith('release:'));
  return group?.slice('release:'.length);
}

function wasRefused({ responseStatus }: AuditEvent): boolean {
  return responseStatus?.code === 403 || responseStatus?.code === 404;
}

function deletedUid({ responseObject }: AuditEvent): string | undefined {
  return responseObject?.status === 'Success' ? responseObject.details?.uid : undefined;
}

function attemptsIn(events: AuditEvent[]): Attempt[] {
  return events.flatMap((event) => {
    const release = releaseOf(event);
    if (!release || wasRefused(event)) return [];
    return [{ name: event.objectRef.name, release, uid: deletedUid(event) }];
  });
}

/**
 * Concurrent Helm operations in a new namespace, for as long as `goesOn` says, given each worker's
 * count of steps.
 */
export async function soak(
  controlPlane: ControlPlane,
  namespace: string,
  seed: number,
  goesOn: (steps: number) => boolean,
): Promise<SoakResult> {
  await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const collections = ['secrets', 'configmaps'].map(
    (plural) => `/api/v1/namespaces/${namespace}/${plural}`,
  );
  const watches = await Promise.all(
    collections.map(async (path) => {
      const { metadata } = await controlPlane.must('GET', path);
      const watch = {
        seen: '',
        run: controlPlane.kubectl([
          'get',
          '--raw',
          `${path}?watch=true&timeoutSeconds=86400&resourceVersion=${metadata.resourceVersion}`,
        ]),
      };
      watch.run.child.stdout?.on(
        'data',
        (text: string) => (watch.seen = (watch.seen + text).slice(-2000)),
      );
      return watch;
    }),
  );

  const tally: Tally = { operations: {}, otherFailures: 0, rollbacksOntoKept: 0, stuck: [] };
  const workers = Array.from(
    { length: WORKERS },
    (_, index) =>
      new Worker(
        controlPlane,
        namespace,
        [`r${index}a`, `r${index}b`],
        seed * WORKERS + index,
        tally,
      ),
  );
  await Promise.all(
    workers.map(async (worker) => {
      for (let steps = 0; goesOn(steps); steps++) await worker.step();
    }),
  );
  for (const worker of workers) await worker.uninstallAll();
  const { items } = await controlPlane.must<{ items: unknown[] }>(
    'GET',
    `${collections[1]}?labelSelector=app.kubernetes.io/managed-by`,
  );

  // A last write proves that each watch was alive to the end.
  for (const path of collections)
    await controlPlane.must('POST', path, { metadata: { name: 'the-end' } });
  await until('the watches to catch up', () =>
    watches.every((watch) => watch.seen.includes('the-end')),
  );
  const outputs = await Promise.all(watches.map(({ run }) => (run.child.kill(), run)));
  const changes = outputs.flatMap(({ stdout }) =>
    stdout
      .split('\n')
      .filter((line) => line && !line.includes('the-end'))
      .map((line) => JSON.parse(line) as Change),
  );
  const events = controlPlane
    .auditLog<AuditEvent>()
    .filter((event) => event.objectRef.namespace === namespace);
  return { ...tally, ...findLosses(changes, attemptsIn(events)), leftovers: items.length };
}
