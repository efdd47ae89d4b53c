import { hostname } from 'node:os';
import type { Api } from '../../kube/api';
import { listAll, resourcePath } from '../../kube/requests';
import { GUARD, OWN_LABEL } from '../../model/names';
import type { KubeObject } from '../../model/objects';

type Pod = KubeObject & { status?: { phase?: string } };

function mayAnswer({ metadata: { name, deletionTimestamp }, status }: Pod): boolean {
  // The kubelet reports this replica's own Pod as running only a moment after it has started.
  if (name === hostname()) return true;
  // A Pod's deletionTimestamp is the end of its grace period. On a dead node it stays past that.
  const isOver = Date.parse(deletionTimestamp ?? '') <= Date.now();
  return status?.phase === 'Running' && !isOver;
}

/** Whether Pods of two revisions may be answering. The other one may know no secret paths. */
export async function isRollingOut(api: Api, namespace: string): Promise<boolean> {
  const query = { labelSelector: `${OWN_LABEL}=${GUARD}` };
  const pods = await listAll<Pod>(api, resourcePath('v1', 'pods', namespace), { query });
  const answering = pods.filter(mayAnswer);
  return new Set(answering.map(({ metadata }) => metadata.labels?.['pod-template-hash'])).size > 1;
}
