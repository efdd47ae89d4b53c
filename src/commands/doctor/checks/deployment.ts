/** Checks that the guard's Pods are ready, and that their requests do not queue behind deletes. */
import { getIfExists, resourcePath } from '../../../kube/requests';
import { GUARD } from '../../../model/names';
import {
  failed,
  logsCommand,
  ok,
  OUTSIDE,
  readDeployment,
  REINSTALL,
  runsOutsideCluster,
  skipped,
  type Installation,
  type Outcome,
} from './check';

export async function checkReadiness(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { namespace } = installation;
  const deployment = await readDeployment(installation);
  if (!deployment) return failed(`there is no Deployment ${namespace}/${GUARD}`, REINSTALL);

  const wanted = deployment.spec.replicas;
  const ready = deployment.status.readyReplicas ?? 0;
  const detail = `${ready} of ${wanted} replicas are ready`;
  if (ready > 0 && ready >= wanted) return ok(detail);
  const fix = `See kubectl -n ${namespace} describe pods, and ${logsCommand(installation)}`;
  return failed(detail, fix);
}

interface FlowSchema {
  spec: { priorityLevelConfiguration: { name: string } };
}

function flowControlPath(plural: string, name: string): string {
  return resourcePath('flowcontrol.apiserver.k8s.io/v1', plural, undefined, name);
}

/** Leaving the FlowSchema out is a choice that the chart offers, so its lack is no failure. */
export async function checkPriority(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { api } = installation;
  const schema = await getIfExists<FlowSchema>(api, flowControlPath('flowschemas', GUARD));
  if (!schema) {
    return skipped(
      `there is no FlowSchema ${GUARD} (flowSchema.enabled), so a big uninstall by a service ` +
        "account can hold up the guard's own requests",
    );
  }

  const level = schema.spec.priorityLevelConfiguration.name;
  if (await getIfExists(api, flowControlPath('prioritylevelconfigurations', level))) {
    return ok(`the FlowSchema ${GUARD} uses the priority level ${level}`);
  }
  return failed(
    `the FlowSchema ${GUARD} has no effect, because there is no priority level ${level}`,
    'Set the chart value flowSchema.priorityLevel to one that ' +
      'kubectl get prioritylevelconfigurations lists',
  );
}
