/** The tools that the guard knows. To add a GitOps tool, give it a folder and list it here. */
import type { PartyName, PartyRef } from '../model/party';
import type { KnownTools } from '../model/tool';
import type { ToolDefaults } from '../policy/policy';
import { ARGO_CD } from './argocd/tool';
import { FLUX } from './flux/tool';
import { GITOPS_PROFILE } from './gitops/profile';
import type { GitOpsTool } from './gitops/tool';
import { mayBeHelm } from './helm/marks';
import { HELM, HELM_CLIENTS, RECORD_OWNERS } from './helm/tool';
import { strangersOn } from './strangers';

export const GITOPS_TOOLS: GitOpsTool[] = [ARGO_CD, FLUX];

/** Those that write on others' behalf, and of which the guard knows no party. */
const OTHER_CLIENTS = [/^kubectl(-.*)?$/i, /^(hashicorp|terraform|opentofu)([-_ ].*)?$/i];

const GENERAL_CLIENTS = [
  HELM_CLIENTS,
  ...GITOPS_TOOLS.map((tool) => tool.clients),
  ...OTHER_CLIENTS,
];
const GITOPS_WRITERS = GITOPS_TOOLS.flatMap((tool) => [tool.manager, ...(tool.otherWriters ?? [])]);

export const KNOWN_TOOLS: KnownTools = {
  isGeneralClient: (manager) => GENERAL_CLIENTS.some((pattern) => pattern.test(manager)),
  isReleaseWriter: mayBeHelm,
  isGitOpsWriter: (manager) => GITOPS_WRITERS.includes(manager),
  isToolsFinalizer: (finalizer) => GITOPS_TOOLS.some((tool) => tool.ownFinalizers?.test(finalizer)),
  toolOfAccount: (user) => GITOPS_TOOLS.find((tool) => tool.ownAccounts.test(user)),
  strangersOn: (metadata) => strangersOn(metadata, GITOPS_WRITERS),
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
