import { succeeded } from '../../sandbox/processes';
import { BROKEN, configMap, configMaps, marks } from '../support/objects';
import { reproducedRelease } from '../support/reproduced-helm';
import { nextSecond } from '../support/scenarios';

const MOVED = 'transfer:warn';
const KEPT = 'foreign-owner:refuse:404';
const HELD = 'held-by-another:refuse:404';
const FINALIZER = 'backup.example.com/snapshot';

const as = (user) => ({
  headers: { 'impersonate-user': user, 'impersonate-group': 'system:masters' },
});
const ARGO = {
  user: 'system:serviceaccount:argocd:argocd-application-controller',
  manager: 'argocd-controller',
  id: 'argocd:shop',
  marks: (t, name) => ({
    annotations: { 'argocd.argoproj.io/tracking-id': `shop:/ConfigMap:${t.ns}/${name}` },
  }),
};
const FLUX = {
  user: 'system:serviceaccount:flux-system:kustomize-controller',
  manager: 'kustomize-controller',
  id: 'flux:flux-system/shop',
  marks: () => ({
    labels: {
      'kustomize.toolkit.fluxcd.io/name': 'shop',
      'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
    },
  }),
};

/** This cluster has neither tool's CRD, as when it is managed from elsewhere. So marks decide. */
const gitOps = (name, tool) => [
  {
    name: `${name} takes an object over, and the Helm release drops it`,
    async run(t) {
      await t.install('a', configMaps('shared', 'own'));
      await t.patch('shared', tool.marks(t, 'shared'), tool.manager);
      const shared = await t.track('shared');
      expect(await t.json('scan')).toMatchObject([
        { type: 'left-behind', releases: [`${t.ns}/a`, tool.id] },
      ]);
      expect((await t.json('explain', 'cm/shared')).trackers).toEqual([tool.id]);
      await succeeded(t.helm.uninstall('a'));
      const between = await shared();
      await t.plane.call('DELETE', t.path('shared'), undefined, as(tool.user));
      return {
        between,
        left: await t.remaining(),
        owners: t.decisions().map(({ owner }) => owner),
      };
    },
    unguarded: { between: 'lost', left: [], owners: [] },
    guarded: { between: 'kept', left: [], owners: [tool.id] },
    trail: ['gitops-owner:refuse:404'],
  },
  {
    name: `${name} takes an object over, leaves the release behind, and prunes`,
    async run(t) {
      await t.install('a', configMaps('shared'));
      await t.patch('shared', tool.marks(t, 'shared'), tool.manager);
      await t.plane.call('DELETE', t.path('shared'), undefined, as(tool.user));
      return t.remaining();
    },
    always: [],
  },
  {
    name: `a Helm release adopts an object from ${name}, which writes no more, and uninstalls`,
    async run(t) {
      await t.create(configMap('shared', tool.marks(t, 'shared')), tool.manager);
      await nextSecond();
      await t.install('a', configMaps('shared'), '--take-ownership');
      await succeeded(t.helm.uninstall('a'));
      return t.remaining();
    },
    always: [],
  },
  {
    name: `a Helm release adopts an object from ${name}, whose controller prunes it`,
    async run(t) {
      await t.create(configMap('shared', tool.marks(t, 'shared')), tool.manager);
      await nextSecond();
      await t.install('a', configMaps('shared'), '--take-ownership');
      const shared = await t.track('shared');
      const { status } = await t.plane.call('DELETE', t.path('shared'), undefined, as(tool.user));
      return { status, shared: await shared() };
    },
    unguarded: { status: 200, shared: 'lost' },
    guarded: { status: 403, shared: 'kept' },
    trail: ['gitops-prune:refuse:403'],
  },
  {
    name: `a chart that writes ${name}'s tracking marks itself still prunes its object`,
    async run(t) {
      await t.install('a', [configMap('own', tool.marks(t, 'own')), configMap('stays')]);
      await succeeded(t.helm.upgrade('a', configMaps('stays')));
      return t.remaining();
    },
    always: ['stays'],
  },
];

const storedAs = (name, options) => ({
  name: `reproduced: releases ${name} adopt from each other under one account, and both uninstall`,
  helmless: true,
  async run(t) {
    const settings = await options(t);
    const [a, b] = ['a', 'b'].map((release) => reproducedRelease(t, release, settings));
    await a.apply(configMaps('shared', 'own', 'x'));
    await b.apply(configMaps('shared', 'x'));
    const fates = [await t.track('shared'), await t.track('x'), await t.track('own')];
    await b.apply(configMaps('shared'));
    await a.apply(configMaps('x'));
    const between = await Promise.all(fates.map((fate) => fate()));
    await a.uninstall();
    await b.uninstall();
    return { between, left: await t.remaining() };
  },
  unguarded: { between: ['lost', 'recreated', 'lost'], left: [] },
  guarded: { between: ['kept', 'kept', 'lost'], left: [] },
  trail: [MOVED, 'transfer:allow', KEPT, HELD],
});

