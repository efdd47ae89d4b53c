/**
 * What teams do with Argo CD beside Helm. `run` returns what happened, which must be `unguarded`
 * without the guard and `guarded` with it, or `always` either way. With the guard, exactly the
 * `refusals` must be on the trail, and `follow` then does what the guard advised. A scenario with
 * `fromElsewhere` must end the same when the guard has nothing but marks to go by.
 */
import { succeeded, until } from '../../sandbox/processes';
import {
  claim,
  configMap,
  configMaps,
  crd,
  hook,
  namespaceObject,
  widget,
} from '../support/objects';
import { nextSecond } from '../support/scenarios';
import { paste } from '../support/stage';

const FINALIZER = 'example.com/from-git';
const changed = (name) => configMap(name, {}, { key: 'changed' });
const annotated = (name, key, value) =>
  configMap(name, { annotations: { [`argocd.argoproj.io/${key}`]: value } });

/** Release r installs a chart, and Application a takes it over. Helm's record stays. */
async function takeOver(t, chart) {
  await t.install('r', chart);
  await nextSecond();
  t.a = await t.deploy('a', chart);
}

/** Application a has `own` and `shared`, and release r adopts `shared`. */
async function adoptFromArgo(t) {
  t.a = await t.deploy('a', configMaps('own', 'shared'));
  await nextSecond();
  await t.install('r', configMaps('shared'), '--take-ownership');
  await nextSecond();
  return t.track('shared');
}

/** Applications a and b both have `shared`. The last to sync, b, tracks it. */
async function share(t) {
  t.a = await t.deploy('a', configMaps('of-a', 'shared'));
  t.b = await t.deploy('b', configMaps('of-b', 'shared'));
  return t.track('shared');
}

/** Tracks an object that would go a moment after its Namespace or CRD. */
async function trackInside(t, containerPath, path) {
  const container = await t.track(containerPath);
  const content = await t.track(path);
  return async () => {
    if ((await container()) === 'lost') await t.gone(path);
    return { container: await container(), content: await content() };
  };
}

const inner = (t) => `${t.ns}-inner`;
const trackTenant = (t) => {
  const namespace = `/api/v1/namespaces/${inner(t)}`;
  return trackInside(t, namespace, `${namespace}/configmaps/tenant`);
};
const BOTH_LOST = { container: 'lost', content: 'lost' };
const BOTH_KEPT = { container: 'kept', content: 'kept' };

async function dropFinalizerThenPrune(t, ...syncOptions) {
  const fate = await t.track('held');
  await t.a.push(configMaps('own', 'held'), ...syncOptions);
  const { finalizers = [] } = await t.meta('held');
  // A prune would wait for ever for a finalizer that is still there.
  if (finalizers.length > 0) return { finalizers };
  const sync = await t.a.push(configMaps('own'), ...syncOptions);
  await t.gone('held');
  return { finalizers, sync, held: await fate() };
}

/**
 * One commit moves an object from automated Application a to b. Left alone, a's prune nearly always
 * beats b's apply. To make that certain, b first waits for a load balancer in an earlier wave.
 */
async function moveInOneCommit(t, object, path, beforeMove) {
  const balancer = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'balancer', annotations: { 'argocd.argoproj.io/sync-wave': '-1' } },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  };
  const b = await t.deploy('b', configMaps('of-b'), { automated: true });
  const a = await t.deploy('a', [configMap('of-a'), object], { automated: true });
  await beforeMove?.();
  const fate = await t.track(path);
  await t.repository.commit({ a: configMaps('of-a'), b: [configMap('of-b'), balancer, object] });
  await b.refresh();
  await a.refresh();
  await a.until('try its prune', async ({ status }) => {
    return status.operationState?.retryCount > 0 || !(await t.get(path));
  });
  const balancerPath = `/api/v1/namespaces/${t.ns}/services/balancer`;
  await b.until('create its load balancer', () => t.get(balancerPath));
  await t.plane.must('PATCH', `${balancerPath}/status`, {
    status: { loadBalancer: { ingress: [{ hostname: 'localhost' }] } },
  });
  await b.settle();
  await a.settle();
  return fate();
}

/** What the command that a refusal names has to say, once the refusal is stored. */
async function adviceFor(t, { message }) {
  const [, id, command] = /\[(rg-\w+)\].*?(release-guard explain \S+\w(?: -n [\w-]+)?)/.exec(
    message,
  );
  const { stdout } = await until('the refusal to be stored', async () => {
    const result = await succeeded(paste(t, command));
    return result.stdout.includes(id) && result;
  });
  return /What you can do:\n(.*)/.exec(stdout)[1];
}

