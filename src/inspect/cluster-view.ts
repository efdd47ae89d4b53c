/** The server's knowledge, built once for a command: the installed policy and a ledger of Helm's records. */
import { POLICY_KEY } from '../model/names';
import { plural } from '../util/text';
import { DRIVERS } from '../sources/helm/formats/record';
import { policyPath } from '../operate/probe';
import { hasStatus } from '../kube/api';
import { Discovery } from '../kube/discovery';
import { getIfExists } from '../kube/requests';
import { Ledger } from '../ledger/ledger';
import { RecordLoader } from '../sources/helm/record-loader';
import { loadPolicy, parsePolicy } from '../policy/parse';
import type { Policy } from '../policy/policy';
import type { FullKnowledge } from './simulator';
import { printNote } from '../cli/output';
import type { Progress } from '../cli/progress';
import type { Session } from '../cli/session';

export const POLICY_HELP =
  'a policy file to use (default: the installed policy, else the defaults)';

export interface ClusterView extends FullKnowledge {
  discovery: Discovery;
}

async function findPolicy(
  { api, guardNamespace }: Session,
  file: string | undefined,
): Promise<Policy> {
  if (file) return (await loadPolicy(file)).policy;
  const installed = await getIfExists(api, policyPath(guardNamespace)).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    printNote(
      `Note: you may not read the policy in namespace ${guardNamespace}, so the defaults are assumed.`,
    );
    return undefined;
  });
  return parsePolicy(installed?.data?.[POLICY_KEY] ?? '', 'the cluster');
}

async function loadLedger(
  { api, guardNamespace }: Session,
  policy: Policy,
  namespace: string | undefined,
  progress: Progress,
): Promise<Ledger> {
  const ledger = new Ledger(policy);
  const onProgress = (): void =>
    progress(`Read ${plural(ledger.records.histories.size, 'release')}`);
  await Promise.all(
    DRIVERS.map((driver) =>
      new RecordLoader(api, driver, ledger, {
        guardNamespace,
        recordOwners: policy.recordOwners,
        namespace,
        onProgress,
      }).load(),
    ),
  );
  return ledger;
}

export async function viewCluster(
  session: Session,
  options: { policy?: string; allNamespaces?: boolean },
  progress: Progress,
): Promise<ClusterView> {
  const [policy, discovery] = await Promise.all([
    findPolicy(session, options.policy),
    Discovery.load(session.api),
  ]);
  const ledger = await loadLedger(session, policy, undefined, progress).catch(
    async (error: unknown) => {
      if (!hasStatus(error, 403) || options.allNamespaces) throw error;
      const partial = await loadLedger(session, policy, session.namespace, progress);
      printNote(
        `Note: you may list Secrets and ConfigMaps only in namespace ${session.namespace}, so releases stored elsewhere are not seen.`,
      );
      return partial;
    },
  );
  return { policy, ledger, discovery, guardNamespace: session.guardNamespace };
}
