import { Ledger } from '../ledger/ledger';
import type { Finding } from '../model/finding';
import type { Policy } from '../policy/policy';
import { ARGO_CD } from './argocd/inventory';
import { FLUX } from './flux/inventory';
import { GitOpsParties } from './gitops/parties';
import { releaseFindings } from './helm/findings';
import { Releases } from './helm/releases';

/** A ledger, and beside it what each source remembers in its own terms. */
export interface Sources {
  ledger: Ledger;
  releases: Releases;
  gitOps: GitOpsParties[];
}

/** `server` is the address at which the guard itself reaches the API server. */
export function emptySources(policy: Policy, server?: string): Sources {
  const ledger = new Ledger(policy);
  const context = { localDestinations: [...policy.argoDestinations, ...(server ? [server] : [])] };
  return {
    ledger,
    releases: new Releases(ledger, policy.staleAfter),
    gitOps: [ARGO_CD, FLUX].map((format) => new GitOpsParties(format, ledger, context)),
  };
}

/** The findings that the parties' own state gives by itself. */
export function stateFindings({ releases, gitOps }: Sources, now: number): Finding[] {
  return [...releaseFindings(releases, now), ...gitOps.flatMap((parties) => parties.findings())];
}
