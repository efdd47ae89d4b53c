/**
 * What the rules' cases are made of. Unless a case says otherwise, the object is the ConfigMap
 * prod/x, the releases are in prod, and alice sends the request.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { withMarks } from '../../src/sources/marks';
import { ago, NOW } from './judge';
import { configMap, configMaps, encodeRelease, marks, record } from './objects';

export const HOUR = 3600;
/** Just past the default `staleAfter`. */
export const STALE = 1801;

export const timeAgo = (seconds) => new Date(ago(seconds)).toISOString();
export const timeAhead = (seconds) => new Date(NOW + seconds * 1000).toISOString();

/** The object as a chart lists it. */
export const X = configMaps('x');

/** The object with more metadata. Labels and annotations join those that it has. */
export function withMetadata(object, metadata) {
  const labels = { ...object.metadata.labels, ...metadata.labels };
  const annotations = { ...object.metadata.annotations, ...metadata.annotations };
  return { ...object, metadata: { ...object.metadata, ...metadata, labels, annotations } };
}

export const ownedBy = (owner, object) => withMetadata(object, marks(owner, 'prod'));

export const unowned = (metadata = {}) =>
  withMetadata(
    configMap('x', { namespace: 'prod', uid: 'u', creationTimestamp: timeAgo(HOUR) }),
    metadata,
  );

export const owned = (owner, metadata = {}) => withMetadata(ownedBy(owner, unowned()), metadata);

export const stamp = (secondsAgo, rest) => ({ user: 'alice', at: ago(secondsAgo), ...rest });

/** A revision that lists the object. By default it is the first, and deployed. */
export const holding = (name, rest) => record({ name, objects: X, ...rest });

/** A second revision, which alice is rolling out. It lists nothing unless `rest` says so. */
export const upgrading = (name, secondsAgo = 1, rest = {}) =>
  record({ name, version: 2, status: 'pending-upgrade', stamp: stamp(secondsAgo), ...rest });

/** The records of a release whose running upgrade leaves out the object. */
export const dropping = (name, secondsAgo = 1, rest = {}) => [
  holding(name),
  upgrading(name, secondsAgo, rest),
];

/** The records of a release whose running upgrade leaves out `object`. */
export const droppingObject = (name, object) => [
  record({ name, objects: [object] }),
  upgrading(name),
];

export const failedDrop = (name, secondsAgo) => dropping(name, secondsAgo, { status: 'failed' });

/** A deployed revision that alice is uninstalling. */
export const uninstalling = (name, rest) =>
  holding(name, { status: 'uninstalling', stamp: stamp(1, { deployed: true }), ...rest });

/** A release that alice is installing, with the object as a hook of `event`. */
export const installingWithHook = (name, event) =>
  record({ name, status: 'pending-install', stamp: stamp(1), hooks: { [event]: X } });

export const unreadable = (stored) => ({ ...stored, data: {} });

/** The guard's note that the release gave up the object with this UID. */
export function surrender(release, uid = 'u') {
  const object = { group: '', kind: 'ConfigMap', namespace: 'prod', name: 'x' };
  const note = JSON.stringify({ v: 1, release: `prod/${release}`, object, at: timeAgo(60) });
  return configMap('release-guard-surrenders', { namespace: 'release-guard' }, { [uid]: note });
}

export const unguardedUntil = (time, reason) => ({
  annotations: {
    'release-guard.io/unguarded-until': time,
    ...(reason && { 'release-guard.io/reason': reason }),
  },
});

export const disownedFrom = (release) => ({
  annotations: { 'release-guard.io/disowned-from': `prod/${release}` },
});

export const MARK_KEYS = [
  'meta.helm.sh/release-name',
  'meta.helm.sh/release-namespace',
  'app.kubernetes.io/managed-by',
];

export const ARGO_MARKS = {
  annotations: { 'argocd.argoproj.io/tracking-id': 'shop:/ConfigMap:prod/x' },
};

export const FLUX_MARKS = {
  labels: {
    'kustomize.toolkit.fluxcd.io/name': 'apps',
    'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
  },
};

export const ownerReference = (uid, rest) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  name: uid,
  uid,
  ...rest,
});

/** Metadata that names `manager` as the manager of everything in `metadata`. */
export function setBy(manager, metadata) {
  const { finalizers = [], ownerReferences = [], labels = {}, annotations = {} } = metadata;
  const fieldSet = (items, nameOf) => Object.fromEntries(items.map((item) => [nameOf(item), {}]));
  const fields = {
    'f:finalizers': fieldSet(finalizers, (finalizer) => `v:"${finalizer}"`),
    'f:ownerReferences': fieldSet(ownerReferences, ({ uid }) => `k:{"uid":"${uid}"}`),
    'f:labels': fieldSet(Object.keys(labels), (key) => `f:${key}`),
    'f:annotations': fieldSet(Object.keys(annotations), (key) => `f:${key}`),
  };
  const entry = { manager, operation: 'Update', apiVersion: 'v1', time: timeAgo(HOUR) };
  return { ...metadata, managedFields: [{ ...entry, fieldsV1: { 'f:metadata': fields } }] };
}

/** The object as a client sends it that built it from scratch. */
export const rebuilt = (object) => withMetadata(object, { creationTimestamp: null });

/** For a record's `hooks`: an unrelated object as a hook of `event`. */
export const hookOn = (event) => ({ [event]: configMaps('job') });

/**
 * A release that alice is uninstalling, and whose pre-delete hook has last run in `phase`. By
 * default the hook began after the uninstall did.
 */
export function uninstallingWithHook(name, phase, { hookAge = 5, age = 5, ...rest } = {}) {
  const hooks = hookOn('pre-delete');
  const stored = uninstalling(name, { hooks, stamp: stamp(age, { deployed: true }), ...rest });
  const zipped = Buffer.from(Buffer.from(stored.data.release, 'base64').toString(), 'base64');
  const release = JSON.parse(gunzipSync(zipped).toString());
  release.info.deleted = timeAgo(age);
  release.hooks[0].last_run = { phase, started_at: timeAgo(hookAge) };
  return { ...stored, data: { release: encodeRelease(gzipSync(JSON.stringify(release))) } };
}

export const KEPT = { annotations: { 'helm.sh/resource-policy': 'keep' } };

/** The guard's note that alice was kept from removing the finalizers. */
export function blockedRemoval(finalizers, secondsAgo = 1, uid = 'u') {
  const object = { group: '', kind: 'ConfigMap', namespace: 'prod', name: 'x' };
  const note = JSON.stringify({ v: 1, user: 'alice', finalizers, object, at: timeAgo(secondsAgo) });
  const data = { [`${uid}.0123456789ab`]: note };
  return configMap('release-guard-surrenders', { namespace: 'release-guard' }, data);
}

/** A survey that has listed the ConfigMaps whole, and found these. */
export function surveyFinding(...found) {
  const objects = found.map((object) => {
    const { namespace, name } = object.metadata;
    return withMarks({ group: '', kind: 'ConfigMap', namespace, name }, object);
  });
  return { objects, kinds: ['ConfigMap'], failure: undefined };
}

/** An entry of `managedFields` for a manager of everything in `metadata`. */
export const entryOf = (manager, metadata, rest) => ({
  ...setBy(manager, metadata).managedFields[0],
  ...rest,
});
