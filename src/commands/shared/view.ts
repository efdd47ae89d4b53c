import { type ClusterView, viewCluster } from './cluster-view';
import { printAside } from './output';
import type { Progress } from './progress';
import type { Session } from './session';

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
