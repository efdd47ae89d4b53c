/** The three accidents that `npm start` shows, done with real Helm and kubectl. */
import type { KubeObject } from '../src/model/objects';
import type { Helm } from './helm';
import type { Run } from './processes';

/** The default would only warn of the third accident. */
export const DEMO_POLICY = { protect: 'keep' };

const FINALIZER = 'backup.example.com/snapshot';

const CLAIM = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'uploads' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
};

const configMap = (name: string): object => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { rows: '1000' },
});

async function step(command: string, started: Run): Promise<void> {
  const { code, stderr } = await started;
  console.log(`  $ ${command}`);
  const lines = stderr.split('\n').filter((text) => text.includes('release-guard ') || code !== 0);
  for (const line of lines) console.log(`      ${/[Ww]arning: (.*?)"?$/.exec(line)?.[1] ?? line}`);
  if (code !== 0) throw new Error(`${command} failed`);
}

function conclude(isKept: boolean, ifKept: string, ifLost: string): boolean {
  console.log(isKept ? `  => KEPT: ${ifKept}\n` : `  => LOST: ${ifLost}\n`);
  return isKept;
}

function pathOf({ namespace }: Helm, resource: string): string {
  return `/api/v1/namespaces/${namespace}/${resource}`;
}

/** Empty if there is no such object. */
async function metadataOf(helm: Helm, resource: string): Promise<KubeObject['metadata']> {
  const { body } = await helm.controlPlane.call('GET', pathOf(helm, resource));
  return body.metadata;
}

async function dropAdoptedObject(helm: Helm): Promise<boolean> {
  await step(
    'helm install shop ./shop                    # ConfigMaps web and orders-db',
    helm.install('shop', [configMap('web'), configMap('orders-db')]),
  );
  const before = await metadataOf(helm, 'configmaps/orders-db');
  await step(
    'helm install db ./db --take-ownership       # db adopts orders-db',
    helm.install('db', [configMap('orders-db')], '--take-ownership'),
  );
  await step(
    'helm upgrade shop ./shop                    # shop no longer lists it',
    helm.upgrade('shop', [configMap('web')]),
  );
  const after = await metadataOf(helm, 'configmaps/orders-db');
  return conclude(
    after.uid === before.uid,
    'orders-db is the same object, and both releases are deployed',
    'shop deleted orders-db, which belongs to db',
  );
}

async function stripFinalizer(helm: Helm): Promise<boolean> {
  const { controlPlane, namespace } = helm;
  const path = pathOf(helm, 'configmaps/web?fieldManager=backup-controller');
  await controlPlane.must('PATCH', path, { metadata: { finalizers: [FINALIZER] } });
  console.log(`  (a backup controller puts its finalizer ${FINALIZER} on web)`);
  const input = JSON.stringify(configMap('web'));
  await step(
    'kubectl replace -f web.yaml',
    controlPlane.kubectl(['replace', '-n', namespace, '-f', '-'], { input }),
  );
  const { finalizers = [] } = await metadataOf(helm, 'configmaps/web');
  return conclude(
    finalizers.includes(FINALIZER),
    'the finalizer is still there',
    'the finalizer is gone, so no backup will come before a delete',
  );
}

async function dropOwnClaim(helm: Helm): Promise<boolean> {
  await step(
    'helm install wiki ./wiki                    # with the PersistentVolumeClaim uploads',
    helm.install('wiki', [configMap('wiki'), CLAIM]),
  );
  await step(
    'helm upgrade wiki ./wiki --set persistence.enabled=false',
    helm.upgrade('wiki', [configMap('wiki')]),
  );
  const { uid, deletionTimestamp } = await metadataOf(helm, 'persistentvolumeclaims/uploads');
  return conclude(
    uid !== undefined && !deletionTimestamp,
    'the claim is still there, for a later upgrade to adopt',
    'wiki deleted its own claim, and the data with it',
  );
}

/** Returns how many of the accidents did harm. */
export async function demonstrate(helm: Helm): Promise<number> {
  const metadata = { name: helm.namespace };
  await helm.controlPlane.must('POST', '/api/v1/namespaces', { metadata });
  let harmful = 0;
  for (const accident of [dropAdoptedObject, stripFinalizer, dropOwnClaim]) {
    if (!(await accident(helm))) harmful++;
  }
  return harmful;
}
