import type { ObjectMeta, ObjectRef } from '../model/objects';

export const ARGO_TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const FLUX_NAME = 'kustomize.toolkit.fluxcd.io/name';
export const FLUX_NAMESPACE = 'kustomize.toolkit.fluxcd.io/namespace';

/** An Argo CD Application (`argocd:app`) or a Flux Kustomization (`flux:namespace/name`). */
export type TrackerId = string;

type Marked = Pick<ObjectMeta, 'labels' | 'annotations'>;

function argoApplication(metadata: Marked, ref?: ObjectRef): TrackerId | undefined {
  const id = metadata.annotations?.[ARGO_TRACKING_ID];
  const parts = id === undefined ? null : /^([^:]+):([^:/]*)\/([^:/]+):([^:/]*)\/(.+)$/.exec(id);
  if (!parts) return undefined;
  const [, application, group, kind, namespace, name] = parts;
  // A copied annotation names another object. Argo CD writes the destination namespace on cluster-scoped ones.
  const valid =
    !ref ||
    (group === ref.group &&
      kind === ref.kind &&
      name === ref.name &&
      (!ref.namespace || namespace === ref.namespace));
  return valid ? `argocd:${application}` : undefined;
}

function fluxKustomization({ labels }: Marked): TrackerId | undefined {
  const name = labels?.[FLUX_NAME];
  const namespace = labels?.[FLUX_NAMESPACE];
  return name && namespace ? `flux:${namespace}/${name}` : undefined;
}

/** The GitOps tools whose tracking marks the metadata bears; given `ref`, only marks valid for that object. */
export function trackersOf(metadata: Marked, ref?: ObjectRef): TrackerId[] {
  return [argoApplication(metadata, ref), fluxKustomization(metadata)].filter(
    (tracker) => tracker !== undefined,
  );
}

/** Names a Helm release or a GitOps tracker in a sentence. */
export function describeOwner(id: string): string {
  if (id.startsWith('argocd:')) return `Argo CD Application ${id.slice('argocd:'.length)}`;
  return id.startsWith('flux:')
    ? `Flux Kustomization ${id.slice('flux:'.length)}`
    : `release ${id}`;
}
