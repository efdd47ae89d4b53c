/** Turns a history inside out: from what each revision lists, to where each object is listed. */
import type { Tenure } from '../../../model/inventory';
import { objectKey, type ObjectRef } from '../../../model/objects';
import type { Scopes } from '../../../model/scopes';
import type { ListedHook, ListedObject } from '../format/content';
import { type History, MAX_PAST_REVISIONS } from './history';
import type { Revision } from './revisions';

export interface Mention<Listed> {
  revision: Revision;
  listed: Listed;
}

/** Where the revisions that matter name one object. Both lists are empty if only past ones do. */
export interface Mentions {
  object: ObjectRef;
  listings: Mention<ListedObject>[];
  hooks: Mention<ListedHook>[];
}

export function isListedIn({ listings }: Mentions, revision: Revision): boolean {
  return listings.some((mention) => mention.revision === revision);
}

function knownObjectsOf({ content, formerObjects }: Revision): ListedObject[] {
  return content?.objects ?? formerObjects ?? [];
}

export function mentionsIn(history: History, scopes: Scopes): Mentions[] {
  const byObject = new Map<string, Mentions>();
  const mentionsOf = (object: ObjectRef): Mentions => {
    const key = objectKey(scopes.resolve(object));
    const mentions = byObject.get(key) ?? { object, listings: [], hooks: [] };
    byObject.set(key, mentions);
    return mentions;
  };
  const revisions = [...history.revisions, ...history.removed];
  for (const revision of revisions.filter((one) => history.matters(one))) {
    const { objects = [], hooks = [] } = revision.content ?? {};
    for (const listed of objects) mentionsOf(listed).listings.push({ revision, listed });
    for (const listed of hooks) mentionsOf(listed).hooks.push({ revision, listed });
  }
  // What a release once listed counts only while it may be deleting.
  if (history.operations.length > 0) {
    for (const listed of revisions.flatMap(knownObjectsOf)) mentionsOf(listed);
  }
  return [...byObject.values()];
}

/** Undefined if the revision has not been read. */
function wasListedIn(revision: Revision, mentions: Mentions): boolean | undefined {
  if (revision.content) return isListedIn(mentions, revision);
  return revision.laterObjects && !revision.laterObjects.includes(objectKey(mentions.object));
}

/**
 * Since when the release has listed the object, which tells whether it made it or adopted it.
 * Undefined while that depends on a revision that has not been read.
 */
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
    const wasListed = wasListedIn(revision, mentions);
    if (wasListed === undefined) return undefined;
    if (!wasListed) return startingWith(first);
    first = revision;
  }
  return startingWith(first, first.header.version === 1 ? undefined : firstDeployed);
}
