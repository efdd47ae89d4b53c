/** Deletes whose sender is hard to tell. In most, release db has adopted `orders` from shop. */
import { succeeded } from '../../sandbox/processes';
import { MAX_NAME_LENGTH } from '../../src/sources/helm/format/limits';
import { BROKEN, configMap, configMaps, marks, record } from '../support/objects';

const MOVED = 'transfer:warn';
const KEPT = 'foreign-owner:refuse:404';
const FORBIDDEN = 'foreign-owner:refuse:403';

const CHANGED_WEB = configMap('web', {}, { key: 'changed' });
const FAILING_PRE_DELETE_HOOK = {
  ...BROKEN,
  metadata: { name: 'broken', annotations: { 'helm.sh/hook': 'pre-delete' } },
};
/** Kubernetes accepts this name, and the guard reads no record that lists it. */
const PAST_A_LIMIT = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'Role',
  metadata: { name: 'x'.repeat(MAX_NAME_LENGTH + 1) },
};

async function dbAdoptsOrders(t, ...otherObjects) {
  await t.install('db', [configMap('orders'), ...otherObjects], '--take-ownership');
  return t.track('orders');
}

/** The releases that the guard's refusals name as the sender, without their namespace. */
function blamed(t) {
  const refusals = t.decisions().filter(({ verdict }) => verdict === 'refuse');
  return [...new Set(refusals.map(({ actor }) => actor?.replace(`${t.ns}/`, '')))];
}

async function addOrdersInRevision2(t) {
  await t.install('shop', configMaps('web'));
  await succeeded(t.helm.upgrade('shop', configMaps('web', 'orders')));
}

async function addOrdersInFailedRevision2(t) {
  await t.install('shop', configMaps('web'));
  expect((await t.helm.upgrade('shop', [...configMaps('web', 'orders'), BROKEN])).code).toBe(1);
}

async function failToUninstall(t, release) {
  expect((await t.helm.uninstall(release)).code).toBe(1);
  expect(await t.helm.status(release)).toBe('uninstalling');
}

/** The requests of a controller that drops `orders` from shop, sent as two service accounts. */
async function upgradeAsTwoAccounts(t, beforeUpgrade) {
  const as = (account) => ({
    headers: {
      'impersonate-user': `system:serviceaccount:${t.ns}:${account}`,
      'impersonate-group': 'system:masters',
    },
  });
  const write = (method, version, status, objects) => {
    const secret = record({ name: 'shop', namespace: t.ns, version, status, objects });
    const name = method === 'PUT' ? secret.metadata.name : '';
    return t.plane.must(method, `/api/v1/namespaces/${t.ns}/secrets/${name}`, secret, as('writer'));
  };
  const [first, second] = [configMaps('web', 'orders'), configMaps('web')];
  await write('POST', 1, 'pending-install', first);
  for (const name of ['web', 'orders']) {
    const marked = configMap(name, marks('shop', t.ns));
    await t.plane.must('POST', `${t.path('')}?fieldManager=helm`, marked, as('deployer'));
  }
  await write('PUT', 1, 'deployed', first);
  const orders = await beforeUpgrade();
  await write('POST', 2, 'pending-upgrade', second);
  await t.plane.call('DELETE', t.path('orders'), undefined, as('deployer'));
  await write('PUT', 1, 'superseded', first);
  await write('PUT', 2, 'deployed', second);
  return orders();
}

const autoscaler = (version) => ({
  apiVersion: `autoscaling/${version}`,
  kind: 'HorizontalPodAutoscaler',
  metadata: { name: 'orders' },
  spec: {
    maxReplicas: 2,
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'orders' },
  },
});

async function changeApiVersionWhileDbHolds(t, helm) {
  await t.install('db', [autoscaler('v1')]);
  await t.install('shop', [autoscaler('v1')], '--take-ownership');
  const orders = await t.track(
    `/apis/autoscaling/v2/namespaces/${t.ns}/horizontalpodautoscalers/orders`,
  );
  await succeeded(helm.upgrade('shop', [autoscaler('v2')]));
  return orders();
}

async function installPastALimit(t) {
  await succeeded(
    asUserOfItsOwn(t).install('shop', [...configMaps('web', 'orders'), PAST_A_LIMIT]),
  );
  const { stdout } = await t.cli(['scan', '-n', t.ns, '-o', 'json']);
  expect(JSON.parse(stdout)).toContainEqual(expect.objectContaining({ type: 'unreadable' }));
}

