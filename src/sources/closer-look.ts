/** What the sources can find out beyond their watches, for the few verdicts that need it. */
import type { Ledger } from '../ledger/ledger';
import type { Facts } from '../model/facts';
import type { MarkedObject } from '../model/marks';
import { type Party, toolOf } from '../model/party';

export function isSharedWithGitOps({ marks }: MarkedObject, facts: Facts): boolean {
  if (marks.trackers.length > 0 || marks.syncedAt !== undefined) return true;
  return facts.holders.some(({ name }) => toolOf(name));
}

/** The releases for which it is unknown whether they came before a GitOps tool or after it. */
export function releasesOfUnknownTenure(
  ledger: Ledger,
  target: MarkedObject,
  facts: Facts,
): Party[] {
  const subjects = [{ target, facts }, ...facts.contents.objects];
  const items = subjects
    .filter((subject) => isSharedWithGitOps(subject.target, subject.facts))
    .flatMap((subject) => ledger.itemsFor(subject.target.ref));
  const unknown = items.filter((item) => item.hold && !item.tenure && !toolOf(item.party.name));
  return [...new Map(unknown.map(({ party }) => [party.id, party])).values()];
}
