/**
 * Helm 3 cannot roll back onto an object that exists and that the failed revision does not list.
 * So as a revision fails, the documents of what the guard has kept are added to its manifest. They
 * are copied whole from the revision before, because someone may roll back to this one.
 *
 * A record stays as it is if it is in chunks or would pass 1 MiB, or if the object shares a `List`.
 */
import { objectKey, type ObjectRef } from '../../model/objects';
import { imaginedDelete } from '../../model/request';
import { judge } from '../../rules/judge';
import { APPENDED, contentOf } from '../../sources/helm/format/content';
import { splitDocuments } from '../../sources/helm/format/manifest';
import { type Payload, readPayload, withManifest } from '../../sources/helm/format/payload';
import type { RecordHeader } from '../../sources/helm/format/record';
import type { History } from '../../sources/helm/model/history';
import { chunksIn } from '../../sources/helm/watch/chunks';
import { recordPath } from '../../sources/helm/watch/record-loader';
import { mapParallel } from '../../util/parallel';
import type { PatchOperation } from '../patches/json-patch';
import { liveObjects, prunedBy, type RecordParts, type RecordWrite } from './dropped';

const PARALLEL_VERDICTS = 16;
/**
 * These take a record as they find it. helm-controller keeps a digest of each, and takes a changed
 * one for someone else's release. Of other programs that embed Helm, nothing is known.
 */
const TOLERANT_WRITER = /^(helm(\d.*|\.exe)?|terraform-provider-helm.*)$/i;

function isByTolerantWriter({ request }: RecordWrite): boolean {
  const entries = request.written.object.metadata.managedFields ?? [];
  const writers = entries.filter(({ fieldsV1 }) => fieldsV1?.['f:data']);
  return writers.length > 0 && writers.every(({ manager = '' }) => TOLERANT_WRITER.test(manager));
}

/** Another replica may have refused the deletes, so this asks the rules again. */
async function keptAmong(
  parts: RecordParts,
  { request, deadline }: RecordWrite,
  pruned: ObjectRef[],
): Promise<Set<string>> {
  const targets = await liveObjects(parts, pruned, deadline);
  const kept = await mapParallel(targets, PARALLEL_VERDICTS, async (target) => {
    const first = judge(parts, imaginedDelete(target, request.user, request.groups), Date.now());
    const { outcomes } = await parts.guard.judgeAfresh(first, deadline);
    return outcomes.some(({ verdict }) => verdict === 'refuse') ? [objectKey(target.ref)] : [];
  });
  return new Set(kept.flat());
}

/** A List that has other objects too would bring those along, so it is left out. */
async function documentsOf(
  { ledger }: RecordParts,
  source: Payload,
  { storageNamespace }: RecordHeader,
  kept: Set<string>,
): Promise<string[]> {
  const documents: string[] = [];
  for (const manifest of splitDocuments(source.manifest)) {
    const { objects } = await contentOf({ ...source, manifest, hooks: [] }, storageNamespace);
    const keys = objects.map((ref) => objectKey(ledger.scopes.resolve(ref)));
    if (keys.length > 0 && keys.every((key) => kept.has(key))) documents.push(manifest);
  }
  return documents;
}

/** What the operation started from. Undefined unless this record is the one in flight. */
function sourceOf({ inFlight }: History, { version }: RecordHeader): RecordHeader | undefined {
  if (inFlight?.verb === 'uninstall' || inFlight?.revision.header.version !== version)
    return undefined;
  return inFlight.sources[0]?.header;
}

/** The patch for the record. It is empty if the record needs none, or cannot safely take one. */
export async function listKeptObjects(
  parts: RecordParts,
  write: RecordWrite,
): Promise<PatchOperation[]> {
  const { api, releases } = parts;
  const { request, header } = write;
  if (!isByTolerantWriter(write) || !(await parts.feed.catchUp())) return [];
  const history = releases.historyAt(header);
  const source = history && sourceOf(history, header);
  if (!source) return [];
  const kept = await keptAmong(parts, write, prunedBy(releases.inventoryOf(history)));
  if (kept.size === 0) return [];

  const chunks = chunksIn(api, header.storageNamespace);
  const before = await readPayload(
    source.driver,
    await api.call('GET', recordPath(source)),
    chunks,
  );
  const documents = await documentsOf(parts, before, header, kept);
  if (documents.length === 0) return [];
  const record = request.written.object;
  const { manifest } = await readPayload(header.driver, record, chunks);
  const mended = manifest + APPENDED + documents.join('\n---\n');
  const value = await withManifest(header.driver, record, mended);
  return value === undefined ? [] : [{ op: 'replace', path: '/data/release', value }];
}
