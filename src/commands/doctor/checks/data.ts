/** Says what is left of grace and `protect` where the hooks leave out claims or volumes. */
import { reachesResource } from '../../../kube/hook-reach';
import { type Installation, ok, type Outcome, skipped } from './check';

const CLAIMS = { group: '', plural: 'persistentvolumeclaims', namespaced: true };
const VOLUMES = { group: '', plural: 'persistentvolumes', namespaced: false };

const WITHOUT_CLAIMS =
  'the hooks leave out claims, so a deleted claim gets no grace, and protect keeps none. ' +
  'It still stops an upgrade that drops one';
const WITHOUT_VOLUMES =
  'the hooks leave out volumes. Claims get their grace and protect in full, and an upgrade that ' +
  'drops a volume is stopped. But protect refuses no other delete of a volume. During a grace, ' +
  'a Retain by hand does not keep the volume, and deleting it leaves its disk behind: ' +
  'use release-guard volumes keep, or purge';

export function checkData({ hooks }: Installation): Outcome {
  const ofGrace = hooks.filter(({ name }) => /^(grace|volumes)\./.test(name));
  if (ofGrace.length === 0) return skipped('no hook for claims or volumes is registered');
  if (!ofGrace.some((hook) => reachesResource(hook, CLAIMS))) return skipped(WITHOUT_CLAIMS);
  if (!ofGrace.some((hook) => reachesResource(hook, VOLUMES))) return skipped(WITHOUT_VOLUMES);
  return ok('grace and protect hear of claims and of volumes');
}
