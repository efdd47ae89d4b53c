/** Counts the findings that need no list of live objects, for the server's metrics. */
import type { Ledger } from '../ledger/ledger';
import { claimantsOf, isContested } from '../model/claims';
import { LEDGER_FINDINGS } from '../model/finding';
import { unseenObject } from '../model/marks';
import { type Sources, stateFindings } from '../sources/sources';

function countContested(ledger: Ledger, now: number): number {
  const shared = [...ledger.sharedObjects()];
  const claims = shared.map((ref) => ledger.claims(unseenObject(ref), now));
  return claims.map(claimantsOf).filter(isContested).length;
}

export function countLedgerFindings(sources: Sources, now: number): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const type of LEDGER_FINDINGS) counts[type] = 0;
  for (const { type } of stateFindings(sources, now)) {
    counts[type] = (counts[type] ?? 0) + 1;
  }
  counts.contested = countContested(sources.ledger, now);
  return counts;
}
