/** Tells since when a release has listed an object, and so whether it made it or adopted it. */
import type { Tenure } from '../../../model/inventory';
import { objectKey } from '../../../model/objects';
import { type History, MAX_PAST_REVISIONS } from './history';
import { isListedIn, type Mentions } from './mentions';
import type { Revision } from './revisions';

/** Undefined if the revision has not been read. */
function listed(revision: Revision, mentions: Mentions): boolean | undefined {
  if (revision.content) return isListedIn(mentions, revision);
  return revision.laterObjects && !revision.laterObjects.includes(objectKey(mentions.object));
}

/** Undefined while it depends on a revision that has not been read. */
export function tenureOf(history: History, mentions: Mentions): Tenure | undefined {
  const recent = history.revisions.slice(-MAX_PAST_REVISIONS);
  let first = mentions.listings[0]?.revision;
  if (!first) return undefined;
  const { version } = first.header;
  const firstDeployed = first.content?.firstDeployed;
  const lastRunAt = history.latest?.header.createdAt ?? Infinity;
  const startingWith = ({ header }: Revision, perhapsSince = header.createdAt): Tenure => ({
    since: header.createdAt,
    perhapsSince,
    lastRunAt,
  });
  for (const revision of recent.filter(({ header }) => header.version < version).reverse()) {
    const wasListed = listed(revision, mentions);
    if (wasListed === undefined) return undefined;
    if (!wasListed) return startingWith(first);
    first = revision;
  }
  return startingWith(first, first.header.version === 1 ? undefined : firstDeployed);
}
