import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { ControlPlane } from '../sandbox/control-plane';
import { mapParallel } from '../src/util/parallel';

export const USER = 'admin';
export const OBJECTS_PER_RELEASE = 20;
const RELEASES_PER_NAMESPACE = 20;

export const namespaceOf = (release: number): string =>
  `team-${Math.floor(release / RELEASES_PER_NAMESPACE)}`;
export const objectName = (release: number, index: number): string =>
  `app-${release}-component-${index}`;

export function marks(
  release: string,
  namespace: string,
): { labels: Record<string, string>; annotations: Record<string, string> } {
  return {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      'meta.helm.sh/release-name': release,
      'meta.helm.sh/release-namespace': namespace,
    },
  };
}

/** A document of 2 kB that compresses about as well as rendered charts do. */
export function document(name: string): string {
  const hash = createHash('sha512').update(name).digest('hex');
  const settings = Array.from(
    { length: 32 },
    (_, line) =>
      `    service.option.number${line}: ` +
      `"enabled for ${hash.slice(line * 4, line * 4 + 4)} only"\n`,
  ).join('');
  const labels =
    '  labels:\n    app.kubernetes.io/name: app\n' +
    '    app.kubernetes.io/version: "1.2.3"\n    helm.sh/chart: app-1.2.3\n';
  return (
    `---\n# Source: app/templates/${name}.yaml\napiVersion: v1\nkind: ConfigMap\n` +
    `metadata:\n  name: ${name}\n${labels}` +
    `data:\n  checksum: ${hash.slice(0, 64)}\n  settings.yaml: |\n${settings}`
  );
}

export function manifestOf(release: number): string {
  return Array.from({ length: OBJECTS_PER_RELEASE }, (_, index) =>
    document(objectName(release, index)),
  ).join('');
}

export async function storeRecord(
  controlPlane: ControlPlane,
  namespace: string,
  name: string,
  version: number,
  status: string,
  manifest: string,
  more: { chart?: string; hooks?: object[] } = {},
): Promise<void> {
  const payload = gzipSync(
    JSON.stringify({ name, namespace, version, info: { status }, manifest, ...more }),
  ).toString('base64');
  const stamp = JSON.stringify({
    v: 1,
    user: USER,
    at: new Date().toISOString(),
    deployed: status === 'uninstalling',
  });
  await controlPlane.must('POST', `/api/v1/namespaces/${namespace}/secrets`, {
    type: 'helm.sh/release.v1',
    metadata: {
      name: `sh.helm.release.v1.${name}.v${version}`,
      labels: { owner: 'helm', name, status, version: String(version) },
      annotations:
        status === 'deployed' || status === 'superseded'
          ? undefined
          : { 'release-guard.io/stamp': stamp },
    },
    data: { release: Buffer.from(payload).toString('base64') },
  });
}

export async function storeReleases(
  controlPlane: ControlPlane,
  releases: number,
  revisions: number,
): Promise<void> {
  console.error(
    `Storing ${releases} releases of ${revisions} revisions, ` +
      `with manifests of ${Math.round(manifestOf(0).length / 1000)} kB...`,
  );
  const indexes = Array.from({ length: releases }, (_, index) => index);
  for (const name of new Set(['release-guard', ...indexes.map(namespaceOf)]))
    await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name } });
  await mapParallel(indexes, 8, async (release) => {
    const manifest = manifestOf(release);
    for (let version = 1; version <= revisions; version++) {
      await storeRecord(
        controlPlane,
        namespaceOf(release),
        `app-${release}`,
        version,
        version === revisions ? 'deployed' : 'superseded',
        manifest,
      );
    }
  });
}

const FINALIZER = 'backup.example.com/snapshot';
const TIME = '2026-01-01T00:00:00Z';

function liveObject(release: number, isRebuilt: boolean, settings: number): object {
  const namespace = namespaceOf(release);
  const owned = marks(`app-${release}`, namespace);
  const data = Object.fromEntries(
    Array.from({ length: settings }, (_, index) => [
      `setting-${index}`,
      'a value of some length, as configuration usually has. '.repeat(3),
    ]),
  );
  const fields = (keys: object): object =>
    Object.fromEntries(
      ['.', ...Object.keys(keys).map((key) => `f:${key}`)].map((key) => [key, {}]),
    );
  const entry = (manager: string, fieldsV1: object): object => ({
    manager,
    operation: 'Update',
    apiVersion: 'v1',
    time: TIME,
    fieldsType: 'FieldsV1',
    fieldsV1,
  });
  const helm = entry('helm', {
    'f:data': fields(data),
    'f:metadata': { 'f:annotations': fields(owned.annotations), 'f:labels': fields(owned.labels) },
  });
  const backup = entry('backup', {
    'f:metadata': { 'f:finalizers': { '.': {}, [`v:"${FINALIZER}"`]: {} } },
  });
  const kept = {
    name: objectName(release, 0),
    namespace,
    uid: `00000000-0000-4000-8000-${String(release).padStart(12, '0')}`,
    resourceVersion: '1',
    ...owned,
  };
  const metadata = isRebuilt
    ? { ...kept, managedFields: [helm] }
    : { ...kept, creationTimestamp: TIME, finalizers: [FINALIZER], managedFields: [helm, backup] };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
}

/** An owner's prune, or a rebuild that drops a finalizer; 3 to 4 kB each. */
export function reviewOf(release: number, operation: 'DELETE' | 'UPDATE'): string {
  const kind = { group: '', version: 'v1', kind: 'ConfigMap' };
  const resource = { group: '', version: 'v1', resource: 'configmaps' };
  const isDelete = operation === 'DELETE';
  return JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: `11111111-0000-4000-8000-${String(release).padStart(12, '0')}`,
      kind,
      resource,
      requestKind: kind,
      requestResource: resource,
      name: objectName(release, 0),
      namespace: namespaceOf(release),
      operation,
      userInfo: { username: USER, groups: ['system:authenticated'] },
      object: isDelete ? null : liveObject(release, true, 3),
      oldObject: liveObject(release, false, isDelete ? 10 : 3),
      dryRun: false,
      options: isDelete
        ? { kind: 'DeleteOptions', propagationPolicy: 'Background' }
        : { kind: 'UpdateOptions', fieldManager: 'helm' },
    },
  });
}
