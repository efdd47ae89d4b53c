/** Opens a record's payload: a release as JSON, gzipped and in base64, or split into chunks. */
import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzip } from 'node:zlib';
import { codeOf } from '../../../util/errors';
import { costOfParsing, MAX_JSON_VALUES, parseJson, sliceFields } from '../../../util/json';
import { memory, MIB } from '../../../util/memory';
import { SECOND } from '../../../util/time';
import { isMapping, isNamespaceName, type KubeObject } from '../../../model/objects';
import {
  corrupt,
  MAX_CHUNKS,
  MAX_INFLATED_MIB,
  MAX_MANIFESTS_MIB,
  noMemory,
  overLimit,
  UnreadableError,
} from './limits';
import type { Driver } from './record';

/**
 * A record up to this size inflates in a few milliseconds, so it is done on the main thread. With
 * every record sent to the thread pool, the first load was measured to take 57% longer.
 */
const MAX_INFLATED_INLINE = MIB;
/** A header of 10 bytes and a trailer of 8. */
const SHORTEST_GZIP = 18;

/** The names come from the record and go into a URL, so they must not be paths. */
const CHUNK_NAME = /^[\w-][\w.-]*\w$/;
/** The API server refuses a Secret or ConfigMap with more data. */
const MAX_STORED = MIB;
const NOT_JSON = 'it does not hold a release as JSON';

/** The parts of a release that say which objects it has. Values and chart are left behind. */
export interface Payload {
  namespace: string | undefined;
  isRollback: boolean;
  /** An uninstall wrote it before a pre-delete hook, which may still be running or have failed. */
  isInPreDeleteHook: boolean;
  /** When the release was installed, to the second. It outlasts the first revision's record. */
  firstDeployed?: number;
  manifest: string;
  hooks: { manifest: string; events: string[] }[];
}

/** Finds another Secret in the record's namespace, for records that are split into chunks. */
export type ChunkSource = (name: string) => Promise<KubeObject | undefined>;

function isChunkName(name: unknown): name is string {
  return typeof name === 'string' && CHUNK_NAME.test(name);
}

/** Undefined if the index's list is corrupt. */
export function chunkNamesOf(data: Record<string, string>): string[] | undefined {
  const names = parseJson(Buffer.from(data.extraChunks ?? '', 'base64').toString());
  return Array.isArray(names) && names.every(isChunkName) ? names : undefined;
}

async function joinChunks(data: Record<string, string>, chunkNamed: ChunkSource): Promise<Buffer> {
  const names = chunkNamesOf(data);
  if (!names) throw corrupt('its list of chunks is corrupt');
  if (names.length >= MAX_CHUNKS) throw overLimit(`it has more than ${MAX_CHUNKS} chunks`);
  const chunks = [Buffer.from(data.chunk ?? '', 'base64')];
  for (const name of names) {
    const secret = await chunkNamed(name);
    const chunk = secret?.data?.chunk;
    if (chunk === undefined) {
      throw new UnreadableError('incomplete', 'one of its chunks is missing');
    }
    chunks.push(Buffer.from(chunk, 'base64'));
  }
  return Buffer.concat(chunks);
}

async function storedBytes(
  driver: Driver,
  { data }: KubeObject,
  chunkNamed: ChunkSource,
): Promise<Buffer> {
  if (driver === 'secrets' && data?.chunk !== undefined) return joinChunks(data, chunkNamed);
  if (typeof data?.release !== 'string') throw corrupt('it has no "release" key');
  // Helm encodes the release in base64, and a Secret encodes its data once more.
  const encoded =
    driver === 'secrets' ? Buffer.from(data.release, 'base64').toString('latin1') : data.release;
  return Buffer.from(encoded, 'base64');
}

