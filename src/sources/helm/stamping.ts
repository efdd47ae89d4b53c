/**
 * A record that is in flight or has failed is stamped with who wrote it, when, and whether it ever
 * deployed.
 */
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../model/objects';
import { everDeployed, readStamp, type Stamp, verbOf } from './format/record';

function statusOf(record: KubeObject | undefined): string | undefined {
  return record?.metadata.labels?.status;
}

function stampOf(record: KubeObject | undefined): Stamp | undefined {
  return record && readStamp(record.metadata);
}

/** Someone who adds a label, a backup tool or a storage migration is not the one at work. */
function isWrittenByBystander(record: KubeObject, oldRecord: KubeObject | undefined): boolean {
  if (!oldRecord) return false;
  if (!isDeepStrictEqual(oldRecord.data, record.data)) return false;
  const wasStamped = stampOf(oldRecord) !== undefined;
  return wasStamped || statusOf(record) === statusOf(oldRecord);
}

function newStamp(
  record: KubeObject,
  oldRecord: KubeObject | undefined,
  user: string,
  now: number,
): Stamp {
  const oldStatus = statusOf(oldRecord);
  const oldStamp = stampOf(oldRecord);
  const deployed = oldStatus !== undefined && everDeployed({ status: oldStatus, stamp: oldStamp });
  // The status `failed` names no operation, so the record's earlier status has to tell it.
  const operation = verbOf(statusOf(record)) ?? verbOf(oldStatus) ?? oldStamp?.operation;
  return { user, at: now, deployed, operation };
}

/** The stamp that the record should bear after this write, whatever the client sent. */
export function stampFor(
  record: KubeObject,
  oldRecord: KubeObject | undefined,
  user: string,
  now: number,
): Stamp | undefined {
  const status = statusOf(record);
  const oldStamp = stampOf(oldRecord);
  // A cancelled upgrade may still be pruning when its own rollback relabels it as superseded, so a
  // revision that never deployed keeps its stamp.
  if (status === 'superseded') return oldStamp?.deployed === false ? oldStamp : undefined;
  const isInFlight = verbOf(status) !== undefined;
  if (!isInFlight && status !== 'failed') return undefined;
  if (isWrittenByBystander(record, oldRecord)) return oldStamp;
  return newStamp(record, oldRecord, user, now);
}
