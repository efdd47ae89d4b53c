import scenarios from '../scenarios';
import { describeCluster } from '../support/cluster';
import { describeMatchConditions } from '../support/match-conditions';
import { runGuarded, runUnguarded } from '../support/scenarios';

const central = scenarios.filter((scenario) => scenario.central);

describeCluster('Kubernetes 1.29', { old: true }, (cluster) => {
  runUnguarded(cluster, central);
  runGuarded(cluster, central);
});

describeMatchConditions({ old: true });
