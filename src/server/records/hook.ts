/** The hook on Helm's records. It stamps them, and steps in as an operation begins or fails. */
import { isWaiting } from '../../model/grace';
import { GUARD, STAMP } from '../../model/names';
import type { KubeObject } from '../../model/objects';
import type { CreateRequest, UpdateRequest } from '../../model/request';
import { surrendersAhead } from '../../rules/delete/burst';
import { isRecordStorage, readHeader, writeStamp } from '../../sources/helm/format/record';
import { stampFor } from '../../sources/helm/stamping';
import { messageOf } from '../../util/errors';
import { plural } from '../../util/text';
import { withDeadline } from '../../util/time';
import { type PatchOperation, removeKey, setKeys } from '../patches/json-patch';
import { type AdmissionResponse, allowed } from '../response';
import type { Review } from '../review';
import { timeToAnswer } from '../time-to-answer';
import type { RecordParts, RecordWrite } from './dropped';
import { listKeptObjects } from './mend';
import { stopIfDestructive } from './stop';

/** It stamps in every mode and for every user: even an audit must tell who is deleting. */
function stampPatch(request: CreateRequest | UpdateRequest, now: number): PatchOperation[] {
  const record = request.written.object;
  const stamp = stampFor(record, oldRecordOf(request), request.user, now);
  const { annotations } = record.metadata;
  const wanted = stamp && writeStamp(stamp);
  if (wanted === annotations?.[STAMP]) return [];
  if (wanted === undefined) return [removeKey('annotations', STAMP)];
  return setKeys('annotations', annotations, [[STAMP, wanted]]);
}

/** The stamp alone, which needs no cluster. */
export function stampRecord({ uid, request }: Review, now: number): AdmissionResponse {
  return allowed(uid, isRecordWrite(request) ? stampPatch(request, now) : []);
}

function isRecordWrite(request: Review['request']): request is CreateRequest | UpdateRequest {
  return request !== undefined && request.operation !== 'DELETE' && isRecordStorage(request.ref);
}

function oldRecordOf(request: CreateRequest | UpdateRequest): KubeObject | undefined {
  return request.operation === 'UPDATE' ? request.stored.object : undefined;
}

/** Helm prints no notes when it uninstalls, so this is the guard's last chance to speak. */
function farewell(parts: RecordParts, { header }: RecordWrite): string[] | undefined {
  if (header.storageNamespace !== parts.guardNamespace) return undefined;
  const objects = parts.releases.historyAt(header)?.latest?.content?.objects ?? [];
  const isOwn = objects.some(({ kind, name }) => kind === 'Deployment' && name === GUARD);
  const count = isOwn ? parts.volumes.graced().filter(isWaiting).length : 0;
  if (count === 0) return undefined;
  return [
    `release-guard leaves ${plural(count, 'retained volume')}, which nothing will free now.`,
    'To list them: release-guard volumes. To free them: release-guard volumes purge --all',
  ];
}

/** The notes bear the stamp's time, by which a replica tells that they are this uninstall's. */
async function prepareForBurst(parts: RecordParts, write: RecordWrite): Promise<void> {
  const { request, header, stampedAt } = write;
  const release = parts.releases.historyAt(header)?.party;
  // With records in ConfigMaps, nothing would show that the watch on Secrets is current.
  if (!release || header.driver !== 'secrets' || request.dryRun) return;
  const store = surrendersAhead(parts.ledger, parts.policy, release, stampedAt);
  await parts.notebook.write({ store, forget: [] });
}

async function stepIn(parts: RecordParts, write: RecordWrite): Promise<AdmissionResponse> {
  const { request, header, stamp } = write;
  const stamped = allowed(request.id, stamp);
  if (header.status === 'pending-upgrade' && request.operation === 'CREATE') {
    const response = await stopIfDestructive(parts, write);
    return response?.allowed === false ? response : { ...response, ...stamped };
  }
  if (header.status === 'failed' && request.operation === 'UPDATE') {
    return allowed(request.id, [...stamp, ...(await listKeptObjects(parts, write))]);
  }
  if (header.status !== 'uninstalling') return stamped;
  // A bystander's write leaves the stamp as it is.
  if (stamp.length > 0) await prepareForBurst(parts, write);
  return { ...stamped, warnings: farewell(parts, write) };
}

export async function admitRecord(
  parts: RecordParts,
  { uid, request }: Review,
  timeout?: number,
): Promise<AdmissionResponse> {
  if (!isRecordWrite(request)) return allowed(uid);
  const now = Date.now();
  const stamp = stampPatch(request, now);
  const driver = request.ref.kind === 'Secret' ? 'secrets' : 'configmaps';
  const { namespace } = request.ref;
  const header = readHeader(driver, { ...request.written.object.metadata, namespace });
  if (!header) return allowed(uid, stamp);
  const deadline = now + timeToAnswer(timeout);
  const write = { request, header, stamp, stampedAt: now, deadline };
  try {
    return await withDeadline(stepIn(parts, write), deadline);
  } catch (error) {
    // The stamp matters more. What is not stopped now is still kept when Helm deletes it.
    const fields = { record: `${namespace}/${request.ref.name}`, cause: messageOf(error) };
    parts.log.warn(fields, 'could not look into a record');
    return allowed(uid, stamp);
  }
}
