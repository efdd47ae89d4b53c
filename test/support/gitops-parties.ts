/**
 * Applications and Kustomizations as their controllers write them, and the pasts of objects that
 * they share with releases. Times are in seconds before now.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { ago } from './judge';
import { encodeRelease } from './objects';
import { entryOf, holding, timeAgo, withMetadata, X } from './situations';

export const ARGO = 'system:serviceaccount:argocd:argocd-application-controller';
export const ARGO_ELSEWHERE = 'system:serviceaccount:kube-system:argocd-manager';
export const FLUX = 'system:serviceaccount:flux-system:kustomize-controller';

export function refOf({ apiVersion, kind, metadata }) {
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const isClusterScoped = ['Namespace', 'CustomResourceDefinition'].includes(kind);
  const namespace = isClusterScoped ? '' : (metadata.namespace ?? 'prod');
  return { group, kind, namespace, name: metadata.name };
}

const leaving = (isDeleted) => (isDeleted ? { deletionTimestamp: timeAgo(1) } : {});

/** By default it wants the ConfigMap prod/x, and its last sync is over. */
export function application(name, options = {}) {
  const { wants = X, prunes = [], hooks = [], phase = 'Succeeded', isDeleted } = options;
  const { namespace = 'argocd', destination = { name: 'in-cluster' } } = options;
  const resources = [
    ...wants.map(refOf),
    ...prunes.map((object) => ({ ...refOf(object), requiresPruning: true })),
    ...hooks.map((object) => ({ ...refOf(object), hook: true })),
  ];
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, namespace, ...leaving(isDeleted) },
    spec: { destination },
    status: { controllerNamespace: 'argocd', resources, operationState: { phase } },
  };
}

export const syncing = (name, options) => application(name, { phase: 'Running', ...options });

export const pruning = (name, prunes = X, options = {}) =>
  syncing(name, { wants: [], prunes, ...options });

export function kustomization(name, { lists = X, isDeleted, ...spec } = {}) {
  const entries = lists.map(refOf).map((ref) => ({
    id: [ref.namespace, ref.name, ref.group, ref.kind].join('_'),
    v: 'v1',
  }));
  return {
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name, namespace: 'flux', ...leaving(isDeleted) },
    spec,
    status: { inventory: { entries } },
  };
}

export const withStatus = (party, status) => ({ ...party, status: { ...party.status, ...status } });

function writtenBy(manager, object, metadata, secondsAgo) {
  const entry = entryOf(manager, metadata, { time: timeAgo(secondsAgo) });
  const managedFields = [...(object.metadata.managedFields ?? []), entry];
  return withMetadata(object, { ...metadata, managedFields });
}

/** The object after the Application's last write. Argo CD puts no tracking id on a CRD. */
export function trackedBy(name, object, secondsAgo = 60, metadata = {}) {
  const ref = refOf(object);
  const id = `${name}:${ref.group}/${ref.kind}:${ref.namespace || 'prod'}/${ref.name}`;
  const isCrd = ref.kind === 'CustomResourceDefinition';
  const annotations = isCrd ? {} : { 'argocd.argoproj.io/tracking-id': id };
  return writtenBy('argocd-controller', object, { annotations, ...metadata }, secondsAgo);
}

export function labelledBy(name, object, secondsAgo = 60) {
  const labels = {
    'kustomize.toolkit.fluxcd.io/name': name,
    'kustomize.toolkit.fluxcd.io/namespace': 'flux',
  };
  return writtenBy('kustomize-controller', object, { labels }, secondsAgo);
}

export const created = (secondsAgo, object) =>
  withMetadata(object, { creationTimestamp: timeAgo(secondsAgo) });

/** A revision of release a that Helm made at that time. By default it lists the object. */
export const revision = (version, secondsAgo, rest) =>
  holding('a', { version, createdAt: ago(secondsAgo), ...rest });

export const superseded = (version, secondsAgo, objects = X) =>
  revision(version, secondsAgo, { status: 'superseded', objects });

/** The record, saying when its release was installed. */
export function installed(secondsAgo, stored) {
  const zipped = Buffer.from(Buffer.from(stored.data.release, 'base64').toString(), 'base64');
  const release = JSON.parse(gunzipSync(zipped).toString());
  release.info.first_deployed = timeAgo(secondsAgo);
  return { ...stored, data: { release: encodeRelease(gzipSync(JSON.stringify(release))) } };
}
