import { Ledger } from '../ledger/ledger';
import type { Policy } from '../policy/policy';
import { Releases } from './helm/releases';

/** A ledger, and beside it what each source remembers in its own terms. */
export interface Sources {
  ledger: Ledger;
  releases: Releases;
}

export function emptySources(policy: Policy): Sources {
  const ledger = new Ledger(policy);
  return { ledger, releases: new Releases(ledger, policy.staleAfter) };
}
