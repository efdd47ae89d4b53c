import { Ledger } from '../ledger/ledger';
import type { KnownTools } from '../model/tool';
import type { Policy } from '../policy/policy';
import { GitOpsParties } from './gitops/parties';
import { Releases } from './helm/model/releases';
import { MAX_LISTED_PER_NAMESPACE } from './helm/model/sizes';
import { ledgerRoom, type Room } from './room';
import { GITOPS_TOOLS, KNOWN_TOOLS } from './tools';

/** A ledger, and beside it what each source remembers in its own terms. */
export interface Sources {
  ledger: Ledger;
  tools: KnownTools;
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
    tools: KNOWN_TOOLS,
    releases: new Releases(ledger, policy.staleAfter, MAX_LISTED_PER_NAMESPACE, room),
    gitOps: GITOPS_TOOLS.map((tool) => new GitOpsParties(tool, ledger, context, room)),
    room,
  };
}
