/** The marks by which people tell each tool to leave an object in place. */
import { DISOWNED_FROM } from '../model/names';
import type { ObjectMeta } from '../model/objects';
import { isKept } from './helm/marks';

const ARGO_OPTIONS = 'argocd.argoproj.io/sync-options';
const ARGO_KEEPS = ['Prune=false', 'Delete=false'];
const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

export function isKeptOnPurpose(metadata: ObjectMeta): boolean {
  const annotations = metadata.annotations ?? {};
  const argoOptions = annotations[ARGO_OPTIONS]?.split(',') ?? [];
  const fluxSettings = [annotations[FLUX_PRUNE], metadata.labels?.[FLUX_PRUNE]];
  return (
    isKept(metadata) ||
    annotations[DISOWNED_FROM] !== undefined ||
    argoOptions.some((option) => ARGO_KEEPS.includes(option.trim())) ||
    fluxSettings.some((setting) => setting?.toLowerCase() === 'disabled')
  );
}