/** The command that a refusal offers for following its advice. */
function remedyIn(message) {
  const command = /sync again: (kubectl .+?-)(?:$|[ ,](?!\S+-))/.exec(message)?.[1];
  if (!command) throw new Error(`there is no command in: ${message}`);
  return command;
}

/** A sync that starts before Argo CD's cache has a change would try the prune again, and fail. */
function untilNothingToPrune(application) {
  return application.until('have nothing to prune', async () => {
    const { resources = [] } = await application.refresh();
    return !resources.some((resource) => resource.requiresPruning);
  });
}

async function untrackAsAdvised(t, application) {
  await succeeded(paste(t, remedyIn(application.message)));
  await untilNothingToPrune(application);
}

async function expectHealthySync(application) {
  const phase = await application.sync();
  expect(`${phase}: ${application.message}`).toMatch(/^Succeeded/);
  await application.settle();
}

/** The names of the objects that `scan` says the Application is missing. */
async function missingFrom(t, application) {
  const { stdout } = await t.cli(['scan', '-A', '-o', 'json']);
  return JSON.parse(stdout)
    .filter(
      ({ type, releases }) => type === 'missing' && releases.includes(`argocd:${application.name}`),
    )
    .map(({ object }) => object.name);
}

export const scenarios = [
  {
    name: 'a release that adopted an object is uninstalled while the Application cannot render',
    async run(t) {
      const shared = await adoptFromArgo(t);
      await t.repository.commit({ a: [configMap('own', {}, { key: '{{ fail 1 }}' })] });
      await t.a.patch({ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard' } } });
      await t.a.until('mark all for pruning', ({ status }) =>
        status.resources.every(({ requiresPruning }) => requiresPruning),
      );
      await succeeded(t.helm.uninstall('r'));
      return shared();
    },
    unguarded: 'lost',
    guarded: 'kept',
    refusals: ['gitops-owner:404'],
  },
  {
    name: 'scan misses what an Application has synced, and nothing else that it lists',
    async run(t) {
      t.chart = [configMap('own'), namespaceObject(inner(t)), annotated('skipped', 'hook', 'Skip')];
      t.a = await t.deploy('a', t.chart);
      return t.remaining();
    },
    always: ['own'],
    async follow(t) {
      await t.a.patch({ spec: { destination: { namespace: inner(t) } } });
      await t.a.refresh();
      expect(await missingFrom(t, t.a)).toEqual([]);

      await t.a.patch({ spec: { destination: { namespace: t.ns } } });
      await t.repository.commit({ a: [...t.chart, configMap('unsynced')] });
      await succeeded(t.kubectl(['delete', 'cm/own', `ns/${inner(t)}`]));
      await t.a.refresh();
      expect(await missingFrom(t, t.a)).toEqual(['own', inner(t)]);

      await expectHealthySync(t.a);
      expect(await missingFrom(t, t.a)).toEqual([]);
    },
  },
  {
    name: 'after a takeover, the Application prunes, goes on syncing and is deleted',
    fromElsewhere: true,
    async run(t) {
      await takeOver(t, configMaps('own', 'old'));
      const [own, old] = [await t.track('own'), await t.track('old')];
      const sync = await t.a.push([changed('own')]);
      const synced = { sync, own: await own(), data: (await t.get('own')).data };
      return { ...synced, application: await t.a.delete(), after: [await own(), await old()] };
    },
    always: {
      sync: 'Succeeded',
      own: 'kept',
      data: { key: 'changed' },
      application: 'gone',
      after: ['lost', 'lost'],
    },
  },
  {
    name: 'a takeover leaves a record behind, which the fix from scan retires',
    major: 3,
    async run(t) {
      await takeOver(t, configMaps('own'));
      return t.helm.status('r');
    },
    always: 'deployed',
    async follow(t) {
      const own = await t.track('own');
      const findings = await t.json('scan');
      expect(findings).toMatchObject([{ type: 'left-behind' }]);
      await succeeded(paste(t, findings[0].fix));
      expect(await t.helm.status('r')).toBeUndefined();
      await expectHealthySync(t.a);
      expect(await own()).toBe('kept');
    },
  },
  {
    name: 'a takeover of a chart with a hook, which Argo CD recreates before each sync',
    fromElsewhere: true,
    async run(t) {
      await takeOver(t, [configMap('own'), hook('migrate', 'pre-install,pre-upgrade')]);
      const [own, migrate] = [await t.track('own'), await t.track('migrate')];
      return { sync: await t.a.sync(), own: await own(), hook: await migrate() };
    },
    always: { sync: 'Succeeded', own: 'kept', hook: 'recreated' },
  },
  {
    name: 'a takeover of a chart with Force=true,Replace=true',
    major: 3,
    async run(t) {
      const chart = [annotated('forced', 'sync-options', 'Force=true,Replace=true')];
      await t.install('r', chart);
      const forced = await t.track('forced');
      await nextSecond();
      const a = await t.deploy('a', chart);
      return { forced: await forced(), again: await a.sync() };
    },
    always: { forced: 'recreated', again: 'Succeeded' },
  },
  {
    name: 'Git drops its own finalizer with Replace=true, and prunes later',
    async run(t) {
      t.a = await t.deploy('a', [configMap('own'), configMap('held', { finalizers: [FINALIZER] })]);
      return dropFinalizerThenPrune(t, 'Replace=true');
    },
    always: { finalizers: [], sync: 'Succeeded', held: 'lost' },
  },
  {
    name: "Replace=true sets and drops Git's finalizer, beside a controller's",
    async run(t) {
      const a = await t.deploy('a', configMaps('own'));
      await a.push([configMap('held', { finalizers: [FINALIZER] })], 'Replace=true');
      await t.patch('held', { finalizers: [FINALIZER, 'example.com/controller'] }, 'controller');
      await a.push([changed('held')], 'Replace=true');
      await a.sync('Replace=true');
      return (await t.meta('held')).finalizers ?? [];
    },
    unguarded: [],
    guarded: ['example.com/controller'],
  },
  {
    name: "Git drops the chart's finalizer after a takeover, and prunes later",
    async run(t) {
      await takeOver(t, [configMap('own'), configMap('held', { finalizers: [FINALIZER] })]);
      return dropFinalizerThenPrune(t);
    },
    always: { finalizers: [], sync: 'Succeeded', held: 'lost' },
  },
  {
    name: 'Helm deletes what it adopted from an Application that is gone',
    async run(t) {
      const shared = await adoptFromArgo(t);
      await t.a.abandon();
      const { code } = await t.helm.uninstall('r');
      return { code, shared: await shared() };
    },
    always: { code: 0, shared: 'lost' },
  },
  {
    name: "after a takeover, helm uninstall meets a CRD with another Application's resource",
    fromElsewhere: true,
    async run(t) {
      await takeOver(t, [crd(t.group), configMap('own')]);
      await t.deploy('b', [widget(t.group, 'w')]);
      const own = await t.track('own');
      const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${t.group}`;
      const fates = await trackInside(t, crdPath, t.widgetPath('w'));
      const { code } = await t.helm.uninstall('r');
      return { code, own: await own(), ...(await fates()) };
    },
    unguarded: { code: 0, own: 'lost', ...BOTH_LOST },
    guarded: { code: 0, own: 'kept', ...BOTH_KEPT },
    refusals: ['gitops-owner:404'],
    // A CRD bears no tracking id, so only the marks of what is inside speak for it.
    refusalsFromElsewhere: ['contains-held:404', 'gitops-owner:404'],
    follow: (t) => expectHealthySync(t.a),
  },
  {
    name: "helm uninstall meets its Namespace with an Application's object in it",
    major: 3,
    async run(t) {
      await t.install('r', [namespaceObject(inner(t))]);
      t.a = await t.deploy('a', configMaps('tenant'), { namespace: inner(t) });
      const fates = await trackTenant(t);
      const { code } = await t.helm.uninstall('r');
      return { code, ...(await fates()) };
    },
    unguarded: { code: 0, ...BOTH_LOST },
    guarded: { code: 0, ...BOTH_KEPT },
    refusals: ['contains-held:404'],
    follow: (t) => expectHealthySync(t.a),
  },
  {
    name: 'an Application prunes a Namespace with a release in it',
    fromElsewhere: true,
    async run(t) {
      t.a = await t.deploy('a', [configMap('own'), namespaceObject(inner(t))]);
      await succeeded(t.helm.with({ namespace: inner(t) }).install('r', configMaps('tenant')));
      const fates = await trackTenant(t);
      return { sync: await t.a.push(configMaps('own')), ...(await fates()) };
    },
    unguarded: { sync: 'Succeeded', ...BOTH_LOST },
    guarded: { sync: 'Failed', ...BOTH_KEPT },
    refusals: ['contains-held:403'],
    async follow(t) {
      expect(await adviceFor(t, t.a)).toContain('keep it in Git');
      await t.repository.commit({ a: [configMap('own'), namespaceObject(inner(t))] });
      await expectHealthySync(t.a);
    },
  },
  {
    name: "an Application prunes a Namespace with another Application's object in it",
    async run(t) {
      t.a = await t.deploy('a', [configMap('own'), namespaceObject(inner(t))]);
      t.b = await t.deploy('b', configMaps('tenant'), { namespace: inner(t) });
      const fates = await trackTenant(t);
      return { sync: await t.a.push(configMaps('own')), ...(await fates()) };
    },
    unguarded: { sync: 'Succeeded', ...BOTH_LOST },
    guarded: { sync: 'Failed', ...BOTH_KEPT },
    refusals: ['contains-held:403'],
    async follow(t) {
      expect(t.a.message).toContain(t.b.name);
      expect(await adviceFor(t, t.a)).toContain('remove those first');
      expect(await t.b.delete()).toBe('gone');
      await expectHealthySync(t.a);
    },
  },
  {
    name: 'one commit moves an object between two automated Applications',
    run: (t) => moveInOneCommit(t, configMap('moved'), 'moved'),
    unguarded: 'recreated',
    guarded: 'kept',
    refusals: ['gitops-prune:403'],
  },
  {
    name: 'one commit moves a child Application between two automated Applications',
    async run(t) {
      await t.repository.commit({ child: configMaps('workload') });
      const child = t.application('child', { automated: true });
      let workload;
      const moved = await moveInOneCommit(t, child.manifest, child.path, async () => {
        await child.until('deploy', () => t.get('workload'));
        workload = await t.track('workload');
      });
      await child.refresh();
      await child.settle();
      return { child: moved, workload: await workload() };
    },
    unguarded: { child: 'recreated', workload: 'recreated' },
    guarded: { child: 'kept', workload: 'kept' },
    refusals: ['gitops-prune:403'],
  },
  {
    name: 'the Application that tracks a shared object drops it',
    async run(t) {
      t.shared = await share(t);
      return { sync: await t.b.push(configMaps('of-b')), shared: await t.shared() };
    },
    unguarded: { sync: 'Succeeded', shared: 'lost' },
    guarded: { sync: 'Failed', shared: 'kept' },
    refusals: ['gitops-prune:403'],
    async follow(t) {
      expect(await adviceFor(t, t.b)).toMatch(new RegExp(`sync.* ${t.a.name}\\b`, 'i'));
      await expectHealthySync(t.a);
      await untilNothingToPrune(t.b);
      await expectHealthySync(t.b);
      expect(await t.shared()).toBe('kept');
    },
  },
  {
    name: 'the Application that tracks a shared object is deleted',
    async run(t) {
      t.shared = await share(t);
      return { application: await t.b.delete(), shared: await t.shared() };
    },
    unguarded: { application: 'gone', shared: 'lost' },
    guarded: { application: 'stuck', shared: 'kept' },
    refusals: ['gitops-prune:403'],
    async follow(t) {
      expect(await adviceFor(t, t.b)).toMatch(new RegExp(`sync.* ${t.a.name}\\b`, 'i'));
      await expectHealthySync(t.a);
      await t.b.until('go', ({ metadata }) => !metadata);
      expect(await t.shared()).toBe('kept');
    },
  },
  // A refresh makes Argo CD list the other's object, which a sync alone does not.
  ...['synced at once', 'refreshed first'].map((order) => ({
    name: `one Application's hook has the name of another's object, and it is ${order}`,
    async run(t) {
      t.a = await t.deploy('a', configMaps('settings'));
      t.b = await t.deploy('b', configMaps('of-b'));
      t.settings = await t.track('settings');
      const objects = [configMap('of-b'), annotated('settings', 'hook', 'PreSync')];
      await t.repository.commit({ b: objects });
      if (order === 'refreshed first') await t.b.refresh();
      return { sync: await t.b.sync(), settings: await t.settings() };
    },
    unguarded: { sync: 'Succeeded', settings: 'recreated' },
    guarded: { sync: 'Failed', settings: 'kept' },
    refusals: ['hook-collision:403'],
    async follow(t) {
      expect(await adviceFor(t, t.b)).toMatch(/rename/i);
      const renamed = [configMap('of-b'), annotated('renamed', 'hook', 'PreSync')];
      expect(await t.b.push(renamed)).toBe('Succeeded');
      await t.b.settle();
      expect(await t.settings()).toBe('kept');
    },
  })),
  {
    name: 'Helm adopts from an Application, which goes on syncing and then prunes',
    fromElsewhere: true,
    async run(t) {
      t.shared = await adoptFromArgo(t);
      const syncs = [
        await t.a.push([configMap('own'), changed('shared')]),
        await t.a.push(configMaps('own')),
      ];
      return { syncs, shared: await t.shared() };
    },
    unguarded: { syncs: ['Succeeded', 'Succeeded'], shared: 'lost' },
    guarded: { syncs: ['Succeeded', 'Failed'], shared: 'kept' },
    refusals: ['gitops-prune:403'],
    async follow(t) {
      await untrackAsAdvised(t, t.a);
      await expectHealthySync(t.a);
      expect([await t.shared(), await t.owner('shared')]).toEqual(['kept', 'r']);
    },
  },
  {
    name: 'after a takeover, the release is still upgraded, and the Application prunes',
    major: 3,
    async run(t) {
      await takeOver(t, configMaps('own', 'shared'));
      const shared = await t.track('shared');
      await nextSecond();
      await succeeded(t.helm.upgrade('r', [configMap('own'), changed('shared')]));
      return { sync: await t.a.push(configMaps('own')), shared: await shared() };
    },
    unguarded: { sync: 'Succeeded', shared: 'lost' },
    guarded: { sync: 'Failed', shared: 'kept' },
    refusals: ['gitops-prune:403'],
    async follow(t) {
      expect(await adviceFor(t, t.a)).toMatch(/chart/);
      await succeeded(t.helm.upgrade('r', configMaps('own')));
      await untilNothingToPrune(t.a);
      await expectHealthySync(t.a);
      expect(await t.remaining()).toEqual(['own']);
    },
  },
];

const claimPath = (t, name) => `/api/v1/namespaces/${t.ns}/persistentvolumeclaims/${name}`;

/** Nothing provisions volumes here, and Argo CD waits for a claim to be bound. */
async function deployWithClaim(t, name, objects) {
  await t.plane.must('POST', '/api/v1/persistentvolumes', {
    metadata: { name: `${t.ns}-volume` },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      claimRef: { namespace: t.ns, name },
      hostPath: { path: '/nowhere' },
    },
  });
  t.a = await t.deploy('a', objects);
  return t.track(claimPath(t, name));
}

/** With the guard, these run under the policy `protect: keep`. */
export const lossScenarios = [
  {
    name: 'an Application prunes its own claim',
    async run(t) {
      t.data = await deployWithClaim(t, 'data', [configMap('own'), claim('data')]);
      return { sync: await t.a.push(configMaps('own')), data: await t.data() };
    },
    unguarded: { sync: 'Succeeded', data: 'lost' },
    guarded: { sync: 'Failed', data: 'kept' },
    refusals: ['protected:403'],
    async follow(t) {
      await untrackAsAdvised(t, t.a);
      await expectHealthySync(t.a);
      expect(await t.data()).toBe('kept');
    },
  },
  {
    name: 'an Application is deleted, with a Namespace that has a claim in it',
    async run(t) {
      t.a = await t.deploy('a', [namespaceObject(inner(t))]);
      const path = `/api/v1/namespaces/${inner(t)}`;
      await t.plane.must('POST', `${path}/persistentvolumeclaims`, claim('data'));
      const fates = await trackInside(t, path, `${path}/persistentvolumeclaims/data`);
      return { application: await t.a.delete(), ...(await fates()) };
    },
    unguarded: { application: 'gone', ...BOTH_LOST },
    guarded: { application: 'stuck', ...BOTH_KEPT },
    refusals: ['protected:403'],
    async follow(t) {
      await succeeded(t.plane.kubectl(['delete', 'pvc/data', '-n', inner(t)]));
      await t.a.patch({ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } });
      await t.a.until('go', ({ metadata }) => !metadata);
    },
  },
  {
    name: 'an Application prunes an empty Namespace',
    async run(t) {
      t.a = await t.deploy('a', [configMap('own'), namespaceObject(inner(t))]);
      const namespace = await t.track(`/api/v1/namespaces/${inner(t)}`);
      return [await t.a.push(configMaps('own')), await namespace()];
    },
    always: ['Succeeded', 'lost'],
  },
];

export const fromElsewhere = scenarios
  .filter((scenario) => scenario.fromElsewhere)
  .map((scenario) => ({
    ...scenario,
    name: `from elsewhere: ${scenario.name}`,
    refusals: scenario.refusalsFromElsewhere ?? scenario.refusals,
    remote: true,
  }));
