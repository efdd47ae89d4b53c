import type { Api } from '../../kube/api';
import { listAll, resourcePath } from '../../kube/requests';
import { GUARD, OWN_LABEL } from '../../model/names';

/** Whether Pods of two revisions may be answering. The other one may know no secret paths. */
export async function isRollingOut(api: Api, namespace: string): Promise<boolean> {
  const query = { labelSelector: `${OWN_LABEL}=${GUARD}`, fieldSelector: 'status.phase=Running' };
  const options = { query, metadataOnly: 'list' as const };
  const pods = await listAll(api, resourcePath('v1', 'pods', namespace), options);
  // A Pod's deletionTimestamp is the end of its grace period. On a dead node it stays past that.
  const alive = pods.filter(
    ({ metadata: { deletionTimestamp } }) =>
      !deletionTimestamp || Date.parse(deletionTimestamp) > Date.now(),
  );
  return new Set(alive.map(({ metadata }) => metadata.labels?.['pod-template-hash'])).size > 1;
}
