/**
 * Reads a record that may be split into chunks. Records are decoded one at a time, so the chunks
 * are fetched first: a slow one would otherwise hold up every other record.
 */
import type { Api } from '../../../kube/api';
import { getIfExists, resourcePath } from '../../../kube/requests';
import type { KubeObject } from '../../../model/objects';
import { memory, MIB } from '../../../util/memory';
import { type Content, readContent, unreadable } from '../format/content';
import { MAX_CHUNKS, noMemory } from '../format/limits';
import { chunkNamesOf, type ChunkSource } from '../format/payload';
import type { RecordAddress } from '../format/record';

/** A chunk of 1 MiB is held in base64, then decoded, and then joined with the others. */
const BYTES_PER_CHUNK = 3.5 * MIB;

/** All reads together hold no more chunks than one record may have, which bounds their memory. */
let chunksHeld = 0;
const waiting: (() => void)[] = [];

async function withRoomFor<Result>(count: number, work: () => Promise<Result>): Promise<Result> {
  while (chunksHeld + count > MAX_CHUNKS) await new Promise<void>((wake) => waiting.push(wake));
  chunksHeld += count;
  try {
    return await work();
  } finally {
    chunksHeld -= count;
    for (const wake of waiting.splice(0)) wake();
  }
}

export function chunksIn(api: Api, namespace: string): ChunkSource {
  return (name) => getIfExists(api, resourcePath('v1', 'secrets', namespace, name));
}

/** The decoder tells what is wrong with a list of chunks that is not to be fetched. */
function namesToFetch({ driver }: RecordAddress, { data }: KubeObject): string[] {
  const names = driver === 'secrets' && data?.chunk !== undefined ? chunkNamesOf(data) : undefined;
  return names && names.length < MAX_CHUNKS ? names : [];
}

export function fetchContent(
  api: Api,
  address: RecordAddress,
  record: KubeObject,
): Promise<Content> {
  const names = namesToFetch(address, record);
  const fetchChunk = chunksIn(api, address.storageNamespace);
  return withRoomFor(names.length, async () => {
    if (!memory.hasRoomFor(names.length * BYTES_PER_CHUNK)) return unreadable(noMemory().problem);
    // Each is let go once the decoder has it. A name may be listed twice, so they go by position.
    const chunks: KubeObject[] = [];
    for (const name of names) {
      const chunk = await fetchChunk(name);
      if (!chunk) break;
      chunks.push(chunk);
    }
    return readContent(address, record, () => Promise.resolve(chunks.shift()));
  });
}
