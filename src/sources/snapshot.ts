/** Fills the sources from the cluster once, for a command. */
import type { Api } from '../kube/api';
import type { Discovery } from '../kube/discovery';
import type { Policy } from '../policy/policy';
import { DRIVERS } from './helm/formats/record';
import { RecordLoader } from './helm/record-loader';
import { NoteLoader } from './notes/loader';
import { emptySources, type Sources } from './sources';

export interface SnapshotOptions {
  policy: Policy;
  discovery: Discovery;
  guardNamespace: string;
  /** Load only the state that is stored in this namespace. */
  namespace?: string;
  onProgress(parties: number): void;
}

export async function takeSnapshot(api: Api, options: SnapshotOptions): Promise<Sources> {
  const { policy, discovery, guardNamespace, namespace } = options;
  const { ledger, releases } = emptySources(policy);
  for (const [kind, type] of discovery.types) ledger.scopes.learn(kind, type.namespaced);
  const loaderOptions = {
    recordOwners: policy.recordOwners,
    namespace,
    onProgress: () => options.onProgress(releases.roughCount),
  };
  await Promise.all([
    ...DRIVERS.map((driver) => new RecordLoader(api, driver, releases, loaderOptions).load()),
    new NoteLoader(api, ledger, guardNamespace).load(),
  ]);
  return { ledger, releases };
}
