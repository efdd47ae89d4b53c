import type { ObjectMeta } from '../../model/objects';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const RESOURCE_POLICY = 'helm.sh/resource-policy';

/** `namespace/name`. */
export type ReleaseId = string;

export function releaseId(namespace: string, name: string): ReleaseId {
  return `${namespace}/${name}`;
}

export function splitReleaseId(release: ReleaseId): { namespace: string; name: string } {
  const slash = release.indexOf('/');
  return { namespace: release.slice(0, slash), name: release.slice(slash + 1) };
}

/** The release that both annotations name. It need not exist. */
export function ownerOf({ annotations }: ObjectMeta): ReleaseId | undefined {
  const name = annotations?.[RELEASE_NAME];
  const namespace = annotations?.[RELEASE_NAMESPACE];
  return name && namespace ? releaseId(namespace, name) : undefined;
}
