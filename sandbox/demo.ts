/** The two accidents that `npm start` shows, done with real Helm and kubectl. */
import type { KubeObject } from '../src/model/objects';
import type { Helm } from './helm';
import type { Run } from './processes';

const configMap = (name: string): object => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { rows: '1000' },
});
const FINALIZER = 'backup.example.com/snapshot';

async function step(command: string, started: Run): Promise<void> {
  const { code, stderr } = await started;
  console.log(`  $ ${command}`);
  for (const line of stderr
    .split('\n')
    .filter((text) => text.includes('release-guard ') || code !== 0)) {
    console.log(`      ${/[Ww]arning: (.*?)"?$/.exec(line)?.[1] ?? line}`);
  }
  if (code !== 0) throw new Error(`${command} failed`);
}

/** Returns how many of the two accidents did harm. */
export async function demonstrate(helm: Helm): Promise<number> {
  const { controlPlane, namespace } = helm;
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  const read = async (name: string): Promise<KubeObject['metadata']> =>
    (await controlPlane.call('GET', `${path}/${name}`)).body.metadata;
  await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name: namespace } });

  await step(
    'helm install shop ./shop                    # ConfigMaps web and orders-db',
    helm.install('shop', [configMap('web'), configMap('orders-db')]),
  );
  const { uid } = await read('orders-db');
  await step(
    'helm install db ./db --take-ownership       # db adopts orders-db',
    helm.install('db', [configMap('orders-db')], '--take-ownership'),
  );
  await step(
    'helm upgrade shop ./shop                    # shop no longer lists it',
    helm.upgrade('shop', [configMap('web')]),
  );
  const isKept = (await read('orders-db')).uid === uid;
  console.log(
    isKept
      ? '  => KEPT: orders-db is the same object, and both releases are deployed\n'
      : '  => LOST: shop deleted orders-db, which belongs to db\n',
  );

  await controlPlane.must('PATCH', `${path}/web?fieldManager=backup-controller`, {
    metadata: { finalizers: [FINALIZER] },
  });
  console.log(`  (a backup controller puts its finalizer ${FINALIZER} on web)`);
  await step(
    'kubectl replace -f web.yaml',
    controlPlane.kubectl(['replace', '-n', namespace, '-f', '-'], {
      input: JSON.stringify(configMap('web')),
    }),
  );
  const isRestored = (await read('web')).finalizers?.includes(FINALIZER);
  console.log(
    isRestored
      ? '  => KEPT: the finalizer is still there\n'
      : '  => LOST: the finalizer is gone, so no backup will come before a delete\n',
  );
  return Number(!isKept) + Number(!isRestored);
}