function isGzip(bytes: Buffer): boolean {
  return bytes.length >= SHORTEST_GZIP && bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** gzip's last four bytes give the inflated size. They may lie, so each limit is enforced too. */
function declaredSize(bytes: Buffer): number {
  return bytes.readUInt32LE(bytes.length - 4);
}

/** Undefined when the data inflates past the limit. */
async function inflateUpTo(limit: number, bytes: Buffer): Promise<Buffer | undefined> {
  const options = { maxOutputLength: limit };
  // The pieces and the whole are in memory together.
  const cost = 2 * limit;
  if (!memory.hasRoomFor(cost)) throw noMemory();
  try {
    if (limit <= MAX_INFLATED_INLINE) return gunzipSync(bytes, options);
    return await memory.reserving(cost, () => promisify(gunzip)(bytes, options));
  } catch (error) {
    if (codeOf(error) !== 'ERR_BUFFER_TOO_LARGE') throw corrupt('its gzip data is corrupt');
    return undefined;
  }
}

async function inflate(bytes: Buffer): Promise<Buffer> {
  if (!isGzip(bytes)) return bytes;
  const most = MAX_INFLATED_MIB * MIB;
  const expected = Math.min(Math.max(declaredSize(bytes), MAX_INFLATED_INLINE), most);
  let inflated = await inflateUpTo(expected, bytes);
  if (!inflated && expected < most) inflated = await inflateUpTo(most, bytes);
  if (!inflated) throw overLimit(`it inflates past ${MAX_INFLATED_MIB} MiB`);
  return inflated;
}

function readHooks(hooks: unknown): Payload['hooks'] {
  if (!Array.isArray(hooks)) return [];
  return hooks.filter(isMapping).map(({ manifest, events }) => ({
    manifest: typeof manifest === 'string' ? manifest : '',
    events: Array.isArray(events) ? events.filter((event) => typeof event === 'string') : [],
  }));
}

function isRunningPreDelete(hook: unknown, uninstalledAt: number): boolean {
  if (!isMapping(hook) || !isMapping(hook.last_run) || !Array.isArray(hook.events)) return false;
  // A rerun with `--no-hooks` leaves the hook of the earlier attempt as it was.
  const isFromEarlierAttempt = Date.parse(String(hook.last_run.started_at)) < uninstalledAt;
  const isRunning = hook.last_run.phase === 'Running' && !isFromEarlierAttempt;
  return isRunning && hook.events.includes('pre-delete');
}

function progressOf({
  info,
  hooks,
}: Record<string, unknown>): Pick<Payload, 'isRollback' | 'isInPreDeleteHook' | 'firstDeployed'> {
  const { description, deleted, first_deployed: installed } = isMapping(info) ? info : {};
  const uninstalledAt = Date.parse(String(deleted));
  return {
    firstDeployed: Math.floor(Date.parse(String(installed)) / SECOND) * SECOND || undefined,
    isRollback: typeof description === 'string' && description.startsWith('Rollback '),
    isInPreDeleteHook:
      Array.isArray(hooks) && hooks.some((hook) => isRunningPreDelete(hook, uninstalledAt)),
  };
}

function checkSizes(fields: Buffer[]): void {
  const size = fields.reduce((sum, bytes) => sum + bytes.length, 0);
  if (size > MAX_MANIFESTS_MIB * MIB) {
    throw overLimit(`its manifests are larger than ${MAX_MANIFESTS_MIB} MiB`);
  }
  let total = 0;
  for (const cost of fields.map(costOfParsing)) {
    if (cost === undefined) throw overLimit(`its JSON has more than ${MAX_JSON_VALUES} values`);
    total += cost;
  }
  if (!memory.hasRoomFor(total)) throw noMemory();
}

/** The chart and the values can be huge and the guard needs neither, so they are not parsed. */
function parseRelease(json: Buffer): Record<string, unknown> {
  const fields = sliceFields(json, ['namespace', 'info', 'manifest', 'hooks']);
  if (!fields) throw corrupt(NOT_JSON);
  checkSizes([...fields.values()]);
  const release: Record<string, unknown> = {};
  for (const [name, bytes] of fields) {
    const value = parseJson(bytes.toString());
    if (value === undefined) throw corrupt(NOT_JSON);
    release[name] = value;
  }
  return release;
}

export async function readPayload(
  driver: Driver,
  record: KubeObject,
  chunkNamed: ChunkSource,
): Promise<Payload> {
  const stored = await storedBytes(driver, record, chunkNamed);
  const release = parseRelease(await inflate(stored));
  const manifest = release.manifest ?? '';
  const namespace = release.namespace || undefined;
  if (typeof manifest !== 'string') throw corrupt('its manifest is not text');
  if (namespace !== undefined && (typeof namespace !== 'string' || !isNamespaceName(namespace))) {
    throw corrupt('its namespace is not a valid name');
  }
  return { namespace, manifest, hooks: readHooks(release.hooks), ...progressOf(release) };
}

function spliced(json: Buffer, manifest: string): Buffer[] {
  const old = sliceFields(json, ['manifest'])?.get('manifest');
  const text = JSON.stringify(manifest);
  // Helm leaves an empty manifest out.
  const start = old ? old.byteOffset - json.byteOffset : json.indexOf('{') + 1;
  const field = Buffer.from(old ? text : `"manifest":${text},`);
  return [json.subarray(0, start), field, json.subarray(start + (old?.length ?? 0))];
}

/**
 * The record's `release` key with another manifest; undefined if it has no room for that. All else
 * is copied byte for byte, because parsing would round the large numbers in a user's values.
 */
export async function withManifest(
  driver: Driver,
  record: KubeObject,
  manifest: string,
): Promise<string | undefined> {
  if (record.data?.release === undefined) return undefined;
  const json = await inflate(await storedBytes(driver, record, () => Promise.resolve(undefined)));
  const parts = spliced(json, manifest);
  if (!memory.hasRoomFor(json.length + manifest.length)) return undefined;
  const encoded = (await promisify(gzip)(Buffer.concat(parts))).toString('base64');
  if (encoded.length > MAX_STORED) return undefined;
  return driver === 'secrets' ? Buffer.from(encoded).toString('base64') : encoded;
}
