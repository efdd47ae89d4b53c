/** Says what an object that was made again still lacks. */
import { isCrd, isNamespace, isVolume } from '../../model/objects';
import { describeParty } from '../../model/party';
import type { StoredObject } from '../shared/helm/stored-manifests';

function aboutContents({ ref }: StoredObject): string[] {
  if (isNamespace(ref)) return ["What was in it and is in no release's manifest stays lost."];
  if (isCrd(ref)) return ["Its instances that are in no release's manifest stay lost."];
  return isVolume(ref) ? ['It has data only if the storage that it names is still there.'] : [];
}

function aboutRevision({ history, revision }: StoredObject): string[] {
  if (revision === history.base) return [];
  const release = describeParty(history.party);
  const state = history.held.includes(revision)
    ? `Only a failed revision of ${release} lists it`
    : `It was dropped by ${release}`;
  return [`${state}. The chart must list it again, or no release will manage it.`];
}

export function remarksOn(stored: StoredObject): string[] {
  return [...aboutContents(stored), ...aboutRevision(stored)];
}
