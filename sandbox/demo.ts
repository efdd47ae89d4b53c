/** The accidents that `npm start` shows, done with real Helm and kubectl. */
import type { KubeObject } from '../src/model/objects';
import { Disk } from './disk';
import { BUNDLE } from './guard-process';
import type { Helm } from './helm';
import { type Run, run } from './processes';

const FINALIZER = 'backup.example.com/snapshot';

const configMap = (name: string): object => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { rows: '1000' },
});

async function step(command: string, started: Run, mayFail = false): Promise<void> {
  const { code, stderr } = await started;
  console.log(`  $ ${command}`);
  const isShown = (text: string): boolean => /release-guard[: ]/.test(text) || code !== 0;
  const lines = stderr.split('\n').filter(isShown);
  // A refusal comes twice: as short warnings, and again as one long error.
  const isRepeat = (text: string): boolean => mayFail && !/[Ww]arning: /.test(text);
  for (const line of lines.filter((text) => !isRepeat(text)))
    console.log(`      ${/[Ww]arning: (.*?)"?$/.exec(line)?.[1] ?? line}`);
  if (code !== 0 && !mayFail) throw new Error(`${command} failed`);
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

async function installWithDisk(helm: Helm, release: string): Promise<Disk> {
  const disk = await new Disk(helm.controlPlane, `${helm.namespace}-${release}`).create();
  await step(
    `helm install ${release} ./${release}                    # with a claim, and a file in it`,
    helm.install(release, [configMap(release), disk.claim(`${release}-data`)]),
  );
  await disk.untilBound();
  return disk;
}

async function dropOwnClaim(helm: Helm): Promise<boolean> {
  const disk = await installWithDisk(helm, 'wiki');
  await step(
    'helm upgrade wiki ./wiki --set persistence.enabled=false',
    helm.upgrade('wiki', [configMap('wiki')]),
    true,
  );
  const { uid, deletionTimestamp } = await metadataOf(helm, 'persistentvolumeclaims/wiki-data');
  return conclude(
    (uid !== undefined && !deletionTimestamp) || (await disk.fate()) !== 'wiped',
    'the upgrade was stopped before it changed anything, and the file is there',
    'wiki deleted its own claim, and the file is gone',
  );
}

async function uninstallByMistake(helm: Helm): Promise<boolean> {
  const disk = await installWithDisk(helm, 'chat');
  await step('helm uninstall chat', helm.uninstall('chat'));
  if ((await disk.fate()) === 'retained') {
    const args = [BUNDLE, 'recover', 'pvc/chat-data', '-n', helm.namespace];
    const env = helm.controlPlane.environment();
    await step('release-guard recover pvc/chat-data', run(process.execPath, args, { env }));
    await disk.untilBound();
  }
  return conclude(
    disk.hasFile,
    'the claim is back on its old volume, with the file',
    'the claim went with the release, and the file is gone',
  );
}

/** The replay can show these, since they need no volume to be patched. */
export const ACCIDENTS = [dropAdoptedObject, stripFinalizer, dropOwnClaim];

/** Returns how many of the accidents did harm. */
export async function demonstrate(
  helm: Helm,
  accidents = [...ACCIDENTS, uninstallByMistake],
): Promise<number> {
  const metadata = { name: helm.namespace };
  await helm.controlPlane.must('POST', '/api/v1/namespaces', { metadata });
  let harmful = 0;
  for (const accident of accidents) {
    if (!(await accident(helm))) harmful++;
  }
  return harmful;
}