/** After a 404, this command waits for the object to vanish. The timeout ends that wait. */
async function deleteOrdersByHand(t) {
  const orders = await t.track('orders');
  const { code, stderr } = await t.kubectl([
    'delete',
    'configmap/orders',
    '--ignore-not-found',
    '--timeout=5s',
  ]);
  return { code, waited: stderr.includes('timed out'), orders: await orders() };
}

const DELETED_BY_HAND = { code: 0, waited: false, orders: 'lost' };
const REFUSED_AT_ONCE = { code: 1, waited: false, orders: 'kept' };

/** Such a release is suspected of all its user's deletes, those of other scenarios among them. */
const asUserOfItsOwn = (t) =>
  t.helm.with({ env: { HELM_KUBEASUSER: t.ns, HELM_KUBEASGROUPS: 'system:masters' } });

export default [
  {
    name: 'a release is uninstalled with --keep-history, and rolls back past what db adopted',
    async run(t) {
      await addOrdersInRevision2(t);
      const orders = await dbAdoptsOrders(t);
      await succeeded(t.helm.uninstall('shop', '--keep-history'));
      const between = await orders();
      await succeeded(t.helm.run('rollback', 'shop', '1'));
      return { between, orders: await orders(), blamed: blamed(t) };
    },
    unguarded: { between: 'lost', orders: 'lost', blamed: [] },
    guarded: { between: 'kept', orders: 'kept', blamed: ['shop'] },
    trail: [MOVED, KEPT],
  },
  {
    name: 'a release is uninstalled with --keep-history, and its rollback prunes its own leftover',
    async run(t) {
      await addOrdersInRevision2(t);
      await succeeded(t.helm.uninstall('shop', '--keep-history'));
      await t.create(configMap('orders', marks('shop', t.ns)));
      await succeeded(t.helm.run('rollback', 'shop', '1'));
      return t.remaining();
    },
    always: ['web'],
  },
  {
    name: 'a rollback with --history-max removes the failed revision that made what db adopted',
    async run(t) {
      await addOrdersInFailedRevision2(t);
      const orders = await dbAdoptsOrders(t);
      await succeeded(t.helm.run('rollback', 'shop', '1', '--history-max=2'));
      return { orders: await orders(), blamed: blamed(t) };
    },
    unguarded: { orders: 'lost', blamed: [] },
    guarded: { orders: 'kept', blamed: ['shop'] },
    trail: [MOVED, KEPT],
  },
  {
    name: 'a rollback with --history-max prunes what its own failed revision made',
    async run(t) {
      await addOrdersInFailedRevision2(t);
      await succeeded(t.helm.run('rollback', 'shop', '1', '--history-max=2'));
      return t.remaining();
    },
    always: ['web'],
  },
  {
    name: "the owner's uninstall fails in its hook, and the same user upgrades the old release",
    async run(t) {
      await t.install('shop', configMaps('web', 'orders'));
      const orders = await dbAdoptsOrders(t, FAILING_PRE_DELETE_HOOK);
      await failToUninstall(t, 'db');
      await succeeded(t.helm.upgrade('shop', configMaps('web')));
      return { orders: await orders(), blamed: blamed(t) };
    },
    unguarded: { orders: 'lost', blamed: [] },
    guarded: { orders: 'kept', blamed: ['shop'] },
    trail: [MOVED, KEPT],
  },
  {
    name: 'an uninstall that failed in its hook stops neither another prune nor its own rerun',
    async run(t) {
      await t.install('shop', configMaps('web', 'cache'));
      await t.install('db', [configMap('orders'), FAILING_PRE_DELETE_HOOK]);
      await failToUninstall(t, 'db');
      await succeeded(t.helm.upgrade('shop', configMaps('web')));
      await succeeded(t.helm.uninstall('db', '--no-hooks'));
      return t.remaining();
    },
    always: ['web'],
  },
  {
    name: 'after an uninstall failed in its hook, its user deletes by hand what db adopted',
    async run(t) {
      await t.install('shop', [configMap('orders'), FAILING_PRE_DELETE_HOOK]);
      await dbAdoptsOrders(t);
      await failToUninstall(t, 'shop');
      return deleteOrdersByHand(t);
    },
    unguarded: DELETED_BY_HAND,
    guarded: REFUSED_AT_ONCE,
    trail: [MOVED, FORBIDDEN],
  },
  {
    name: 'reproduced: one account writes the records, and another prunes what db adopted',
    helmless: true,
    async run(t) {
      const orders = await upgradeAsTwoAccounts(t, () => dbAdoptsOrders(t));
      return { orders, blamed: blamed(t) };
    },
    unguarded: { orders: 'lost', blamed: [] },
    guarded: { orders: 'kept', blamed: ['shop'] },
    trail: [MOVED, KEPT],
  },
  {
    name: "reproduced: one account writes the records, and another prunes the release's own object",
    helmless: true,
    run: (t) => upgradeAsTwoAccounts(t, () => t.track('orders')),
    always: 'lost',
  },
  {
    name: 'Helm 4.0.4 changes the apiVersion of an object that a second release holds',
    helmless: true,
    run: (t) => changeApiVersionWhileDbHolds(t, t.helm.with({ program: 'oldHelm4' })),
    unguarded: 'lost',
    guarded: 'kept',
    trail: [MOVED, 'held-by-another:refuse:404'],
  },
  {
    name: 'an upgrade changes the apiVersion of an object that a second release holds',
    run: (t) => changeApiVersionWhileDbHolds(t, t.helm),
    always: 'kept',
    trail: [MOVED],
  },
  {
    name: 'a release whose record is past a limit uninstalls after db adopted from it',
    async run(t) {
      await installPastALimit(t);
      await dbAdoptsOrders(t);
      await succeeded(asUserOfItsOwn(t).uninstall('shop'));
      return t.remaining();
    },
    unguarded: [],
    guarded: ['orders'],
    // The adoption gets no warning, because the guard cannot see that shop holds the object.
    trail: ['transfer:allow', KEPT],
  },
  {
    name: 'a release whose record is past a limit prunes its own object',
    async run(t) {
      await installPastALimit(t);
      await succeeded(asUserOfItsOwn(t).upgrade('shop', [configMap('web'), PAST_A_LIMIT]));
      return t.remaining();
    },
    always: ['web'],
  },
  {
    name: 'just after a failed upgrade, its user deletes by hand what db adopted',
    async run(t) {
      await t.install('shop', configMaps('web', 'orders'));
      await dbAdoptsOrders(t);
      expect((await t.helm.upgrade('shop', [configMap('web'), BROKEN])).code).toBe(1);
      return deleteOrdersByHand(t);
    },
    unguarded: DELETED_BY_HAND,
    guarded: REFUSED_AT_ONCE,
    trail: [MOVED, FORBIDDEN],
  },
  {
    name: 'just after a failed upgrade, its user deletes by hand what it was going to prune',
    async run(t) {
      await t.install('shop', configMaps('web', 'orders'));
      expect((await t.helm.upgrade('shop', [configMap('web'), BROKEN])).code).toBe(1);
      return deleteOrdersByHand(t);
    },
    always: DELETED_BY_HAND,
  },
  {
    name: 'the records are deleted by hand during an upgrade, which then prunes what db adopted',
    async run(t) {
      await t.install('shop', configMaps('web', 'orders'));
      const orders = await dbAdoptsOrders(t);
      await t.withGate(async (gate) => {
        const applying = gate.hold('UPDATE', 'web');
        const upgrade = t.helm.upgrade('shop', [CHANGED_WEB]);
        await applying.reached();
        await succeeded(t.kubectl(['delete', 'secrets', '-l', 'owner=helm,name=shop']));
        applying.release();
        await upgrade;
      });
      return { orders: await orders(), blamed: blamed(t) };
    },
    unguarded: { orders: 'lost', blamed: [] },
    guarded: { orders: 'kept', blamed: ['shop'] },
    trail: [MOVED, FORBIDDEN],
  },
  {
    name: "a killed upgrade's record is deleted by hand, and the rerun prunes its own object",
    async run(t) {
      await t.install('shop', configMaps('web', 'orders'));
      await t.killUpgradeAt('UPDATE', 'web', 'shop', [CHANGED_WEB]);
      await succeeded(t.kubectl(['delete', 'secret', 'sh.helm.release.v1.shop.v2']));
      await succeeded(t.helm.upgrade('shop', [CHANGED_WEB]));
      return t.remaining();
    },
    always: ['web'],
  },
];
