/** What the server knows, built once for a command. */
import { ApiError, hasStatus, type Api } from '../../kube/api';
import { Discovery } from '../../kube/discovery';
import { getIfExists, listEach, pathOf, resourcePath } from '../../kube/requests';
import { POLICY_KEY, POLICY_NAME } from '../../model/names';
import { qualifiedKind } from '../../model/objects';
import type { Policy } from '../../policy/policy';
import type { GitOpsParties } from '../../sources/gitops/parties';
import { PARTY_PAGES } from '../../sources/gitops/tool';
import { DRIVERS } from '../../sources/helm/format/record';
import { PastReader } from '../../sources/helm/watch/past-reader';
import { RecordLoader } from '../../sources/helm/watch/record-loader';
import { NoteLoader } from '../../sources/notes';
import { emptySources, type Sources } from '../../sources/sources';
import { Surveyor } from '../../sources/surveyor';
import { plural } from '../../util/text';
import { printAside, type Progress } from './output';
import { loadPolicy, parsePolicy } from './policy-file';
import type { Session } from './session';

export interface Cluster {
  api: Api;
  /** The namespace that the user is working in. */
  namespace: string;
  guardNamespace: string;
}

export interface ViewOptions {
  /** A policy file to use in place of the installed policy. */
  policyFile?: string;
  /** Fail, rather than make do with the one namespace that the user may read. */
  needsAllNamespaces?: boolean;
  onProgress(text: string): void;
  /** Hears of whatever makes the view less than the server's. */
  onNote(text: string): void;
}

export interface ClusterView extends Sources {
  api: Api;
  discovery: Discovery;
  surveyor: Surveyor;
  pastReader: PastReader;
  policy: Policy;
  guardNamespace: string;
}

export function policyPath(guardNamespace: string): string {
  return resourcePath('v1', 'configmaps', guardNamespace, POLICY_NAME);
}

async function installedPolicyText(cluster: Cluster, options: ViewOptions): Promise<string> {
  try {
    const configMap = await getIfExists(cluster.api, policyPath(cluster.guardNamespace));
    return configMap?.data?.[POLICY_KEY] ?? '';
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const where = `in namespace ${cluster.guardNamespace}`;
    options.onNote(`you may not read the policy ${where}, so the defaults are assumed`);
    return '';
  }
}

async function findPolicy(cluster: Cluster, options: ViewOptions): Promise<Policy> {
  if (options.policyFile) return (await loadPolicy(options.policyFile)).policy;
  return parsePolicy(await installedPolicyText(cluster, options), 'the cluster');
}

async function loadParties(
  { api, discovery, ledger }: ClusterView,
  parties: GitOpsParties,
  options: ViewOptions,
): Promise<void> {
  const { tool } = parties;
  try {
    const [type] = discovery.typesOf([qualifiedKind(tool)]);
    if (!type) return;
    for await (const resource of listEach(api, pathOf(type), PARTY_PAGES)) parties.put(resource);
    ledger.toolsInSight.add(tool);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    options.onNote(`only marks speak for ${tool.kind}s, which were not listed: ${error.message}`);
  }
}

/** With a namespace, it loads only the records that are stored there. */
async function loadView(
  known: Omit<ClusterView, keyof Sources | 'pastReader'>,
  options: ViewOptions,
  namespace?: string,
): Promise<ClusterView> {
  const { api, policy, discovery, guardNamespace } = known;
  const sources = emptySources(policy, api.server);
  const { ledger, releases } = sources;
  const view = { ...known, ...sources, pastReader: new PastReader(api, releases) };
  for (const [kind, type] of discovery.types) ledger.scopes.learn(kind, type.namespaced);
  const loaderOptions = {
    recordOwners: policy.recordOwners,
    namespace,
    onProgress: () => options.onProgress(`Read ${plural(releases.roughCount, 'release')}`),
  };
  await Promise.all([
    ...DRIVERS.map((driver) => new RecordLoader(api, driver, releases, loaderOptions).load()),
    ...sources.gitOps.map((parties) => loadParties(view, parties, options)),
    new NoteLoader(api, ledger, guardNamespace).load(),
  ]);
  return view;
}

export async function viewCluster(cluster: Cluster, options: ViewOptions): Promise<ClusterView> {
  const { api, namespace, guardNamespace } = cluster;
  const [policy, discovery] = await Promise.all([
    findPolicy(cluster, options),
    Discovery.load(api),
  ]);
  const surveyor = new Surveyor(api, discovery, policy.protect);
  const known = { api, policy, discovery, surveyor, guardNamespace };
  try {
    return await loadView(known, options);
  } catch (error) {
    if (!hasStatus(error, 403) || options.needsAllNamespaces) throw error;
    const view = await loadView(known, options, namespace);
    options.onNote(
      `you may list Secrets and ConfigMaps only in namespace ${namespace}, ` +
        'so releases stored elsewhere are not seen',
    );
    return view;
  }
}

export const POLICY_HELP =
  'a policy file to use (default: the installed policy, else the defaults)';

/** Reads the cluster as a command's flags say. */
export function openView(
  session: Session,
  options: { policy?: string; allNamespaces?: boolean },
  onProgress: Progress,
): Promise<ClusterView> {
  return viewCluster(session, {
    policyFile: options.policy,
    needsAllNamespaces: options.allNamespaces,
    onProgress,
    onNote: printAside,
  });
}
