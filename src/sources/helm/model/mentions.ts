/** Turns a history inside out: from what each revision lists, to where each object is listed. */
import { objectKey, type ObjectRef } from '../../../model/objects';
import type { Scopes } from '../../../model/scopes';
import type { ListedHook, ListedObject } from '../format/content';
import type { History } from './history';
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
