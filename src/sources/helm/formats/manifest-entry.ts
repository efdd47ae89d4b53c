import type { PartyName } from '../../../model/party';

/** An object as one manifest document names it. `namespace` is empty when the document gives none. */
export interface ManifestEntry {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  /** GitOps tracking marks that the chart itself wrote. */
  trackers?: PartyName[];
}
