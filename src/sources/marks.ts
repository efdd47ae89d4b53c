import type { MarkedObject } from '../model/marks';
import type { KubeObject, ObjectRef } from '../model/objects';
import { isReplacedBySync, isSyncHook } from './argocd/marks';
import { isRecordStorage } from './helm/format/record';
import { isHelmHook, isKept, ownerFieldsOf, ownerOf, toolFieldsOf } from './helm/marks';
import { isMadeByGitOps, lastSyncOf, trackersOf, trackingFieldsOf } from './trackers';

/** Reads every tool's marks on an object, so that the ledger and the rules need know none. */
export function withMarks(ref: ObjectRef, object: KubeObject): MarkedObject {
  const { metadata } = object;
  const marks = {
    owner: ownerOf(metadata),
    ownerFields: ownerFieldsOf(metadata),
    toolFields: toolFieldsOf(metadata),
    trackers: trackersOf(metadata, ref),
    trackingFields: trackingFieldsOf(metadata),
    syncedAt: lastSyncOf(metadata),
    isMadeByGitOps: isMadeByGitOps(metadata),
    isReplacedBySync: isReplacedBySync(metadata),
    isHook: isHelmHook(metadata) || isSyncHook(metadata),
    isKept: isKept(metadata),
    isState: isRecordStorage(ref),
  };
  return { ref, object, marks };
}
