import type { ObjectMeta } from '../../model/objects';
import type { PartyName } from '../../model/party';

export const FLUX_NAME = 'kustomize.toolkit.fluxcd.io/name';
export const FLUX_NAMESPACE = 'kustomize.toolkit.fluxcd.io/namespace';

export function trackingKustomization({ labels }: ObjectMeta): PartyName | undefined {
  const name = labels?.[FLUX_NAME];
  const namespace = labels?.[FLUX_NAMESPACE];
  return name && namespace ? `flux:${namespace}/${name}` : undefined;
}
