/** Counts the findings that need no list of live objects, for the server's metrics. */
import { claimsOn } from '../ledger/claims';
import type { Ledger } from '../ledger/ledger';
import { claimantsOf, isContested } from '../model/claims';
import { LEDGER_FINDINGS } from '../model/finding';
import { unseenObject } from '../model/marks';
import { objectKey } from '../model/objects';
import { type Sources, stateFindings } from '../sources/sources';
import { forEachInTurns } from '../util/turns';

async function countContested(ledger: Ledger, now: number): Promise<number> {
  // An object comes up twice if its inventory is replaced between two turns.
  const contested = new Set<string>();
  await forEachInTurns(ledger.listings(), (items) => {
    const [first, second] = items;
    if (!first || !second) return;
    const ref = ledger.scopes.resolve(first.object);
    const claimants = claimantsOf(claimsOn(ledger, unseenObject(ref), now));
    if (isContested(claimants)) contested.add(objectKey(ref));
  });
  return contested.size;
}

export async function countLedgerFindings(
  sources: Sources,
  now: number,
): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const type of LEDGER_FINDINGS) counts[type] = 0;
  for (const { type } of stateFindings(sources, now)) {
    counts[type] = (counts[type] ?? 0) + 1;
  }
  counts.contested = await countContested(sources.ledger, now);
  return counts;
}
