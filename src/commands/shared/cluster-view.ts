/** What the server knows, built once for a command. */
import { type Api, hasStatus } from '../../kube/api';
import { Discovery } from '../../kube/discovery';
import { getIfExists, resourcePath } from '../../kube/requests';
import { POLICY_KEY, POLICY_NAME } from '../../model/names';
import type { Policy } from '../../policy/policy';
import { PastReader } from '../../sources/helm/watch/past-reader';
import type { Sources } from '../../sources/sources';
import { Surveyor } from '../../sources/surveyor';
import { plural } from '../../util/text';
import { printAside, type Progress } from './output';
import { loadPolicy, parsePolicy } from './policy-file';
import type { Session } from './session';
import { takeSnapshot } from './snapshot';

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

export async function viewCluster(cluster: Cluster, options: ViewOptions): Promise<ClusterView> {
  const { api, namespace, guardNamespace } = cluster;
  const [policy, discovery] = await Promise.all([
    findPolicy(cluster, options),
    Discovery.load(api),
  ]);
  const surveyor = new Surveyor(api, discovery, policy.protect);
  const known = { api, policy, discovery, surveyor, guardNamespace };
  const onProgress = (count: number): void =>
    options.onProgress(`Read ${plural(count, 'release')}`);
  const onNote = (text: string): void => options.onNote(text);
  const viewOf = (sources: Sources): ClusterView => ({
    ...known,
    ...sources,
    pastReader: new PastReader(api, sources.releases),
  });
  try {
    return viewOf(await takeSnapshot(api, { ...known, onProgress, onNote }));
  } catch (error) {
    if (!hasStatus(error, 403) || options.needsAllNamespaces) throw error;
    const sources = await takeSnapshot(api, { ...known, onProgress, onNote, namespace });
    options.onNote(
      `you may list Secrets and ConfigMaps only in namespace ${namespace}, ` +
        'so releases stored elsewhere are not seen',
    );
    return viewOf(sources);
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
