import { describeCluster } from '../support/cluster';
import { runGuarded } from '../support/scenarios';
import scenarios from '../scenarios';

describeCluster('Kubernetes 1.34', {}, (cluster) => runGuarded(cluster, scenarios));
