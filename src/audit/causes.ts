/** Finds on the trail who set off a cascade. Any replica may have stored that first delete. */
import type { Api } from '../kube/api';
import { SECOND, sleep } from '../util/time';
import type { Cause } from './entry';
import {
  type Batch,
  type DecisionResource,
  decisionsPath,
  DELETED_LABEL,
  deletedLabelOf,
} from './stored-decision';

/** The first delete is stored within this time, or not at all. */
const PATIENCE = 5 * SECOND;
const PAUSE = SECOND / 2;

async function deletersOf(
  api: Api,
  namespace: string,
  { object, after }: Cause,
): Promise<string[]> {
  // The API server's cache spares etcd a read of the whole trail.
  const query = { labelSelector: `${DELETED_LABEL}=${deletedLabelOf(object)}`, resourceVersion: 0 };
  const { items } = await api.call<{ items: DecisionResource[] | null }>(
    'GET',
    decisionsPath(namespace),
    { query },
  );
  // An earlier delete was of another object of that name.
  const since = (items ?? []).filter(({ spec }) => Date.parse(spec.lastSeen) >= Date.parse(after));
  return [...new Set(since.map(({ spec }) => spec.user))];
}

/** It names nobody unless exactly one user can have done it. */
export async function withCausingUser(api: Api, namespace: string, batch: Batch): Promise<Batch> {
  const { cause } = batch.entry;
  if (!cause) return batch;
  for (;;) {
    const [user, another] = await deletersOf(api, namespace, cause).catch(() => []);
    if (user !== undefined && another === undefined) {
      return { ...batch, entry: { ...batch.entry, cause: { ...cause, user } } };
    }
    if (another !== undefined || Date.now() > batch.firstSeen + PATIENCE) return batch;
    await sleep(PAUSE);
  }
}
