import { describeCluster } from '../support/cluster';
import { runScenarios } from '../support/scenarios';
import scenarios from './scenarios';

describeCluster('Kubernetes 1.34', {}, (cluster) => runScenarios(cluster, scenarios));
