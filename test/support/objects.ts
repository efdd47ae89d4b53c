import { gzipSync } from 'node:zlib';
import yaml from 'js-yaml';

export const configMap = (name, metadata = {}, data = { key: 'value' }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

export const configMaps = (...names) => names.map((name) => configMap(name));

export const hook = (name, events) => configMap(name, { annotations: { 'helm.sh/hook': events } });

export const claim = (name, metadata = {}, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, ...metadata },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
});

export const namespaceObject = (name) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name },
});

/**
 * The API server rejects it, and Helm applies Services after ConfigMaps: the operation fails
 * halfway.
 */
export const BROKEN = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'broken' },
  spec: { ports: [{ port: 99999 }] },
};

export const marks = (name, namespace) => ({
  annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace },
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
});

export const crd = (group, kind = 'Widget') => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
});

export const widget = (group, name, metadata = {}, spec = { size: 1 }) => ({
  apiVersion: `${group}/v1`,
  kind: 'Widget',
  metadata: { name, ...metadata },
  spec,
});

export const manifestOf = (objects) =>
  objects.map((object) => `---\n${yaml.dump(object)}`).join('');

export const encodeRelease = (bytes) => Buffer.from(bytes.toString('base64')).toString('base64');

/** A release record as Helm's Secret driver stores it. `hooks` maps an event to objects. */
export function record({
  name,
  version = 1,
  status = 'deployed',
  namespace = 'prod',
  storedIn = namespace,
  objects = [],
  hooks = {},
  stamp,
  createdAt,
  description,
  manifest = manifestOf(objects),
}) {
  const release = {
    name,
    namespace,
    version,
    manifest,
    info: { status, description },
    hooks: Object.entries(hooks).flatMap(([event, inside]) =>
      inside.map((object) => ({ events: [event], manifest: yaml.dump(object) })),
    ),
  };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'helm.sh/release.v1',
    metadata: {
      name: `sh.helm.release.v1.${name}.v${version}`,
      namespace: storedIn,
      creationTimestamp: createdAt && new Date(createdAt).toISOString(),
      labels: { owner: 'helm', name, status, version: String(version) },
      annotations: stamp && {
        'release-guard.io/stamp': JSON.stringify({
          v: 1,
          deployed: false,
          ...stamp,
          at: new Date(stamp.at).toISOString(),
        }),
      },
    },
    data: { release: encodeRelease(gzipSync(JSON.stringify(release))) },
  };
}

/** The same record as Helm's ConfigMap driver stores it. */
export const inConfigMap = ({ metadata, data }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata,
  data: { release: Buffer.from(data.release, 'base64').toString() },
});

export function review(
  operation,
  { oldObject = null, object = null, user = 'alice', groups = [], ...rest },
) {
  const { apiVersion, kind, metadata } = oldObject ?? object;
  const [version, group = ''] = apiVersion.split('/').reverse();
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: 'request-1',
      kind: { group, version, kind },
      name: metadata.name,
      namespace: metadata.namespace,
      operation,
      userInfo: { username: user, groups },
      oldObject,
      object,
      ...rest,
    },
  };
}

export function clusterScopedCrd(group) {
  const definition = crd(group);
  return { ...definition, spec: { ...definition.spec, scope: 'Cluster' } };
}
