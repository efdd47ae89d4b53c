/**
 * A Kustomization's `status.inventory` lists what it last applied. It publishes no intent, and the
 * list is still the old one while it prunes. So it may be dropping any of its objects at any time.
 */
import { ANY_GITOPS_USER, type Inventory, PLAIN_HOLD, type Rollout } from '../../model/inventory';
import { isMapping, type KubeObject, type ObjectMeta, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import { isText } from '../../model/shape';
import { detached, shellWord } from '../../util/text';
import {
  commitIn,
  conditionsOfType,
  corruptStatus,
  dropBy,
  entriesOf,
  GITOPS_PROFILE,
  itemOf,
  resourceNameOf,
  sharingStrings,
  type GitOpsTool,
} from '../gitops/tool';

const NAME = 'kustomize.toolkit.fluxcd.io/name';
const NAMESPACE = 'kustomize.toolkit.fluxcd.io/namespace';
const PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

/** `namespace_name_group_Kind`. Only the name can hold an underscore. */
const ENTRY_ID = /^([^_]*)_(.+)_([^_]*)_([^_]+)$/;

interface Kustomization extends KubeObject {
  spec?: { kubeConfig?: unknown; serviceAccountName?: unknown };
  status?: {
    inventory?: { entries?: unknown };
    conditions?: unknown;
    lastAttemptedRevision?: unknown;
  };
}

/** With a kubeconfig of its own it deploys to the cluster that this names. */
function siteOf({ metadata, spec }: Kustomization): string | undefined {
  return spec?.kubeConfig ? `${metadata.namespace}/${JSON.stringify(spec.kubeConfig)}` : undefined;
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

function isReconciling({ status }: Kustomization): boolean {
  return conditionsOfType(status?.conditions, 'Ready').some((one) => one.status === 'Unknown');
}

function inventoryOf(kustomization: Kustomization, party: Party): Inventory {
  const isLeaving = Boolean(kustomization.metadata.deletionTimestamp);
  const hold = isLeaving ? undefined : PLAIN_HOLD;
  const drops = [dropBy(userOf(kustomization), isLeaving)];
  const compact = sharingStrings();
  const entries = entriesOf(kustomization.status?.inventory?.entries, 'status.inventory');
  const items = entries.map((entry) => itemOf(party, compact(readEntry(entry)), hold, drops));
  const isApplying = !isLeaving && isReconciling(kustomization);
  const revision = isApplying ? commitIn(kustomization.status?.lastAttemptedRevision) : undefined;
  return { party, items, storageHold: undefined, blindDrops: [], revision };
}

/** A Kustomization lists only what it has applied. */
function rolloutOf(kustomization: Kustomization): Rollout | undefined {
  if (isReconciling(kustomization)) return undefined;
  return { version: kustomization.metadata.resourceVersion ?? '', made: () => true };
}

function trackerOf({ labels }: ObjectMeta): string | undefined {
  const name = labels?.[NAME];
  const namespace = labels?.[NAMESPACE];
  return name && namespace ? `${namespace}/${name}` : undefined;
}

function isKept({ annotations, labels }: ObjectMeta): boolean {
  const settings = [annotations?.[PRUNE], labels?.[PRUNE]];
  return settings.some((setting) => setting?.toLowerCase() === 'disabled');
}

function restoreCommand(party: Party): string {
  const name = shellWord(resourceNameOf(party));
  return `flux reconcile kustomization ${name} -n ${shellWord(party.storage.namespace)}`;
}

export const FLUX: GitOpsTool = {
  id: 'flux',
  prefix: 'flux:',
  title: 'Flux Kustomization',
  isGitOps: true,
  announcesPrunes: 'never',
  profile: GITOPS_PROFILE,
  restoreCommand,

  group: 'kustomize.toolkit.fluxcd.io',
  kind: 'Kustomization',
  nameOf: ({ metadata: { namespace = '', name = '' } }) => `${namespace}/${name}`,
  siteOf,
  inventoryOf,
  rolloutOf,

  trackingFields: [
    { section: 'labels', key: NAME },
    { section: 'labels', key: NAMESPACE },
  ],
  trackerOf,
  isKept,

  manager: 'kustomize-controller',
  clients: /^kustomize-controller$/i,
  ownFinalizers: /fluxcd\.io/,
  ownAccounts: /:kustomize-controller$/,
  policyDefaults: {
    restoreKeys: ['*.fluxcd.io/*'],
    neverRestore: [],
    gitOpsUsers: ['system:serviceaccount:flux-system:kustomize-controller'],
  },
};
