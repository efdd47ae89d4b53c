/**
 * A Kustomization's `status.inventory` lists what it last applied. It publishes no intent, and the
 * list is still the old one while it prunes. So it may be dropping any of its objects at any time.
 */
import { ANY_GITOPS_USER, PLAIN_HOLD } from '../../model/inventory';
import { isMapping, type KubeObject, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import { isText } from '../../model/shape';
import { detached } from '../../util/strings';
import {
  corruptStatus,
  dropBy,
  entriesOf,
  type GitOpsFormat,
  itemOf,
  sharingStrings,
} from '../gitops/tool';

/** `namespace_name_group_Kind`. Only the name can hold an underscore. */
const ENTRY_ID = /^([^_]*)_(.+)_([^_]*)_([^_]+)$/;

interface Kustomization extends KubeObject {
  spec?: { kubeConfig?: unknown; serviceAccountName?: unknown };
  status?: { inventory?: { entries?: unknown } };
}

function partyOf({ metadata, spec }: Kustomization): Party {
  const { namespace = '', name = '' } = metadata;
  return {
    id: `flux/${namespace}/${name}`,
    name: `flux:${namespace}/${name}`,
    storage: { kind: 'Kustomization', namespace },
    // With a kubeconfig of its own it deploys to the cluster that this names.
    site: spec?.kubeConfig ? `${namespace}/${JSON.stringify(spec.kubeConfig)}` : undefined,
  };
}

function readEntry(entry: unknown): ObjectRef {
  const id = isMapping(entry) && isText(entry.id) ? entry.id : '';
  const [, namespace = '', name, group = '', kind] = ENTRY_ID.exec(id) ?? [];
  if (!name || !kind) throw corruptStatus('its status.inventory has an entry that names no object');
  // The colons that RBAC's names may have are written as two underscores.
  return { group, kind, namespace, name: detached(name.replaceAll('__', ':')) };
}

function userOf({ metadata, spec }: Kustomization): string {
  const account = spec?.serviceAccountName;
  if (!isText(account) || !account) return ANY_GITOPS_USER;
  return `system:serviceaccount:${metadata.namespace}:${account}`;
}

export const FLUX: GitOpsFormat = {
  tool: 'flux',
  group: 'kustomize.toolkit.fluxcd.io',
  kind: 'Kustomization',
  partyOf,
  inventoryOf(kustomization: Kustomization, party) {
    const isLeaving = Boolean(kustomization.metadata.deletionTimestamp);
    const hold = isLeaving ? undefined : PLAIN_HOLD;
    const drops = [dropBy(userOf(kustomization), isLeaving)];
    const compact = sharingStrings();
    const entries = entriesOf(kustomization.status?.inventory?.entries, 'status.inventory');
    const items = entries.map((entry) => itemOf(party, compact(readEntry(entry)), hold, drops));
    return { party, items, storageHold: undefined, blindDrops: [] };
  },
};
