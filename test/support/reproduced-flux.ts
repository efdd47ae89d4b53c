/**
 * The requests that Flux's kustomize-controller sends for one Kustomization, written from a reading
 * of its source. The controller itself does not run. Health checks and its clean-up of other field
 * managers are left out.
 */
import { until } from '../../sandbox/processes';
import { crd } from './objects';

const GROUP = 'kustomize.toolkit.fluxcd.io';
const CONTROLLER = 'system:serviceaccount:flux-system:kustomize-controller';
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export async function installFluxCrd(plane) {
  const definition = crd(GROUP, 'Kustomization');
  definition.spec.versions[0].subresources = { status: {} };
  await plane.must('POST', CRDS, definition);
  await until('Kustomizations to be served', async () => {
    return (await plane.call('GET', `/apis/${GROUP}/v1/kustomizations`)).status === 200;
  });
}

/** The tests' accounts have no roles, so each is put in the administrators' group. */
const as = (user, headers = {}) => ({
  headers: { 'impersonate-user': user, 'impersonate-group': 'system:masters', ...headers },
});

function entryOf({ apiVersion, kind, metadata }) {
  const [version, group = ''] = apiVersion.split('/').reverse();
  return { id: [metadata.namespace ?? '', metadata.name, group, kind].join('_'), v: version };
}

function pathOf({ id, v }) {
  const [namespace, name, group, kind] = id.split('_');
  const root = group ? `/apis/${group}/${v}` : `/api/${v}`;
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `${root}${scope}/${kind.toLowerCase()}s/${name}`;
}

const isDefinition = ({ id }) => /_(Namespace|CustomResourceDefinition)$/.test(id);

class Kustomization {
  private readonly labels;
  private readonly path;
  private readonly user;

  constructor(
    private readonly t,
    name,
    { serviceAccountName },
  ) {
    this.labels = { [`${GROUP}/name`]: name, [`${GROUP}/namespace`]: t.ns };
    this.path = `/apis/${GROUP}/v1/namespaces/${t.ns}/kustomizations/${name}`;
    const account = `system:serviceaccount:${t.ns}:${serviceAccountName}`;
    this.user = serviceAccountName ? account : CONTROLLER;
  }

  /**
   * Applies the objects, prunes what is no longer among them, and only then stores the inventory.
   * What it failed to prune stays listed, for the next try. Returns the errors of the prune.
   */
  async reconcile(objects) {
    const before = await this.inventory();
    const placed = objects.map((object) => this.labelled(object));
    for (const object of placed) await this.apply(object);
    const entries = placed.map(entryOf);
    const stale = before.filter((old) => !entries.some(({ id }) => id === old.id));
    const failures = await this.prune(stale);
    const inventory = { entries: [...entries, ...failures.map(({ entry }) => entry)] };
    await this.patch(`${this.path}/status`, { status: { inventory } });
    return failures.map(({ message }) => message);
  }

  /** Deletes the Kustomization. Its finalizer stays until every prune has passed. */
  async remove({ prune = true } = {}) {
    await this.t.plane.must('DELETE', this.path);
    const failures = prune ? await this.prune(await this.inventory()) : [];
    if (failures.length === 0) await this.patch(this.path, { metadata: { finalizers: null } });
    return failures.map(({ message }) => message);
  }

  private async inventory() {
    return (await this.t.get(this.path)).status?.inventory.entries ?? [];
  }

  /** It writes to the Kustomization under its own account, whatever account it deploys as. */
  private patch(path, body) {
    const url = `${path}?fieldManager=gotk-kustomize-controller`;
    return this.t.plane.must('PATCH', url, body, as(CONTROLLER));
  }

  private labelled(object) {
    const place = isDefinition(entryOf(object)) ? {} : { namespace: this.t.ns };
    const labels = { ...object.metadata.labels, ...this.labels };
    return { ...object, metadata: { ...place, ...object.metadata, labels } };
  }

  /** A dry run comes first, to find drift. Definitions are awaited before what needs them. */
  private async apply(object) {
    const url = `${pathOf(entryOf(object))}?fieldManager=kustomize-controller&force=true`;
    const options = as(this.user, { 'content-type': 'application/apply-patch+yaml' });
    await this.t.plane.must('PATCH', `${url}&dryRun=All`, object, options);
    await this.t.plane.must('PATCH', url, object, options);
    if (object.kind === 'CustomResourceDefinition') await this.t.widgetsServed();
  }

  /** Namespaces and CRDs go last. It skips what lacks its labels, and goes on after an error. */
  private async prune(entries) {
    const ordered = [
      ...entries.filter((one) => !isDefinition(one)),
      ...entries.filter(isDefinition),
    ];
    const failures = [];
    for (const entry of ordered) {
      const path = pathOf(entry);
      const labels = (await this.t.meta(path))?.labels ?? {};
      if (!Object.entries(this.labels).every(([key, value]) => labels[key] === value)) continue;
      const options = { propagationPolicy: 'Background' };
      const { status, body } = await this.t.plane.call('DELETE', path, options, as(this.user));
      if (status >= 300) failures.push({ entry, message: body.message });
    }
    return failures;
  }
}

/** Creates a Kustomization in the stage's namespace, and reconciles it with these objects. */
export async function kustomization(t, name, objects, spec = {}) {
  await t.plane.must('POST', `/apis/${GROUP}/v1/namespaces/${t.ns}/kustomizations`, {
    apiVersion: `${GROUP}/v1`,
    kind: 'Kustomization',
    metadata: { name, finalizers: ['finalizers.fluxcd.io'] },
    spec: { prune: true, ...spec },
  });
  const created = new Kustomization(t, name, spec);
  await created.reconcile(objects);
  return created;
}
