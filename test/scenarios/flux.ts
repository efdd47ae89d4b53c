/** Kustomizations beside the real Helm. Flux's own requests are reproduced. */
import { succeeded } from '../../sandbox/processes';
import { claim, configMap, configMaps, crd, namespaceObject, widget } from '../support/objects';
import { kustomization } from '../support/reproduced-flux';
import { nextSecond } from '../support/scenarios';
import { paste } from '../support/stage';

const CONTAINS = 'contains-held:refuse:403';
const WANTED = 'gitops-prune:refuse:403';

const CONTAINERS = {
  Namespace: (t) => ({
    container: namespaceObject(`${t.ns}-inner`),
    containerPath: `/api/v1/namespaces/${t.ns}-inner`,
    content: configMap('orders', { namespace: `${t.ns}-inner` }),
    contentPath: `/api/v1/namespaces/${t.ns}-inner/configmaps/orders`,
  }),
  CRD: (t) => ({
    container: crd(t.group),
    containerPath: `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`,
    content: widget(t.group, 'orders'),
    contentPath: t.widgetPath('orders'),
  }),
};

/** Each deploys the objects, and returns a way to remove them again. */
const TENANTS = {
  "a release's": async (t, objects) => {
    await t.install('tenant', objects);
    return () => succeeded(t.helm.uninstall('tenant'));
  },
  "another Kustomization's": async (t, objects) => {
    const tenant = await kustomization(t, 'tenant', objects);
    return () => tenant.remove();
  },
};

/** The contents of a deleted container go a moment after it. */
async function fateInside(t, { containerPath, contentPath }) {
  const [container, content] = [await t.track(containerPath), await t.track(contentPath)];
  return async () => {
    if ((await container()) === 'lost') await t.gone(contentPath);
    return [await container(), await content()];
  };
}

const prunesContainer = (kind, whose) => ({
  name: `a Kustomization prunes a ${kind} with ${whose} object, and again once that has left`,
  async run(t) {
    const parts = CONTAINERS[kind](t);
    const platform = await kustomization(t, 'platform', [parts.container, configMap('own')]);
    const leave = await TENANTS[whose](t, [parts.content]);
    const [fates, own] = [await fateInside(t, parts), await t.track('own')];
    const errors = await platform.reconcile([]);
    const between = await fates();
    if (errors.length > 0) await leave();
    expect([await platform.reconcile([]), await own()]).toEqual([[], 'lost']);
    return { errors, between, after: await fates() };
  },
  unguarded: { errors: [], between: ['lost', 'lost'], after: ['lost', 'lost'] },
  guarded: {
    errors: [expect.stringMatching(/would destroy \S+ \S+orders of .*tenant/)],
    between: ['kept', 'kept'],
    after: ['lost', 'lost'],
  },
  trail: [CONTAINS],
});

const uninstallsContainer = (kind) => ({
  name: `Helm uninstalls a ${kind} with a Kustomization's object`,
  async run(t) {
    const parts = CONTAINERS[kind](t);
    await t.install('platform', [parts.container, configMap('own')]);
    if (kind === 'CRD') await t.widgetsServed();
    await kustomization(t, 'tenant', [parts.content]);
    const [fates, own] = [await fateInside(t, parts), await t.track('own')];
    await succeeded(t.helm.uninstall('platform'));
    return [...(await fates()), await own()];
  },
  unguarded: ['lost', 'lost', 'lost'],
  guarded: ['kept', 'kept', 'lost'],
  trail: ['contains-held:refuse:404'],
});

const ownContainer = (kind) => ({
  name: `a Kustomization prunes a ${kind} together with its own object`,
  async run(t) {
    const parts = CONTAINERS[kind](t);
    const shop = await kustomization(t, 'shop', [parts.container, parts.content]);
    const fates = await fateInside(t, parts);
    return [await shop.reconcile([]), await fates()];
  },
  always: [[], ['lost', 'lost']],
});

const shares = (how, spec, drop) => ({
  name: `two Kustomizations share an object, and the one that labelled it ${how}`,
  async run(t) {
    const first = await kustomization(t, 'first', configMaps('shared'));
    const second = await kustomization(t, 'second', configMaps('shared', 'own'), spec);
    const shared = await t.track('shared');
    const errors = await drop(second);
    await first.reconcile(configMaps('shared'));
    const retry = errors.length > 0 ? await drop(second) : [];
    const between = await shared();
    expect([retry, await first.remove(), await t.remaining()]).toEqual([[], [], []]);
    return { errors, between };
  },
  unguarded: { errors: [], between: 'recreated' },
  guarded: {
    errors: [expect.stringMatching(/held by Flux Kustomization \S+first/)],
    between: 'kept',
  },
  trail: [WANTED],
});

async function adoptedByHelm(t) {
  const shop = await kustomization(t, 'shop', configMaps('shared'));
  await nextSecond();
  await t.install('a', configMaps('shared'), '--take-ownership');
  return { shop, shared: await t.track('shared') };
}

const claimPath = (t) => `/api/v1/namespaces/${t.ns}/persistentvolumeclaims/data`;

