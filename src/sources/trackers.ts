import type { ObjectMeta, ObjectRef } from '../model/objects';
import type { PartyName } from '../model/party';
import { trackingApplication } from './argocd/marks';
import { trackingKustomization } from './flux/marks';

/** The GitOps parties that tracking marks name. Given `ref`, only marks valid for that object. */
export function trackersOf(metadata: ObjectMeta, ref?: ObjectRef): PartyName[] {
  const trackers = [trackingApplication(metadata, ref), trackingKustomization(metadata)];
  return trackers.filter((tracker) => tracker !== undefined);
}
