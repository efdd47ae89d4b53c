/** Tells since when a release has listed an object, and so whether it made it or adopted it. */
import { objectKey } from '../../model/objects';
import { type History, MAX_PAST_REVISIONS } from './history';
import { isListedIn, type Mentions } from './mentions';
import type { Revision } from './revisions';

/** Undefined if the revision has not been read. */
function listed(revision: Revision, mentions: Mentions): boolean | undefined {
  if (revision.content) return isListedIn(mentions, revision);
  return revision.laterObjects && !revision.laterObjects.includes(objectKey(mentions.object));
}

/**
 * When the first of an unbroken run of revisions that list the object was made. Where the records
 * end before the run does, the release is taken to have had the object since its install.
 * Undefined while that depends on a revision that has not been read.
 */
export function listedSince(history: History, mentions: Mentions): number | undefined {
  const recent = history.revisions.slice(-MAX_PAST_REVISIONS);
  let first = mentions.listings[0]?.revision;
  if (!first) return undefined;
  const { version } = first.header;
  const firstDeployed = first.content?.firstDeployed;
  for (const revision of recent.filter(({ header }) => header.version < version).reverse()) {
    const wasListed = listed(revision, mentions);
    if (wasListed === undefined) return undefined;
    if (!wasListed) return first.header.createdAt;
    first = revision;
  }
  const isFromInstall = first.header.version === 1 || firstDeployed === undefined;
  return isFromInstall ? first.header.createdAt : firstDeployed;
}
