import { STAMP } from '../model/names';
import { isRecordStorage } from '../sources/helm/formats/record';
import { writeStamp } from '../sources/helm/formats/stamp';
import { stampFor } from '../sources/helm/stamping';
import { removeKey, setKeys } from './patches/json-patch';
import { type AdmissionResponse, allowed } from './response';
import type { Review } from './review';

/** Stamps in every mode and for every user: without stamps, even an audit could not tell who is deleting. */
export function stampRecord({ uid, request }: Review, now: number): AdmissionResponse {
  if (!request || request.operation === 'DELETE' || !isRecordStorage(request.ref))
    return allowed(uid);
  const { annotations } = request.object.metadata;
  const stamp = stampFor(
    request.object,
    request.operation === 'UPDATE' ? request.oldObject : undefined,
    request.user,
    now,
  );
  const wanted = stamp && writeStamp(stamp);
  if (wanted === annotations?.[STAMP]) return allowed(uid);
  return allowed(
    uid,
    wanted
      ? setKeys('annotations', annotations, [[STAMP, wanted]])
      : [removeKey('annotations', STAMP)],
  );
}
