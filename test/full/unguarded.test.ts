/** Each scenario of `npm test` again, with no guard: the harm is real, and honest work is alike. */
import scenarios from '../scenarios';
import fluxScenarios from '../scenarios/flux';
import terraformScenarios, { PROGRAMS } from '../scenarios/terraform';
import { describeCluster, describeWith } from '../support/cluster';
import { installFluxCrd } from '../support/reproduced-flux';
import { runUnguarded } from '../support/scenarios';

describeCluster('Kubernetes 1.34', {}, (cluster) => {
  describe('Helm and kubectl', () => runUnguarded(cluster, scenarios));

  describe('Flux, reproduced', () => {
    beforeAll(() => installFluxCrd(cluster.plane));
    runUnguarded(cluster, fluxScenarios);
  });

  describeWith(...PROGRAMS)('OpenTofu and helmfile', () => {
    runUnguarded(cluster, terraformScenarios);
  });
});
