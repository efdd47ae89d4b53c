/** Fills the sources from the cluster once, for a command. */
import { type Api, ApiError } from '../../kube/api';
import type { Discovery } from '../../kube/discovery';
import { listEach, pathOf } from '../../kube/requests';
import type { Ledger } from '../../ledger/ledger';
import { qualifiedKind } from '../../model/objects';
import type { Policy } from '../../policy/policy';
import type { GitOpsParties } from '../../sources/gitops/parties';
import { PARTY_PAGES } from '../../sources/gitops/tool';
import { DRIVERS } from '../../sources/helm/format/record';
import { RecordLoader } from '../../sources/helm/watch/record-loader';
import { NoteLoader } from '../../sources/notes';
import { emptySources, type Sources } from '../../sources/sources';

export interface SnapshotOptions {
  policy: Policy;
  discovery: Discovery;
  guardNamespace: string;
  /** Load only the records that are stored in this namespace. */
  namespace?: string;
  onProgress(parties: number): void;
  onNote(text: string): void;
}

async function loadParties(
  api: Api,
  parties: GitOpsParties,
  ledger: Ledger,
  options: SnapshotOptions,
): Promise<void> {
  const { tool } = parties;
  try {
    const [type] = options.discovery.typesOf([qualifiedKind(tool)]);
    if (!type) return;
    for await (const resource of listEach(api, pathOf(type), PARTY_PAGES)) parties.put(resource);
    ledger.toolsInSight.add(tool);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    options.onNote(`only marks speak for ${tool.kind}s, which were not listed: ${error.message}`);
  }
}

export async function takeSnapshot(api: Api, options: SnapshotOptions): Promise<Sources> {
  const { policy, discovery, guardNamespace, namespace } = options;
  const sources = emptySources(policy, api.server);
  const { ledger, releases } = sources;
  for (const [kind, type] of discovery.types) ledger.scopes.learn(kind, type.namespaced);
  const loaderOptions = {
    recordOwners: policy.recordOwners,
    namespace,
    onProgress: () => options.onProgress(releases.roughCount),
  };
  await Promise.all([
    ...DRIVERS.map((driver) => new RecordLoader(api, driver, releases, loaderOptions).load()),
    ...sources.gitOps.map((parties) => loadParties(api, parties, ledger, options)),
    new NoteLoader(api, ledger, guardNamespace).load(),
  ]);
  return sources;
}
