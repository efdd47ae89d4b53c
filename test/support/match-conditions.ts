import fc from 'fast-check';
import { until } from '../../sandbox/processes';
import { tapWebhooks } from '../../sandbox/tap';
import controlPlane from '../../deploy/chart/files/control-plane.json';
import { describeCluster, useGuard } from './cluster';
import { judge } from './judge';
import { configMap, marks, record } from './objects';
import { inAnHour } from './scenarios';
import { arbitraryMetadata, arbitraryWriter } from './writes';

const POLICY = {
  restoreKeys: ['*'],
  namespaceModes: { relaxed: 'warn' },
  exempt: { users: ['bob'], groups: ['sre'], namespaces: ['free'] },
};
const IDLE_RULES = ['exempt', 'unclaimed', 'nothing-lost'];
const SPY = 'spy.example.com';

export const describeMatchConditions = ({ old }) =>
  describeCluster(`matchConditions on Kubernetes ${old ? '1.29' : '1.34'}`, { old }, (cluster) => {
    useGuard(cluster, POLICY);
    let calls = [];
    let tap;
    let owners;
    const path = (namespace, name = '') => `/api/v1/namespaces/${namespace}/configmaps/${name}`;

    /**
     * The guard's hooks that a request reached, and the review that a hook with no conditions got
     * for it.
     */
    async function observe(method, target, body, options) {
      calls = [];
      const { status } = await cluster.plane.call(
        method,
        `${target}${target.includes('?') ? '&' : '?'}dryRun=All`,
        body,
        options,
      );
      const own = calls.filter(({ review }) => review.request.dryRun);
      return {
        status,
        hooks: [...new Set(own.map(({ hook }) => hook.split('.')[0]))].filter(
          (hook) => hook !== 'spy',
        ),
        review: own.find(({ hook }) => hook === SPY)?.review,
      };
    }

    beforeAll(async () => {
      const { plane } = cluster;
      for (const name of ['prod', 'relaxed', 'free'])
        await plane.must('POST', '/api/v1/namespaces', { metadata: { name } });
      owners = [];
      for (const name of ['o1', 'o2'])
        owners.push({
          apiVersion: 'v1',
          kind: 'ConfigMap',
          name,
          uid: (await plane.must('POST', path('prod'), configMap(name))).metadata.uid,
        });
      tap = await tapWebhooks(plane, (_route, review, hook) => void calls.push({ review, hook }));
      // Mutating hooks run in the order of their configurations' names, so this one sees the write
      // first.
      await plane.must(
        'POST',
        '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations',
        {
          metadata: { name: 'a-spy' },
          webhooks: [
            {
              name: SPY,
              admissionReviewVersions: ['v1'],
              sideEffects: 'None',
              clientConfig: { url: `${tap.url}/${SPY}`, caBundle: tap.caBundle },
              rules: [
                {
                  apiGroups: [''],
                  apiVersions: ['v1'],
                  resources: ['configmaps'],
                  operations: ['UPDATE', 'DELETE'],
                },
              ],
            },
          ],
        },
      );
      await until('the spy', async () => (await observe('DELETE', path('prod', 'o1'))).review);
    });
    afterAll(() => tap.stop());

    test('every generated request on which a rule acts reaches the guard', async () => {
      const metadata = arbitraryMetadata('prod', owners);
      const override = fc.constantFrom(
        {},
        {},
        {},
        { 'release-guard.io/unguarded-until': inAnHour() },
      );
      const counts = { acted: 0, spared: 0 };
      let serial = 0;
      await fc.assert(
        fc.asyncProperty(
          metadata,
          metadata,
          fc.subarray(['finalizers', 'ownerReferences', 'labels', 'annotations']),
          override,
          fc.boolean(),
          arbitraryWriter,
          async (before, other, changed, annotations, isRebuild, writer) => {
            const name = `x${++serial}`;
            const created = await cluster.plane.must(
              'POST',
              `${path('prod')}?fieldManager=controller`,
              configMap(name, before),
            );
            const after = {
              ...(isRebuild ? before : created.metadata),
              ...Object.fromEntries(changed.map((section) => [section, other[section]])),
            };
            const written = configMap(name, {
              ...after,
              annotations: { ...after.annotations, ...annotations },
            });
            // Both releases hold it, so that every rule that can act does.
            const records = ['a', 'b'].map((release) =>
              record({ name: release, objects: [configMap(name)] }),
            );
            for (const seen of [
              await observe(
                'PUT',
                `${path('prod', name)}${writer ? `?fieldManager=${writer}` : ''}`,
                written,
              ),
              await observe('DELETE', path('prod', name)),
            ]) {
              const acts = (await judge(seen.review, records, POLICY, Date.now())).entries.some(
                ({ rule }) => !IDLE_RULES.includes(rule),
              );
              if (acts) expect(seen.hooks).toHaveLength(1);
              counts.acted += acts;
              counts.spared += !seen.hooks.length;
            }
          },
        ),
        { seed: 6, numRuns: 300, endOnFailure: true },
      );
      expect(counts.acted).toBeGreaterThan(300);
      expect(counts.spared).toBeGreaterThan(50);
    });

    test('a DELETE fails closed only for an owned object, outside kube-system, in enforce mode', async () => {
      const hooksFor = async (namespace, metadata, options) => {
        const {
          metadata: { name },
        } = await cluster.plane.must('POST', path(namespace), {
          metadata: { generateName: 'd-', ...metadata },
        });
        return (await observe('DELETE', path(namespace, name), undefined, options)).hooks;
      };
      const owned = marks('a', 'prod');
      const guardsOwn = { ...owned, labels: { 'app.kubernetes.io/name': 'release-guard' } };
      const as = (user, group = 'system:masters') => ({
        headers: { 'impersonate-user': user, 'impersonate-group': ['system:masters', group] },
      });
      expect({
        owned: await hooksFor('prod', owned),
        posingAsTheGuard: await hooksFor('prod', guardsOwn),
        besideTheGuard: await hooksFor('release-guard', owned),
        kubeSystem: await hooksFor('kube-system', owned),
        warnMode: await hooksFor('relaxed', owned),
        unowned: await hooksFor('prod', {}),
        controlled: await hooksFor('prod', {
          ownerReferences: [{ ...owners[0], controller: true }],
        }),
        helmRecord: await hooksFor('prod', { generateName: 'sh.helm.release.v1.a.v' }),
        theGuard: await hooksFor('release-guard', guardsOwn),
        exemptNamespace: await hooksFor('free', owned),
        exemptUser: await hooksFor('prod', owned, { user: 'bob' }),
        exemptGroup: await hooksFor('prod', owned, as('carol', 'sre')),
        garbageCollector: await hooksFor(
          'prod',
          owned,
          as('system:serviceaccount:kube-system:generic-garbage-collector'),
        ),
      }).toEqual({
        owned: ['owned'],
        posingAsTheGuard: ['owned'],
        besideTheGuard: ['owned'],
        kubeSystem: ['other'],
        warnMode: ['other'],
        unowned: ['other'],
        controlled: [],
        helmRecord: [],
        theGuard: [],
        exemptNamespace: [],
        exemptUser: [],
        exemptGroup: [],
        garbageCollector: [],
      });
    });

    test('a lease never reaches the guard, marks or not', async () => {
      const leases = '/apis/coordination.k8s.io/v1/namespaces/prod/leases';
      await cluster.plane.must('POST', leases, { metadata: { name: 'l', ...marks('a', 'prod') } });
      expect(await observe('DELETE', `${leases}/l`)).toMatchObject({ status: 200, hooks: [] });
    });

    test('huge metadata goes to the guard instead of exceeding the cost limit', async () => {
      const many = Array.from({ length: 500 }, (_, index) => `example.com/k${index}`);
      const metadata = {
        finalizers: many,
        labels: Object.fromEntries(many.map((key) => [key, 'x'])),
        ownerReferences: many.map((_, index) => ({
          ...owners[0],
          uid: index ? `u${index}` : owners[0].uid,
        })),
      };
      await cluster.plane.must('POST', path('prod'), configMap('huge', metadata));
      expect((await observe('DELETE', path('prod', 'huge'))).hooks).toEqual(['other']);
      for (const section of ['finalizers', 'labels', 'ownerReferences']) {
        const shorter =
          section === 'labels'
            ? Object.fromEntries(Object.entries(metadata.labels).slice(0, -1))
            : metadata[section].slice(0, -1);
        expect(
          (
            await observe(
              'PUT',
              path('prod', 'huge'),
              configMap('huge', { ...metadata, [section]: shorter }),
            )
          ).hooks,
        ).toEqual(['restore']);
      }
    });

    test('every controller that this version knows is listed', async () => {
      const { items } = await cluster.plane.must(
        'GET',
        '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings',
      );
      const controllers = items
        .filter(({ metadata }) => metadata.name.startsWith('system:controller:'))
        .map(({ subjects: [{ name }] }) => `system:serviceaccount:kube-system:${name}`);
      expect(controllers.length).toBeGreaterThan(30);
      expect(controllers.filter((user) => !controlPlane.users.includes(user))).toEqual([]);
    });
  });
