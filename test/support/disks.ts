import { Disk } from '../../sandbox/disk';
import { configMap } from './objects';

export const claimPath = (t, name = 'data', namespace = t.ns) =>
  `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;

/** Its name has the stage's in it, so that decisions about it are on the stage's trail. */
export const newDisk = (t, name = 'disk', storageClass = undefined) =>
  new Disk(t.plane, `${t.ns}-${name}`, storageClass).create();

/** Release db has the ConfigMap `web` and the bound claim `data`. */
export async function installWithDisk(t, ...others) {
  const disk = await newDisk(t);
  await t.install('db', [configMap('web'), disk.claim(), ...others]);
  await disk.untilBound();
  return disk;
}

/** A bound claim that no chart made. */
export async function claimByHand(t, name = 'data', metadata = {}) {
  const disk = await newDisk(t, name);
  await t.plane.must('POST', claimPath(t, '', metadata.namespace), disk.claim(name, metadata));
  await disk.untilBound();
  return disk;
}

export const policyOf = async (disk) => (await disk.read())?.spec.persistentVolumeReclaimPolicy;

export async function graceOn(disk) {
  const text = (await disk.read())?.metadata.annotations?.['release-guard.io/grace'];
  return text && JSON.parse(text);
}

const pods = (app, volumes) => ({
  selector: { matchLabels: { app } },
  template: {
    metadata: { labels: { app } },
    spec: { containers: [{ name: app, image: app }], volumes },
  },
});

export const deploymentMounting = (claimName) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'app' },
  spec: pods('app', [{ name: 'data', persistentVolumeClaim: { claimName } }]),
});

/** Its claim is `data-NAME-0`. */
export const statefulSet = (name, disk) => ({
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name },
  spec: {
    ...pods(name),
    serviceName: name,
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
    volumeClaimTemplates: [disk.claim()],
  },
});
