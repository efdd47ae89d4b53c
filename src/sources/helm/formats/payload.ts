import { promisify } from 'node:util';
import { gunzip, gunzipSync } from 'node:zlib';
import { codeOf } from '../../../util/errors';
import { hasTooManyValues, MAX_JSON_VALUES, parseJson, sliceFields } from '../../../util/json';
import { isMapping, isNamespaceName, type KubeObject } from '../../../model/objects';
import {
  corrupt,
  MAX_CHUNKS,
  MAX_INFLATED_MIB,
  MAX_MANIFESTS_MIB,
  overLimit,
  UnreadableError,
} from './limits';
import type { Driver } from './record';

const MAX_INFLATED = MAX_INFLATED_MIB * 2 ** 20;
/** Inflating this much takes a few milliseconds: less than a trip through the thread pool is worth. */
const INLINE_INFLATE = 2 ** 20;

const NOT_JSON = 'it does not hold a release as JSON';

/** The parts of a release that say which objects it has. Values and chart are left behind. */
export interface Payload {
  namespace: string | undefined;
  isRollback: boolean;
  manifest: string;
  hooks: { manifest: string; events: string[] }[];
}

/** Finds another Secret in the record's namespace, for records that are split into chunks. */
export type ChunkSource = (name: string) => Promise<KubeObject | undefined>;

async function joinChunks(data: Record<string, string>, chunkNamed: ChunkSource): Promise<Buffer> {
  const names = parseJson(Buffer.from(data.extraChunks ?? '', 'base64').toString());
  if (
    !Array.isArray(names) ||
    !names.every((name) => typeof name === 'string' && /^[\w-][\w.-]*\w$/.test(name))
  ) {
    throw corrupt('its list of chunks is corrupt');
  }
  if (names.length >= MAX_CHUNKS) throw overLimit(`it has more than ${MAX_CHUNKS} chunks`);
  const chunks = [Buffer.from(data.chunk ?? '', 'base64')];
  for (const name of names as string[]) {
    const chunk = (await chunkNamed(name))?.data?.chunk;
    if (chunk === undefined)
      throw new UnreadableError('incomplete', 'one of its chunks is missing');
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
  const encoded =
    driver === 'secrets' ? Buffer.from(data.release, 'base64').toString('latin1') : data.release;
  return Buffer.from(encoded, 'base64');
}

/** Undefined when the data is too large to inflate on the main thread. */
function inflateInline(bytes: Buffer, declared: number): Buffer | undefined {
  if (declared >= INLINE_INFLATE) return undefined;
  try {
    return gunzipSync(bytes, { maxOutputLength: INLINE_INFLATE, chunkSize: declared + 1024 });
  } catch (error) {
    if (codeOf(error) !== 'ERR_BUFFER_TOO_LARGE') throw error;
    return undefined;
  }
}

function inflateInThreadPool(bytes: Buffer, declared: number): Promise<Buffer> {
  const chunkSize =
    declared > INLINE_INFLATE && declared <= MAX_INFLATED ? declared + 1024 : INLINE_INFLATE;
  return promisify(gunzip)(bytes, { maxOutputLength: MAX_INFLATED, chunkSize });
}

async function inflate(bytes: Buffer): Promise<Buffer> {
  if (bytes.length < 18 || bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  // gzip's trailer states the size. It may lie, so it only picks the method and the buffer.
  const declared = bytes.readUInt32LE(bytes.length - 4);
  try {
    return inflateInline(bytes, declared) ?? (await inflateInThreadPool(bytes, declared));
  } catch (error) {
    if (codeOf(error) !== 'ERR_BUFFER_TOO_LARGE') throw corrupt('its gzip data is corrupt');
    throw overLimit(`it inflates past ${MAX_INFLATED_MIB} MiB`);
  }
}

function readHooks(hooks: unknown): Payload['hooks'] {
  if (!Array.isArray(hooks)) return [];
  return hooks.filter(isMapping).map(({ manifest, events }) => ({
    manifest: typeof manifest === 'string' ? manifest : '',
    events: Array.isArray(events) ? events.filter((event) => typeof event === 'string') : [],
  }));
}

function parseRelease(json: Buffer): Record<string, unknown> {
  const slices = sliceFields(json, ['namespace', 'info', 'manifest', 'hooks']);
  if (!slices) throw corrupt(NOT_JSON);
  const fields = [...slices];
  if (fields.reduce((size, [, bytes]) => size + bytes.length, 0) > MAX_MANIFESTS_MIB * 2 ** 20)
    throw overLimit(`its manifests are larger than ${MAX_MANIFESTS_MIB} MiB`);
  if (fields.some(([, bytes]) => hasTooManyValues(bytes)))
    throw overLimit(`its JSON has more than ${MAX_JSON_VALUES} values`);
  const parsed = fields.map(([name, bytes]): [string, unknown] => [
    name,
    parseJson(bytes.toString()),
  ]);
  if (parsed.some(([, value]) => value === undefined)) throw corrupt(NOT_JSON);
  return Object.fromEntries(parsed);
}

export async function readPayload(
  driver: Driver,
  record: KubeObject,
  chunkNamed: ChunkSource,
): Promise<Payload> {
  const release = parseRelease(await inflate(await storedBytes(driver, record, chunkNamed)));
  const manifest = release.manifest ?? '';
  const namespace = release.namespace || undefined;
  if (typeof manifest !== 'string') throw corrupt('its manifest is not text');
  if (namespace !== undefined && (typeof namespace !== 'string' || !isNamespaceName(namespace))) {
    throw corrupt('its namespace is not a valid name');
  }
  const isRollback =
    isMapping(release.info) &&
    typeof release.info.description === 'string' &&
    release.info.description.startsWith('Rollback ');
  return { namespace, isRollback, manifest, hooks: readHooks(release.hooks) };
}
