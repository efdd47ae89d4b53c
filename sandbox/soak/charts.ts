/** The objects that a soak's charts are made of. */
import { STOPPING_HOOK } from './facts';

/** Every object that the model follows has this label, with the soak's namespace as its value. */
export const SOAK_LABEL = 'soak';

/** Few revisions are ever uninstalled, so their hook is drawn twice as often. */
export const HOOK_EVENTS = ['pre-delete', 'pre-delete', 'pre-rollback', 'pre-upgrade'] as const;
export const HOOK_FATES = ['passes', 'fails', 'waits'] as const;

export interface Hook {
  event: (typeof HOOK_EVENTS)[number];
  fate: (typeof HOOK_FATES)[number];
}

/** An object that any release may list. */
export interface Shared {
  manifest: object;
  /** Its path in the API, if it is a Namespace or a CRD. */
  path?: string;
  /** The Namespace or CRD that it cannot exist without. */
  container?: Shared;
}

/** Helm finds no fault with this, and the API server then rejects its key. */
export const BROKEN = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'broken' },
  data: { 'not a key': '' },
};

function metadataOf(soak: string, name: string, namespace?: string): object {
  return { name, ...(namespace && { namespace }), labels: { [SOAK_LABEL]: soak } };
}

export function configMap(soak: string, name: string, namespace?: string): object {
  const metadata = metadataOf(soak, name, namespace);
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { same: 'everywhere' } };
}

function namespaceWithContents(soak: string, room: string): Shared[] {
  const name = `${soak}-${room}`;
  const container = {
    manifest: { apiVersion: 'v1', kind: 'Namespace', metadata: metadataOf(soak, name) },
    path: `/api/v1/namespaces/${name}`,
  };
  const contents = [0, 1].map((index) => configMap(soak, `in-${room}-${index}`, name));
  return [container, ...contents.map((manifest) => ({ manifest, container }))];
}

function crdWithInstances(soak: string, kind: string): Shared[] {
  const group = `${soak}.example.com`;
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object' } };
  const container = {
    manifest: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: metadataOf(soak, `${plural}.${group}`),
      spec: {
        group,
        scope: 'Namespaced',
        names: { kind, plural },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    },
    path: `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.${group}`,
  };
  const instances = [0, 1].map((index) => ({
    apiVersion: `${group}/v1`,
    kind,
    metadata: metadataOf(soak, `${kind.toLowerCase()}-${index}`),
  }));
  return [container, ...instances.map((manifest) => ({ manifest, container }))];
}

export function sharedObjects(soak: string): Shared[] {
  return [
    ...[0, 1, 2, 3, 4, 5].map((index) => ({ manifest: configMap(soak, `shared-${index}`) })),
    ...['attic', 'cellar'].flatMap((room) => namespaceWithContents(soak, room)),
    ...['Widget', 'Gadget'].flatMap((kind) => crdWithInstances(soak, kind)),
  ];
}

export function hookObject(name: string, { event, fate }: Hook): object {
  const annotations = { 'helm.sh/hook': event };
  if (fate === 'passes') {
    return { apiVersion: 'v1', kind: 'Secret', metadata: { name: `pass-${name}`, annotations } };
  }
  const metadata = { name: STOPPING_HOOK + name, annotations };
  if (fate === 'fails') return { ...BROKEN, metadata };
  // There is no kubelet, so a Job waits until Helm's timeout.
  const pod = { restartPolicy: 'Never', containers: [{ name: 'wait', image: 'none' }] };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec: pod } } };
}
