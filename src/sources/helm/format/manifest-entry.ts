import type { PartyName } from '../../../model/party';

/** An object as one manifest document names it. */
export interface ManifestEntry {
  apiVersion: string;
  kind: string;
  /** Empty when the document gives none. */
  namespace: string;
  name: string;
  /** GitOps tracking marks that the chart itself wrote. */
  trackers?: PartyName[];
  finalizers?: string[];
}
