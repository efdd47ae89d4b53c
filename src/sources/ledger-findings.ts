/** The findings that need no list of live objects, for the server's metrics and reports. */
import { factsAbout } from '../ledger/facts';
import type { Ledger } from '../ledger/ledger';
import { contendersFor } from '../model/facts';
import { type Finding, LEDGER_FINDINGS } from '../model/finding';
import { unseenObject } from '../model/marks';
import { describeObject, howToExplain, objectKey, type ObjectRef } from '../model/objects';
import { describeParty, namesOf, type PartyRef } from '../model/party';
import { summarise } from '../util/text';
import { forEachInTurns } from '../util/turns';
import { releaseFindings } from './helm/model/findings';
import type { Sources } from './sources';

/** Who should let go depends on the object's marks, which only `explain` and `scan` read. */
function contested(ref: ObjectRef, contenders: PartyRef[]): Finding {
  return {
    type: 'contested',
    object: ref,
    releases: namesOf(contenders),
    message: `${describeObject(ref)} is contested by ${summarise(contenders.map(describeParty))}`,
    fix: howToExplain(ref),
  };
}

async function contestedFindings(ledger: Ledger, now: number): Promise<Finding[]> {
  // An object comes up twice if its inventory is replaced between two turns.
  const byObject = new Map<string, Finding>();
  await forEachInTurns(ledger.listings(), (items) => {
    const [first, second] = items;
    if (!first || !second) return;
    const ref = ledger.scopes.resolve(first.object);
    const contenders = contendersFor(factsAbout(ledger, unseenObject(ref), now));
    if (contenders.length > 1) byObject.set(objectKey(ref), contested(ref, contenders));
  });
  return [...byObject.values()];
}

/** The findings that the parties' records and statuses give by themselves. */
export async function partyFindings(sources: Sources, now: number): Promise<Finding[]> {
  const ofReleases = await releaseFindings(sources.releases, now);
  return [...ofReleases, ...sources.gitOps.flatMap((parties) => parties.findings())];
}

export async function ledgerFindings(sources: Sources, now: number): Promise<Finding[]> {
  const aboutObjects = await contestedFindings(sources.ledger, now);
  return [...(await partyFindings(sources, now)), ...aboutObjects];
}

export async function countLedgerFindings(
  sources: Sources,
  now: number,
): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const type of LEDGER_FINDINGS) counts[type] = 0;
  for (const { type } of await ledgerFindings(sources, now)) {
    counts[type] = (counts[type] ?? 0) + 1;
  }
  return counts;
}
