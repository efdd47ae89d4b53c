/** What a release takes of the ledger's room. */
import { BYTES_PER_PARTY, BYTES_PER_REVISION, bytesOfObject, bytesOfTexts } from '../../room';
import type { ListedObject } from '../format/content';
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

/** Of what is kept from the revisions' payloads. */
export function sizeOf(revisions: Kept[]): Size {
  const size = { objects: 0, bytes: 0 };
  for (const { content, formerObjects = [], laterObjects } of revisions) {
    const lists = content ? [content.objects, content.hooks] : [formerObjects];
    for (const list of lists) {
      size.objects += list.length;
      for (const listed of list) size.bytes += bytesOfListed(listed);
    }
    size.bytes += bytesOfTexts(laterObjects);
  }
  return size;
}

/** Headers are always kept: without them, not even a skipped record could be reported. */
export function bytesOfHeaders({ revisions, removed }: History): number {
  const count = revisions.length + removed.length;
  return count > 0 ? BYTES_PER_PARTY + count * BYTES_PER_REVISION : 0;
}