/** `install` makes two histories of the release `app`, and returns a way to uninstall each. */
const twins = (name, options, install) => ({
  name: `twins ${name}: the older one uninstalls, and then the live one`,
  ...options,
  async run(t) {
    const { uninstallOlder, uninstallLive } = await install(t);
    const findings = (await t.json('scan')).map(({ type }) => type);
    const shared = await t.track('shared');
    await uninstallOlder();
    const between = { shared: await shared(), old: await t.get('old') };
    await uninstallLive();
    return { findings, between, shared: await shared() };
  },
  unguarded: { findings: ['twins'], between: { shared: 'lost' }, shared: 'lost' },
  guarded: { findings: ['twins'], between: { shared: 'kept' }, shared: 'lost' },
  trail: [HELD],
});

const sparing = (keepsHistory) => ({
  name:
    'reproduced: Helm 4.3 sends no delete for what was adopted, and gives it up all the same' +
    (keepsHistory ? ', with --keep-history' : ''),
  helmless: true,
  async run(t) {
    const [a, b] = ['a', 'b'].map((release) => reproducedRelease(t, release, { manager: 'helm' }));
    await a.apply(configMaps('shared', 'own'));
    await b.apply(configMaps('shared'));
    await a.uninstall({ sparesOthers: true, keepsHistory });
    const between = await t.remaining();
    await b.uninstall({ sparesOthers: true });
    return { between, left: await t.remaining() };
  },
  always: { between: ['shared'], left: [] },
  trail: [MOVED],
});

