/** The findings that need no list of live objects, for the server's metrics and reports. */
import type { Ledger } from '../ledger/ledger';
import { claimantsOf, isContested } from '../model/claims';
import { type Finding, LEDGER_FINDINGS } from '../model/finding';
import { unseenObject } from '../model/marks';
import { describeObject, kubectlTarget, type ObjectRef } from '../model/objects';
import { describeParty, type PartyName } from '../model/party';
import { type Sources, stateFindings } from '../sources/sources';
import { summarise } from '../util/text';

interface Contest {
  ref: ObjectRef;
  claimants: PartyName[];
}

function contests(ledger: Ledger, now: number): Contest[] {
  return [...ledger.sharedObjects()]
    .map((ref) => ({ ref, claimants: claimantsOf(ledger.claims(unseenObject(ref), now)) }))
    .filter(({ claimants }) => isContested(claimants));
}

/** Who should let go depends on the object's marks, which only `explain` and `scan` read. */
function contested({ ref, claimants }: Contest): Finding {
  return {
    type: 'contested',
    object: ref,
    releases: claimants,
    message: `${describeObject(ref)} is claimed by ${summarise(claimants.map(describeParty))}`,
    fix: `release-guard explain ${kubectlTarget(ref)}`,
  };
}

export function ledgerFindings(sources: Sources, now: number): Finding[] {
  return [...stateFindings(sources, now), ...contests(sources.ledger, now).map(contested)];
}

export function countLedgerFindings(sources: Sources, now: number): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const type of LEDGER_FINDINGS) counts[type] = 0;
  for (const { type } of stateFindings(sources, now)) {
    counts[type] = (counts[type] ?? 0) + 1;
  }
  counts.contested = contests(sources.ledger, now).length;
  return counts;
}
