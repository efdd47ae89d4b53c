/** A record that is in flight or has failed is stamped with who wrote it, when, and whether it ever deployed. */
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../common/objects';
import { everDeployed, operationOf } from '../helm/record';
import { readStamp, type Stamp } from '../helm/stamp';

/** The stamp that the record should bear after this write, whatever the client sent. */
export function stampFor(
  record: KubeObject,
  oldRecord: KubeObject | undefined,
  user: string,
  now: number,
): Stamp | undefined {
  const status = record.metadata.labels?.status;
  const oldStatus = oldRecord?.metadata.labels?.status;
  const oldStamp = oldRecord && readStamp(oldRecord.metadata);
  // A cancelled upgrade may still be pruning when its own rollback relabels it.
  if (status === 'superseded') return oldStamp?.deployed === false ? oldStamp : undefined;
  if (status !== 'failed' && !operationOf(status)) return undefined;
  // A label, a backup tool or a storage migration is not the one at work.
  if (
    oldRecord &&
    isDeepStrictEqual(oldRecord.data, record.data) &&
    (oldStamp || status === oldStatus)
  )
    return oldStamp;
  return {
    user,
    at: now,
    deployed: oldStatus !== undefined && everDeployed({ status: oldStatus, stamp: oldStamp }),
    operation: operationOf(status) ?? operationOf(oldStatus) ?? oldStamp?.operation,
  };
}
