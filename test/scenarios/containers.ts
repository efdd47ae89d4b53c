/** Deletes that take more than one object along, and objects that were asked to be kept. */
import { succeeded } from '../../sandbox/processes';
import {
  claim,
  configMap,
  configMaps,
  crd,
  marks,
  namespaceObject,
  widget,
} from '../support/objects';

const CONTAINS = 'contains-held:refuse:404';

/** A second Namespace, and the ConfigMap `orders` inside it. */
function innerNamespace(t) {
  const name = `${t.ns}-inner`;
  return {
    namespace: namespaceObject(name),
    namespacePath: `/api/v1/namespaces/${name}`,
    orders: configMap('orders', { namespace: name }),
    ordersPath: `/api/v1/namespaces/${name}/configmaps/orders`,
  };
}

const crdPath = (t) => `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`;

const ownNamespace = (how, drop) => ({
  name: `a chart's Namespace and its own objects in it go by ${how}`,
  async run(t) {
    const inner = innerNamespace(t);
    await t.install('shop', [inner.namespace, inner.orders]);
    const fates = [await t.track(inner.namespacePath), await t.track(inner.ordersPath)];
    await succeeded(drop(t.helm));
    return Promise.all(fates.map((fate) => fate()));
  },
  always: ['lost', 'lost'],
});

export default [
  {
    name: "a chart's Namespace has an object in it that is only marked for another release",
    async run(t) {
      const inner = innerNamespace(t);
      await t.install('shop', [inner.namespace, inner.orders]);
      await t.patch(inner.ordersPath, marks('db', t.ns), 'mover');
      const fates = [await t.track(inner.namespacePath), await t.track(inner.ordersPath)];
      await succeeded(t.helm.uninstall('shop'));
      return Promise.all(fates.map((fate) => fate()));
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'kept'],
    trail: ['transfer:warn', 'foreign-owner:refuse:404', CONTAINS],
  },
  {
    name: 'an upgrade drops a Namespace from a chart that still lists an object in it',
    async run(t) {
      const inner = innerNamespace(t);
      await t.install('shop', [inner.namespace, inner.orders]);
      const namespace = await t.track(inner.namespacePath);
      await succeeded(t.helm.upgrade('shop', [inner.orders]));
      return namespace();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [CONTAINS],
  },
  ownNamespace('an uninstall', (helm) => helm.uninstall('shop')),
  ownNamespace('an upgrade', (helm) => helm.upgrade('shop', configMaps('web'))),
  {
    name: 'a chart whose Namespace is a pre-install hook is installed again',
    async run(t) {
      const inner = innerNamespace(t);
      inner.namespace.metadata.annotations = { 'helm.sh/hook': 'pre-install' };
      await t.install('shop', [inner.namespace, inner.orders]);
      const fates = [await t.track(inner.namespacePath), await t.track(inner.ordersPath)];
      await succeeded(t.helm.uninstall('shop'));
      // Without this flag, Helm 4 does not wait for the old Namespace to vanish, and fails.
      await t.install('shop', [inner.namespace, inner.orders], '--wait');
      return Promise.all(fates.map((fate) => fate()));
    },
    always: ['recreated', 'recreated'],
  },
  {
    name: "a chart's CRD has an instance that is only marked for another release",
    async run(t) {
      await t.install('operator', [crd(t.group)]);
      await t.widgetsServed();
      await t.install('db', []);
      await t.plane.must('POST', t.widgetPath(''), widget(t.group, 'w', marks('db', t.ns)));
      const definition = await t.track(crdPath(t));
      await succeeded(t.helm.uninstall('operator'));
      return definition();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [CONTAINS],
  },
  {
    name: "a chart's CRD and its own instances go by an uninstall",
    async run(t) {
      // Helm cannot install an instance before its kind is served.
      await t.install('operator', [crd(t.group)]);
      await t.widgetsServed();
      await succeeded(t.helm.upgrade('operator', [crd(t.group), widget(t.group, 'w')]));
      await succeeded(t.helm.uninstall('operator'));
      return t.gone(crdPath(t));
    },
    always: true,
  },
  {
    name: 'a PVC that kubectl marked to be kept outlives the uninstall, until kubectl deletes it',
    async run(t) {
      await t.install('shop', [claim('data'), configMap('web')]);
      await succeeded(t.kubectl(['annotate', 'pvc/data', 'helm.sh/resource-policy=keep']));
      const data = await t.track(`/api/v1/namespaces/${t.ns}/persistentvolumeclaims/data`);
      await succeeded(t.helm.uninstall('shop'));
      const between = await data();
      await succeeded(t.kubectl(['delete', 'pvc/data', '--ignore-not-found', '--wait=false']));
      return { between, data: await data(), left: await t.remaining() };
    },
    unguarded: { between: 'lost', data: 'lost', left: [] },
    guarded: { between: 'kept', data: 'lost', left: [] },
    trail: ['keep-policy:refuse:404'],
  },
  {
    name: 'a hook that is marked to be kept is still replaced',
    async run(t) {
      const annotations = {
        'helm.sh/hook': 'pre-install,pre-upgrade',
        'helm.sh/resource-policy': 'keep',
      };
      const chart = [configMap('web'), configMap('migrate', { annotations })];
      await t.install('shop', chart);
      const migrate = await t.track('migrate');
      await succeeded(t.helm.upgrade('shop', chart));
      return migrate();
    },
    always: 'recreated',
  },
];
