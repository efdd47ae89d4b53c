import type { ControlPlane } from '../sandbox/control-plane';
import { BUNDLE } from '../sandbox/guard-process';
import { run } from '../sandbox/processes';
import { mapParallel } from '../src/util/parallel';
import { marks, namespaceOf, objectName, OBJECTS_PER_RELEASE } from './fixtures';
import { check, report, timed } from './results';

/** The API server's audit log counts the requests of `bob`, who only scans. */
export async function scanning(controlPlane: ControlPlane): Promise<void> {
  await mapParallel(
    Array.from({ length: 3000 }, (_, index) => index),
    8,
    (index) => {
      const release = index % 1000;
      const owned = index < 2990 ? marks(`app-${release}`, namespaceOf(release)) : {};
      return controlPlane.must('POST', `/api/v1/namespaces/${namespaceOf(release)}/configmaps`, {
        metadata: { name: objectName(release, 1 + Math.floor(index / 1000)), ...owned },
      });
    },
  );
  const time = await timed(async () => {
    const { stdout } = await run(process.execPath, [BUNDLE, 'scan', '-A', '-o', 'json'], {
      env: controlPlane.environment('bob'),
    });
    const types = (JSON.parse(stdout) as { type: string }[]).map(({ type }) => type);
    const missing = types.filter((type) => type === 'missing').length;
    check(
      types.length - missing === 10,
      'the scan did not find exactly the 10 objects that lack marks',
    );
    check(
      missing === 1000 * OBJECTS_PER_RELEASE - 3000,
      'the scan did not find exactly the listed objects that were never made',
    );
  });
  const requests = controlPlane
    .auditLog<{ verb: string; objectRef?: object }>()
    .filter((event) => event.objectRef);
  const lists = requests.filter(({ verb }) => verb === 'list').length;
  report(
    '`scan` of 1,000 releases and 3,000 objects: requests for single objects',
    requests.length - lists,
    '',
    { atMost: 3 },
    `the guard's own; ${lists} pages of lists; ${(time / 1000).toFixed(1)} s`,
  );
}
