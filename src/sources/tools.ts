/** The tools that the guard knows. To add a GitOps tool, give it a folder and list it here. */
import { type KeyField, managersOf, valueOf } from '../model/managed-fields';
import type { ObjectMeta } from '../model/objects';
import type { PartyName, PartyRef } from '../model/party';
import type { KnownTools } from '../model/tool';
import type { ToolDefaults } from '../policy/policy';
import { ARGO_CD } from './argocd/tool';
import { FLUX } from './flux/tool';
import { GITOPS_PROFILE, type GitOpsTool } from './gitops/tool';
import { MANAGED_BY, mayBeHelm } from './helm/marks';
import { HELM, HELM_CLIENTS, RECORD_OWNERS } from './helm/tool';

export const GITOPS_TOOLS: GitOpsTool[] = [ARGO_CD, FLUX];

/** Those that write on others' behalf, and of which the guard knows no party. */
const OTHER_CLIENTS = [/^kubectl(-.*)?$/i, /^(hashicorp|terraform|opentofu)([-_ ].*)?$/i];

const GENERAL_CLIENTS = [
  HELM_CLIENTS,
  ...GITOPS_TOOLS.map((tool) => tool.clients),
  ...OTHER_CLIENTS,
];
const GITOPS_WRITERS = GITOPS_TOOLS.flatMap((tool) => [tool.manager, ...(tool.otherWriters ?? [])]);

interface Stranger extends KeyField {
  title: string;
  /** Set if other tools use the key too. */
  value?: string;
}

/** The tools that the guard has no source for, and knows only by the marks that they leave. */
const STRANGERS: Stranger[] = [
  { title: 'kapp', section: 'labels', key: 'kapp.k14s.io/app' },
  { title: 'Tilt', section: 'labels', key: MANAGED_BY, value: 'tilt' },
  { title: 'Pulumi', section: 'labels', key: MANAGED_BY, value: 'pulumi' },
  { title: 'Tanka', section: 'labels', key: 'tanka.dev/environment' },
  { title: 'a kubectl ApplySet', section: 'labels', key: 'applyset.kubernetes.io/part-of' },
  { title: 'a kpt inventory', section: 'annotations', key: 'config.k8s.io/owning-inventory' },
  {
    title: 'a Flux ResourceSet',
    section: 'labels',
    key: 'resourceset.fluxcd.controlplane.io/name',
  },
];

/** Some of these tools deploy through Helm, and a chart may have such a label in it. */
function isFromManifest(metadata: ObjectMeta, field: KeyField): boolean {
  return managersOf(metadata, field).some((one) => mayBeHelm(one) || GITOPS_WRITERS.includes(one));
}

/** The titles of those whose own marks are on the object. */
function strangersOn(metadata: ObjectMeta): string[] {
  return STRANGERS.filter((stranger) => {
    const value = valueOf(metadata, stranger);
    if (value === undefined || value !== (stranger.value ?? value)) return false;
    return !isFromManifest(metadata, stranger);
  }).map(({ title }) => title);
}

export const KNOWN_TOOLS: KnownTools = {
  isGeneralClient: (manager) => GENERAL_CLIENTS.some((pattern) => pattern.test(manager)),
  isReleaseWriter: mayBeHelm,
  isGitOpsWriter: (manager) => GITOPS_WRITERS.includes(manager),
  isToolsFinalizer: (finalizer) => GITOPS_TOOLS.some((tool) => tool.ownFinalizers?.test(finalizer)),
  toolOfAccount: (user) => GITOPS_TOOLS.find((tool) => tool.ownAccounts.test(user)),
  strangersOn,
  releaseProfile: HELM.profile,
  gitOpsProfile: GITOPS_PROFILE,
};

export const TOOL_DEFAULTS: ToolDefaults = {
  recordOwners: RECORD_OWNERS,
  restoreKeys: GITOPS_TOOLS.flatMap((tool) => tool.policyDefaults.restoreKeys),
  neverRestore: GITOPS_TOOLS.flatMap((tool) => tool.policyDefaults.neverRestore),
  gitOpsUsers: GITOPS_TOOLS.flatMap((tool) => tool.policyDefaults.gitOpsUsers),
};

/** The audit trail and the commands' JSON give a party by its name alone. */
export function partyNamed(name: PartyName): PartyRef {
  return { name, tool: GITOPS_TOOLS.find(({ prefix }) => name.startsWith(prefix)) ?? HELM };
}
