import { Ledger } from '../ledger/ledger';
import type { Finding } from '../model/finding';
import type { Policy } from '../policy/policy';
import { ARGO_CD } from './argocd/inventory';
import { FLUX } from './flux/inventory';
import { ledgerRoom } from './footprint';
import { GitOpsParties } from './gitops/parties';
import { releaseFindings } from './helm/model/findings';
import { Releases } from './helm/model/releases';
import { MAX_LISTED_PER_NAMESPACE } from './helm/model/sizes';
import type { Room } from './room';

/** A ledger, and beside it what each source remembers in its own terms. */
export interface Sources {
  ledger: Ledger;
  releases: Releases;
  gitOps: GitOpsParties[];
  /** In bytes. */
  room: Room;
}

/** `server` is the address at which the guard itself reaches the API server. */
export function emptySources(policy: Policy, server?: string, memoryLimit = Infinity): Sources {
  const room = ledgerRoom(memoryLimit);
  const ledger = new Ledger(policy);
  const context = { localDestinations: [...policy.argoDestinations, ...(server ? [server] : [])] };
  return {
    ledger,
    releases: new Releases(ledger, policy.staleAfter, MAX_LISTED_PER_NAMESPACE, room),
    gitOps: [ARGO_CD, FLUX].map((format) => new GitOpsParties(format, ledger, context, room)),
    room,
  };
}

/** The findings that the parties' own state gives by itself. */
export async function stateFindings(sources: Sources, now: number): Promise<Finding[]> {
  const ofReleases = await releaseFindings(sources.releases, now);
  return [...ofReleases, ...sources.gitOps.flatMap((parties) => parties.findings())];
}
