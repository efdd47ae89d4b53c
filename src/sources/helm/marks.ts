/** What Helm writes on the objects that it deploys. */
import { type KeyField, valueOf } from '../../model/managed-fields';
import type { ObjectMeta } from '../../model/objects';
import type { PartyName } from '../../model/party';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const RESOURCE_POLICY = 'helm.sh/resource-policy';

const OWNER_FIELDS: KeyField[] = [
  { section: 'annotations', key: RELEASE_NAME },
  { section: 'annotations', key: RELEASE_NAMESPACE },
];

export function releaseName(namespace: string, name: string): PartyName {
  return `${namespace}/${name}`;
}

export function splitReleaseName(release: PartyName): { namespace: string; name: string } {
  const slash = release.indexOf('/');
  return { namespace: release.slice(0, slash), name: release.slice(slash + 1) };
}

/** The release that both annotations name. It need not exist. */
export function ownerOf({ annotations }: ObjectMeta): PartyName | undefined {
  const name = annotations?.[RELEASE_NAME];
  const namespace = annotations?.[RELEASE_NAMESPACE];
  return name && namespace ? releaseName(namespace, name) : undefined;
}

export function ownerFieldsOf(metadata: ObjectMeta): KeyField[] {
  return OWNER_FIELDS.filter((field) => valueOf(metadata, field) !== undefined);
}

/** Many tools use this label. It is one of Helm's marks only beside an owner. */
export function toolFieldsOf(metadata: ObjectMeta): KeyField[] {
  const isHelms = metadata.labels?.[MANAGED_BY] === 'Helm' && ownerOf(metadata) !== undefined;
  return isHelms ? [{ section: 'labels', key: MANAGED_BY }] : [];
}

export function saysKeep(resourcePolicy: string | undefined): boolean {
  return resourcePolicy?.trim().toLowerCase() === 'keep';
}

export function isKept({ annotations }: ObjectMeta): boolean {
  return saysKeep(annotations?.[RESOURCE_POLICY]);
}

export function isHelmHook({ annotations }: ObjectMeta): boolean {
  return Boolean(annotations?.['helm.sh/hook']);
}

/** A program that embeds Helm writes under its own name, which mostly has Helm's in it. */
export function mayBeHelm(manager: string): boolean {
  return /helm/i.test(manager);
}
