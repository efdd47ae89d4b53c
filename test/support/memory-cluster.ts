/** A `ScriptedApi` that also answers discovery, and 404 for the kinds that it does not serve. */
import { ApiError } from '../../src/kube/api';
import { ScriptedApi } from './scripted-api';

const type = (apiVersion, kind, namespaced, shortNames = []) => ({
  apiVersion,
  kind,
  namespaced,
  shortNames,
  name: `${kind.toLowerCase()}s`,
  singularName: kind.toLowerCase(),
  verbs: ['get', 'list', 'delete'],
});

const BUILT_IN = [
  type('v1', 'ConfigMap', true, ['cm']),
  type('v1', 'Secret', true),
  type('v1', 'Event', true),
  type('v1', 'Namespace', false, ['ns']),
  type('v1', 'PersistentVolume', false, ['pv']),
  type('v1', 'PersistentVolumeClaim', true, ['pvc']),
  type('apps/v1', 'Deployment', true, ['deploy']),
  type('apiextensions.k8s.io/v1', 'CustomResourceDefinition', false, ['crd']),
  type('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', false),
  type('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', false),
  type('release-guard.io/v1', 'GuardDecision', true),
];

const rootOf = ({ apiVersion }) => (apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);

export class MemoryCluster extends ScriptedApi {
  /** The API versions whose discovery fails, as when an aggregated server is down. */
  downVersions = [];
  private types = [...BUILT_IN];

  constructor(objects = []) {
    super();
    this.add(...objects);
  }

  add(...objects) {
    for (const object of objects) this.put(`${object.kind.toLowerCase()}s`, object);
  }

  find(plural, name) {
    return this.all(plural).find(({ metadata }) => metadata.name === name);
  }

  /** The requests that were more than a read. */
  get writes() {
    return this.requests.filter(({ method }) => !['GET', 'LIST', 'WATCH'].includes(method));
  }

  serve(apiVersion, kind, { namespaced }) {
    this.types.push(type(apiVersion, kind, namespaced));
  }

  stopServing(kind) {
    this.types = this.types.filter((served) => served.kind !== kind);
  }

  async call(method, path, options) {
    if (path === '/apis') return { groups: this.groups() };
    const resources = this.types.filter((served) => rootOf(served) === path);
    if (resources.length > 0) return this.discover(resources);
    const isServed = this.types.some(
      (served) => path.startsWith(rootOf(served)) && path.split('/').includes(served.name),
    );
    if (!isServed) throw new ApiError(404, `nothing is served at ${path}`);
    return super.call(method, path, options);
  }

  private groups() {
    const versions = new Set(this.types.map(({ apiVersion }) => apiVersion));
    versions.delete('v1');
    return [...versions].map((groupVersion) => ({
      preferredVersion: { groupVersion },
      versions: [{ groupVersion }],
    }));
  }

  private discover(resources) {
    if (this.downVersions.includes(resources[0].apiVersion)) throw new ApiError(503, 'it is down');
    return { resources };
  }
}
