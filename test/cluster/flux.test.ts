import { until } from '../../sandbox/processes';
import scenarios from '../scenarios/flux';
import { describeCluster, useGuard } from '../support/cluster';
import { configMaps } from '../support/objects';
import { installFluxCrd, kustomization } from '../support/reproduced-flux';
import { runGuarded } from '../support/scenarios';
import { newStage } from '../support/stage';

describeCluster('Flux, reproduced', {}, (cluster) => {
  // This comes first, because it installs the CRD that the scenarios need.
  describe('with a guard that started before Flux was installed', () => {
    useGuard(cluster, {});
    beforeAll(() => installFluxCrd(cluster.plane));

    test('the guard comes to know what only an inventory says', async () => {
      const t = await newStage(cluster);
      await kustomization(t, 'first', configMaps('shared'));
      const second = await kustomization(t, 'second', configMaps('shared'));
      const shared = await t.track('shared');
      await until('the guard to see both Kustomizations', async () => {
        const { output } = await t.kubectl(['delete', 'configmap', 'shared', '--dry-run=server']);
        return output.includes(`${t.ns}/first`);
      });
      expect([await second.reconcile([]), await shared()]).toEqual([[expect.any(String)], 'kept']);
    });
  });

  runGuarded(cluster, scenarios);
});
