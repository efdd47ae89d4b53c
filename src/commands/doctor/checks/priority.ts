/** Checks the FlowSchema that keeps the guard's requests from queueing behind deletes. */
import { getIfExists, resourcePath } from '../../../kube/requests';
import { GUARD } from '../../../model/names';
import {
  failed,
  type Installation,
  ok,
  type Outcome,
  OUTSIDE,
  runsOutsideCluster,
  skipped,
} from './check';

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
