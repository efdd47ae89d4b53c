import { STAMP } from '../model/names';
import { isRecordStorage, writeStamp } from '../sources/helm/format/record';
import { stampFor } from '../sources/helm/stamping';
import { removeKey, setKeys } from './patches/json-patch';
import { type AdmissionResponse, allowed } from './response';
import type { Review } from './review';

/** It stamps in every mode and for every user: even an audit must tell who is deleting. */
export function stampRecord({ uid, request }: Review, now: number): AdmissionResponse {
  if (!request || request.operation === 'DELETE') return allowed(uid);
  if (!isRecordStorage(request.ref)) return allowed(uid);
  const record = request.written.object;
  const oldRecord = request.operation === 'UPDATE' ? request.stored.object : undefined;
  const stamp = stampFor(record, oldRecord, request.user, now);

  const { annotations } = record.metadata;
  const wanted = stamp && writeStamp(stamp);
  if (wanted === annotations?.[STAMP]) return allowed(uid);
  if (wanted === undefined) return allowed(uid, [removeKey('annotations', STAMP)]);
  return allowed(uid, setKeys('annotations', annotations, [[STAMP, wanted]]));
}
