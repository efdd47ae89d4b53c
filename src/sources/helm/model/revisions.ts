import type { Content, ListedObject } from '../format/content';
import { everDeployed, type RecordHeader } from '../format/record';

export interface Revision {
  header: RecordHeader;
  /** It is kept only while the revision matters. */
  content: Content | undefined;
  /** What stays of the content after that: the objects that no later revision has taken over. */
  formerObjects: ListedObject[] | undefined;
  /** Also after that: the keys of the objects that later revisions had, and it had not. */
  laterObjects: string[] | undefined;
  /** The record has changed since its content was read. */
  isOutdated: boolean;
  /** These two are known once the record has been read, and outlive the content. */
  isRollback: boolean | undefined;
  isInPreDeleteHook: boolean;
  /** Set once its record is gone. */
  removal: { at: number; wasLatest: boolean } | undefined;
}

export function newRevision(header: RecordHeader): Revision {
  return {
    header,
    content: undefined,
    formerObjects: undefined,
    laterObjects: undefined,
    isOutdated: false,
    isRollback: undefined,
    isInPreDeleteHook: false,
    removal: undefined,
  };
}

export function wasRead({ content, formerObjects }: Revision): boolean {
  return content !== undefined || formerObjects !== undefined;
}

function isUnfinishedInstall({ header }: Revision): boolean {
  return header.status === 'pending-install' || header.stamp?.operation === 'install';
}

/** The revisions that came after the release was last uninstalled. */
export function sinceLastInstall(revisions: Revision[]): Revision[] {
  const uninstalled = revisions.findLastIndex(({ header }) => header.status === 'uninstalled');
  // An install over a kept history relabels the uninstalled revision `superseded`.
  const installed = revisions.findLastIndex(isUnfinishedInstall);
  return revisions.slice(Math.max(uninstalled + 1, installed));
}

function wentLiveAndIs(status: string, { header }: Revision): boolean {
  return header.status === status && everDeployed(header);
}

/** The last revision that went live. */
export function baseOf(revisions: Revision[]): Revision | undefined {
  const latest = revisions.at(-1);
  if (latest && wentLiveAndIs('uninstalling', latest)) return latest;
  const deployed = revisions.findLast((revision) => wentLiveAndIs('deployed', revision));
  // A failed rollback can leave no revision deployed.
  return deployed ?? revisions.findLast((revision) => wentLiveAndIs('superseded', revision));
}