const scenarios = [
  {
    name: 'scan finds what a Kustomization has marked and forgotten, as Flux did before 1.9',
    async run(t) {
      const shop = await kustomization(t, 'shop', configMaps('listed', 'forgotten'));
      const entries = [{ id: `${t.ns}_listed__ConfigMap`, v: 'v1' }];
      await t.plane.must('PATCH', `${shop.path}/status`, { status: { inventory: { entries } } });
      return (await t.json('scan')).map(({ type, object }) => `${type} ${object.name}`);
    },
    always: ['leftover forgotten'],
  },
  {
    name: 'a Kustomization prunes its own claim, by default',
    async run(t) {
      const shop = await kustomization(t, 'shop', [claim('data')]);
      const data = await t.track(claimPath(t));
      return [await shop.reconcile([]), await data()];
    },
    always: [[], 'lost'],
    trail: ['protected:warn'],
  },
  {
    name: 'a Kustomization prunes its own claim, and the advice is followed',
    policy: { protect: 'keep' },
    async run(t) {
      const shop = await kustomization(t, 'shop', [claim('data'), configMap('own')]);
      const data = await t.track(claimPath(t));
      const [error] = await shop.reconcile([]);
      if (error) await succeeded(paste(t, /sync again: (.+)/.exec(error)[1]));
      return [await shop.reconcile([]), await t.remaining(), await data()];
    },
    unguarded: [[], [], 'lost'],
    guarded: [[], [], 'kept'],
    trail: ['protected:refuse:403'],
  },
  {
    name: 'a Kustomization prunes its CRD, of which kubectl has made an instance',
    policy: { protect: 'keep' },
    async run(t) {
      const parts = CONTAINERS.CRD(t);
      const operator = await kustomization(t, 'operator', [parts.container]);
      await t.plane.must('POST', t.widgetPath(''), parts.content);
      const fates = await fateInside(t, parts);
      await operator.reconcile([]);
      return fates();
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'kept'],
    trail: ['protected:refuse:403'],
  },
  ...Object.keys(CONTAINERS).flatMap((kind) => [
    ...Object.keys(TENANTS).map((whose) => prunesContainer(kind, whose)),
    uninstallsContainer(kind),
    ownContainer(kind),
  ]),
  shares('drops it', {}, (second) => second.reconcile([])),
  shares('is deleted', {}, (second) => second.remove()),
  shares('drops it as its own account', { serviceAccountName: 'team' }, (one) => one.reconcile([])),
  {
    name: 'Helm adopts an object, the Kustomization goes without pruning, and Helm uninstalls',
    async run(t) {
      const { shop, shared } = await adoptedByHelm(t);
      await shop.remove({ prune: false });
      await succeeded(t.helm.uninstall('a'));
      return shared();
    },
    always: 'lost',
  },
  {
    name: 'Helm adopts an object, the Kustomization syncs and then prunes, and the advice is taken',
    async run(t) {
      const { shop, shared } = await adoptedByHelm(t);
      await shop.reconcile([configMap('shared', { labels: { edited: 'yes' } })]);
      const errors = await shop.reconcile([]);
      for (const error of errors)
        await succeeded(paste(t, /kubectl label .*?namespace-/.exec(error)[0]));
      expect(await shop.reconcile([])).toEqual([]);
      const between = await shared();
      await succeeded(t.helm.uninstall('a'));
      return [between, await shared()];
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'lost'],
    trail: [WANTED],
  },
  {
    name: 'a Kustomization takes a release over and prunes, and the record is retired as scan says',
    async run(t) {
      await t.install('a', configMaps('stays', 'goes'));
      await succeeded(t.helm.upgrade('a', configMaps('stays', 'goes', 'later')));
      const fates = await Promise.all(['stays', 'goes', 'later'].map(t.track));
      const shop = await kustomization(t, 'shop', configMaps('stays', 'goes', 'later'));
      const errors = await shop.reconcile(configMaps('stays'));
      const findings = await t.json('scan');
      await succeeded(paste(t, findings[0].fix));
      return {
        errors,
        findings: findings.map(({ type }) => type),
        releases: (await t.helm.run('list', '-q')).stdout.trim(),
        fates: await Promise.all(fates.map((fate) => fate())),
      };
    },
    always: {
      errors: [],
      findings: ['left-behind'],
      releases: '',
      fates: ['kept', 'lost', 'lost'],
    },
  },
  {
    name: 'a Kustomization takes a release over, and Helm uninstalls',
    async run(t) {
      await t.install('a', configMaps('shared', 'own'));
      const fates = [await t.track('shared'), await t.track('own')];
      await kustomization(t, 'shop', configMaps('shared'));
      await succeeded(t.helm.uninstall('a'));
      return Promise.all(fates.map((fate) => fate()));
    },
    unguarded: ['lost', 'lost'],
    guarded: ['kept', 'lost'],
    trail: ['gitops-owner:refuse:404'],
  },
];

// Helm's versions differ in nothing that these scenarios touch, so one of them is enough.
export default scenarios.map((scenario) => ({ ...scenario, helmless: true }));
