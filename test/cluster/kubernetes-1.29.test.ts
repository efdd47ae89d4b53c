import { describeCluster } from '../support/cluster';
import { runScenarios } from '../support/scenarios';
import scenarios from './scenarios';

describeCluster('Kubernetes 1.29', { old: true }, (cluster) =>
  runScenarios(
    cluster,
    scenarios.filter((scenario) => scenario.central),
  ),
);