export default [
  sparing(false),
  sparing(true),
  twins('in two drivers', {}, async (t) => {
    const inConfigMaps = t.helm.with({ env: { HELM_DRIVER: 'configmap' } });
    await succeeded(inConfigMaps.install('app', configMaps('shared', 'old')));
    await t.install('app', configMaps('shared'));
    return {
      uninstallOlder: () => succeeded(inConfigMaps.uninstall('app')),
      uninstallLive: () => succeeded(t.helm.uninstall('app')),
    };
  }),
  twins('in two storage namespaces (Flux)', { helmless: true }, async (t) => {
    await t.plane.must('POST', '/api/v1/namespaces', { metadata: { name: `${t.ns}-flux` } });
    const live = reproducedRelease(t, 'app', { storedIn: `${t.ns}-flux` });
    await t.install('app', configMaps('shared', 'old'));
    await live.apply(configMaps('shared'));
    return {
      uninstallOlder: () => succeeded(t.helm.uninstall('app')),
      uninstallLive: () => live.uninstall(),
    };
  }),
  {
    name: 'records whose owner label has capital letters hold their objects',
    helmless: true,
    policy: { recordOwners: ['helm', 'MyOperator'] },
    async run(t) {
      await reproducedRelease(t, 'a', { owner: 'MyOperator' }).apply(configMaps('shared'));
      const b = reproducedRelease(t, 'b');
      await b.apply(configMaps('shared'));
      await b.uninstall();
      return t.remaining();
    },
    unguarded: [],
    guarded: ['shared'],
    trail: [MOVED, HELD],
  },
  {
    name: 'a release stored in ConfigMaps and one stored in Secrets guard against each other',
    central: true,
    async run(t) {
      const inConfigMaps = t.helm.with({ env: { HELM_DRIVER: 'configmap' } });
      await succeeded(inConfigMaps.install('a', configMaps('x', 'y')));
      await t.install('b', configMaps('x', 'y'), '--take-ownership');
      const fates = [await t.track('x'), await t.track('y')];
      await succeeded(t.helm.upgrade('b', configMaps('y')));
      await succeeded(inConfigMaps.uninstall('a'));
      return Promise.all(fates.map((fate) => fate()));
    },
    unguarded: ['lost', 'lost'],
    guarded: ['lost', 'kept'],
    trail: [MOVED, HELD, KEPT],
  },
  {
    name: "a release whose own labels look like a chunk's is still a release",
    async run(t) {
      await t.install('a', configMaps('shared'), '--labels', 'type=chunk,key=x');
      await t.install('b', configMaps('shared'), '--take-ownership');
      await succeeded(t.helm.uninstall('b'));
      return t.remaining();
    },
    unguarded: [],
    guarded: ['shared'],
    trail: [MOVED, HELD],
  },
  storedAs('with records in another namespace (Flux)', async (t) => {
    await t.plane.must('POST', '/api/v1/namespaces', { metadata: { name: `${t.ns}-flux` } });
    return { storedIn: `${t.ns}-flux` };
  }),
  storedAs('with chunked records (helm-operator-plugins)', () => ({
    chunked: true,
    manager: 'operator',
  })),
  ...[
    ['uninstalls', false, (helm) => helm.uninstall('b')],
    ['rolls back', true, (helm) => helm.run('rollback', 'b', '1')],
  ].map(([remedy, isUpgrade, remediate]) => ({
    name: `as Flux does, a release takes ownership, fails, and its remediation ${remedy}`,
    async run(t) {
      await t.install('a', configMaps('shared'));
      if (isUpgrade) await t.install('b', configMaps('own'));
      const shared = await t.track('shared');
      await nextSecond();
      expect(
        (
          await t.helm.upgrade(
            'b',
            [...configMaps('own', 'shared'), BROKEN],
            '--install',
            '--take-ownership',
          )
        ).code,
      ).toBe(1);
      await succeeded(remediate(t.helm));
      return shared();
    },
    unguarded: 'lost',
    guarded: 'kept',
    trail: [MOVED, HELD],
  })),
  {
    name: 'as Flux does, drift correction takes the marks back with no record, and its release still cannot delete',
    async run(t) {
      const shared = await t.adopt();
      await t.patch('shared', marks('a', t.ns), 'helm-controller');
      const owner = await t.owner('shared');
      await succeeded(t.helm.uninstall('a'));
      return [owner, await shared()];
    },
    unguarded: ['a', 'lost'],
    guarded: ['a', 'kept'],
    trail: [MOVED, HELD],
  },
  {
    name: "as with Crossplane's standing claim, each drift takes one repair upgrade, and a tug of war is one finding",
    async run(t) {
      await t.adopt();
      const reconcile = async (release, objects) => {
        let upgrades = 0;
        for (; upgrades < 3 && (await t.owner('shared')) !== release; upgrades++)
          await succeeded(t.helm.upgrade(release, objects, '--take-ownership'));
        return upgrades;
      };
      const repairs = [];
      for (let round = 0; round < 3; round++)
        repairs.push(
          await reconcile('a', configMaps('own', 'shared')),
          await reconcile('b', configMaps('shared')),
        );
      expect(new Set(t.decisions().map(({ id }) => id)).size).toBeLessThan(3);
      return { repairs, findings: (await t.json('scan')).map(({ type }) => type) };
    },
    always: { repairs: [1, 1, 1, 1, 1, 1], findings: ['contested'] },
    trail: [MOVED],
  },
  {
    name: 'as helm-operator-plugins does, a loop of rollbacks by PUT keeps the finalizer and makes one record',
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.patch('own', { finalizers: [FINALIZER] }, 'backup');
      for (let round = 0; round < 4; round++)
        await succeeded(t.helm.run('rollback', 'a', '1', '--force'));
      const decisions = t.decisions();
      return {
        finalizers: (await t.meta('own')).finalizers,
        decisions: decisions.length,
        records: new Set(decisions.map(({ id }) => id)).size,
      };
    },
    unguarded: { decisions: 0, records: 0 },
    guarded: { finalizers: [FINALIZER], decisions: 4, records: 1 },
    trail: ['restore:restore'],
  },
  ...gitOps('Argo CD', ARGO),
  ...gitOps('a Flux Kustomization', FLUX),
  {
    name: 'an Argo CD tracking id that names another object protects nothing',
    async run(t) {
      await t.install('a', configMaps('own'));
      await t.patch('own', ARGO.marks(t, 'the-original'), 'copier');
      await succeeded(t.helm.uninstall('a'));
      return t.remaining();
    },
    always: [],
  },
  {
    name: 'a GitOps controller under another name is recognised by policy',
    helmless: true,
    policy: { gitOpsUsers: ['system:serviceaccount:*:reconciler'] },
    async run(t) {
      await t.install('a', configMaps('own'));
      return (
        await t.plane.call(
          'DELETE',
          t.path('own'),
          undefined,
          as('system:serviceaccount:team:reconciler'),
        )
      ).status;
    },
    unguarded: 200,
    guarded: 403,
    trail: ['gitops-prune:refuse:403'],
  },
];
