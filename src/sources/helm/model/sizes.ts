/** What a release takes of the ledger's room. */
import { isDeepStrictEqual } from 'node:util';
import { objectKey } from '../../../model/objects';
import { BYTES_PER_PARTY, BYTES_PER_REVISION, bytesOfObject, bytesOfTexts } from '../../room';
import type { Content, ListedObject } from '../format/content';
import type { History } from './history';
import type { Revision } from './revisions';

/** Ten times the largest record. */
export const MAX_LISTED_PER_NAMESPACE = 200_000;

export interface Size {
  objects: number;
  bytes: number;
}

type Kept = Pick<Revision, 'content'> & Partial<Pick<Revision, 'formerObjects' | 'laterObjects'>>;

function bytesOfListed(listed: ListedObject): number {
  const { group, apiVersion, trackers, finalizers } = listed;
  const version = apiVersion.length - group.length;
  return bytesOfObject(listed) + 2 * version + bytesOfTexts(trackers) + bytesOfTexts(finalizers);
}

/** A place in a list. */
const BYTES_PER_MENTION = 8;

/** Of what is kept from the revisions' payloads. An object that they share counts once. */
export function sizeOf(revisions: Kept[]): Size {
  const distinct = new Set<ListedObject>();
  let bytes = 0;
  for (const { content, formerObjects = [], laterObjects } of revisions) {
    const lists = content ? [content.objects, content.hooks] : [formerObjects];
    for (const listed of lists.flat()) {
      bytes += distinct.has(listed) ? BYTES_PER_MENTION : bytesOfListed(listed);
      distinct.add(listed);
    }
    bytes += bytesOfTexts(laterObjects);
  }
  return { objects: distinct.size, bytes };
}

/** What a revision adds to its neighbour. */
export function sizeBeside(neighbour: Kept | undefined, revision: Kept): Size {
  const without = sizeOf(neighbour ? [neighbour] : []);
  const both = sizeOf(neighbour ? [neighbour, revision] : [revision]);
  return { objects: both.objects - without.objects, bytes: both.bytes - without.bytes };
}

/** A release that keeps failing holds every failed revision, and they all list much the same. */
export function sharingObjects(content: Content, neighbour: Revision | undefined): Content {
  if (!neighbour?.content) return content;
  const known = new Map(neighbour.content.objects.map((listed) => [objectKey(listed), listed]));
  const objects = content.objects.map((listed) => {
    const twin = known.get(objectKey(listed));
    return twin && isDeepStrictEqual(twin, listed) ? twin : listed;
  });
  return { ...content, objects };
}

/** Headers are always kept: without them, not even a skipped record could be reported. */
export function bytesOfHeaders({ revisions, removed }: History): number {
  const count = revisions.length + removed.length;
  return count > 0 ? BYTES_PER_PARTY + count * BYTES_PER_REVISION : 0;
}
