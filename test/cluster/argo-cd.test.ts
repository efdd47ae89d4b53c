/** The real Argo CD. test/support/runner.js runs this file where there is only loopback. */
import { createHash } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { GuardProcess, untilUnguarded } from '../../sandbox/guard-process';
import { GUARD_NAMESPACE, Installation } from '../../sandbox/installation';
import { succeeded } from '../../sandbox/processes';
import { fromElsewhere, lossScenarios, scenarios } from '../scenarios/argo-cd';
import { hasHooks } from '../../src/kube/live-hooks';
import { describeArgoCd, testEach } from '../support/argo-cluster';
import { newArgoStage } from '../support/argo-stage';
import { useGuard } from '../support/cluster';
import { configMaps, namespaceObject } from '../support/objects';
import { nextSecond } from '../support/scenarios';
import { awaitSentinel } from '../support/sentinel';

const NOTES = `/api/v1/namespaces/${GUARD_NAMESPACE}/configmaps/release-guard-surrenders`;

async function expectGuarded(cluster, t, scenario) {
  try {
    expect(await scenario.run(t)).toEqual(scenario.always ?? scenario.guarded);
    await awaitSentinel(cluster);
    const refused = t.decisions().filter(({ verdict }) => verdict === 'refuse');
    const refusals = new Set(refused.map(({ rule, code }) => `${rule}:${code}`));
    expect([...refusals].sort()).toEqual(scenario.refusals ?? []);
    await scenario.follow?.(t);
  } catch (error) {
    const decisions = t.decisions().map(({ rule, message }) => `${rule}: ${message}`);
    console.error([`The guard's decisions in "${scenario.name}":`, ...decisions].join('\n'));
    throw error;
  }
}

/** Lets the user `nobody` do anything in these API groups. */
async function grant(plane, name, apiGroups) {
  const rbac = '/apis/rbac.authorization.k8s.io/v1';
  await plane.must('POST', `${rbac}/clusterroles`, {
    metadata: { name },
    rules: [{ apiGroups, resources: ['*'], verbs: ['*'] }],
  });
  await plane.must('POST', `${rbac}/clusterrolebindings`, {
    metadata: { name },
    roleRef: { kind: 'ClusterRole', name },
    subjects: [{ kind: 'User', name: 'nobody' }],
  });
}

/** Runs a guard that may do anything, except with Argo CD's own kinds. */
function useGuardWithoutApplications(cluster) {
  beforeAll(async () => {
    const { plane } = cluster;
    const { groups } = await plane.must('GET', '/apis');
    const names = groups.map(({ name }) => name).filter((name) => name !== 'argoproj.io');
    await grant(plane, 'all-but-argo-cd', ['', 'release-guard.io', ...names]);
    const args = ['dev', '--kubeconfig', plane.kubeconfig('nobody'), '--port', '0'];
    cluster.guard = await new GuardProcess(args, plane.environment('nobody')).ready();
  });
  afterAll(async () => {
    await cluster.guard?.stop();
    await untilUnguarded(cluster.plane);
  });
}

/** What the replicas write into the chart's objects, as digests, because one is a private key. */
async function writtenByReplicas(t) {
  const namespace = `/api/v1/namespaces/${GUARD_NAMESPACE}`;
  const bundles = async (kind) => {
    const collection = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`;
    const { webhooks } = await t.get(`${collection}/release-guard`);
    return webhooks.map(({ clientConfig }) => clientConfig.caBundle);
  };
  const { data: tls = {}, metadata } = await t.get(`${namespace}/secrets/release-guard-tls`);
  const digest = (text) => text && createHash('sha256').update(text).digest('hex');
  return {
    // A replica would refill an emptied Secret, so its version tells whether it was touched.
    tlsVersion: metadata.resourceVersion,
    tls: Object.values(tls).map(digest),
    caBundles: [...(await bundles('validating')), ...(await bundles('mutating'))].map(digest),
    notes: (await t.get(NOTES)).data,
  };
}

function describeOwnChart(cluster) {
  let t, installation, application;

  beforeAll(async () => {
    t = await newArgoStage(cluster);
    installation = await new Installation(t.plane).listen();
    await t.plane.call('POST', '/api/v1/namespaces', namespaceObject(GUARD_NAMESPACE));
    // The guards before this one have left their notes.
    await t.plane.call('DELETE', NOTES);
    cpSync('deploy/chart', join(t.repository.directory, 'guard'), { recursive: true });
    await t.repository.commit();
    const valuesObject = { service: { externalName: 'localhost', port: installation.port } };
    const helm = { releaseName: 'release-guard', valuesObject };
    application = await t.application('guard', { namespace: GUARD_NAMESPACE, helm }).create();
    expect(await application.sync()).toBe('Succeeded');
    await installation.startReplicas(2);
    await installation.untilReached();
    // An owner that uninstalls while another release holds its object leaves a note.
    await t.adopt();
    await succeeded(t.helm.uninstall('b'));
  });
  afterAll(() => installation?.stop());

  async function expectSynced() {
    const { resources, sync } = await application.refresh();
    expect(resources.filter(({ status }) => status === 'OutOfSync')).toEqual([]);
    expect(sync.status).toBe('Synced');
  }

  test('stays Synced while the replicas write to its objects', expectSynced);

  test('a sync leaves the live hooks as they are', async () => {
    const { webhooks } = await installation.configuration();
    expect(await application.sync()).toBe('Succeeded');
    expect(hasHooks(await installation.configuration(), webhooks)).toBe(true);
    await expectSynced();
  });

  test('loses nothing to Replace=true', async () => {
    const before = await writtenByReplicas(t);
    expect(before.tls).not.toEqual([]);
    expect(before.caBundles).not.toContain(undefined);
    expect(Object.keys(before.notes)).toHaveLength(1);
    expect(await application.sync('Replace=true')).toBe('Succeeded');
    // Argo CD does empty the caBundle, and the replicas put it back.
    await installation.untilReached();
    expect(await writtenByReplicas(t)).toEqual(before);
    await expectSynced();
  });
}

describeArgoCd((cluster) => {
  describe('with the guard', () => {
    useGuard(cluster);
    testEach(scenarios, async (scenario) => {
      await expectGuarded(cluster, await newArgoStage(cluster, scenario), scenario);
    });

    test.concurrent('a decision on a prune names the Application and its commit', async () => {
      const t = await newArgoStage(cluster);
      const application = await t.deploy('a', configMaps('own', 'shared'));
      await nextSecond();
      await t.install('r', configMaps('shared'), '--take-ownership');
      await t.repository.commit({ a: configMaps('own') });
      await application.sync();
      const refusal = cluster.guard.decisions.find(
        ({ object, verdict }) => object.namespace === t.ns && verdict === 'refuse',
      );
      expect(refusal).toMatchObject({
        actor: `argocd:${application.name}`,
        revision: t.repository.head,
      });
    });
  });

  describe('with a guard that keeps state', () => {
    useGuard(cluster, { protect: 'keep' });
    testEach(lossScenarios, async (scenario) => {
      await expectGuarded(cluster, await newArgoStage(cluster, scenario), scenario);
    });
  });

  describe('with a guard that sees no Applications', () => {
    useGuardWithoutApplications(cluster);
    testEach(fromElsewhere, async (scenario) => {
      const t = await newArgoStage(cluster, scenario);
      await grant(t.plane, t.group, [t.group]);
      await expectGuarded(cluster, t, scenario);
    });
  });

  describe("the guard's own chart", () => describeOwnChart(cluster));
});
