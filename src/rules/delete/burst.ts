/**
 * An uninstall sends all its deletes of one kind at once. In such a burst the API server is too
 * busy for the guard's own writes, so for a large release they are made before it begins.
 *
 * As the record turns `uninstalling`, one write notes the surrender of every contested object. That
 * write is a barrier too. The notes come through the watch on ConfigMaps and the record through the
 * one on Secrets, so a replica that has both knows all that came before the uninstall.
 *
 * Only a stamped record in a Secret starts this. Any other large uninstall can fail with 503.
 */
import type { Facts } from '../../model/facts';
import type { Item } from '../../model/inventory';
import type { Note, Surrender } from '../../model/notes';
import { isContainer, namespaceOf, objectKey, type ObjectRef } from '../../model/objects';
import { isGitOps, type Party } from '../../model/party';
import type { Scopes } from '../../model/scopes';
import { modeIn, type Policy } from '../../policy/policy';
import type { Deleting } from '../judgement';
import { hasLetGo } from './release-senders';
import type { Senders } from './sender';

/** Fewer contested objects than this are no burst, and each delete waits for its own barrier. */
export const BURST_SIZE = 50;

interface Listings {
  scopes: Scopes;
  notes: { all(): Note[] };
  inventoryOf(party: Party): { items: Item[] } | undefined;
  itemsFor(ref: ObjectRef): Item[];
  isTrustedIn(party: Party, namespace: string): boolean;
}

/** The notes for a release that begins to uninstall; none unless a burst is to come. */
export function surrendersAhead(
  ledger: Listings,
  policy: Policy,
  release: Party,
  now: number,
): Surrender[] {
  const items = ledger.inventoryOf(release)?.items ?? [];
  if (items.length < BURST_SIZE) return [];
  const noted = new Set(ledger.notes.all().map(({ object }) => objectKey(object)));
  const isContested = (ref: ObjectRef): boolean => {
    const others = ledger.itemsFor(ref).filter(({ party }) => party.id !== release.id);
    // A note names a release, so it would speak for a twin too.
    if (others.some(({ party }) => party.name === release.name)) return false;
    const isHeld = others.some(
      ({ party, hold }) => hold && !hold.needsMarks && ledger.isTrustedIn(party, ref.namespace),
    );
    return isHeld || noted.has(objectKey(ref));
  };
  const contested = items
    .filter(({ hold, undeployedSince }) => hold && undeployedSince === undefined)
    .map(({ object }) => ledger.scopes.resolve(object))
    .filter((ref) => modeIn(policy, namespaceOf(ref)) === 'enforce')
    .filter((ref) => ledger.isTrustedIn(release, ref.namespace) && isContested(ref));
  if (contested.length < BURST_SIZE) return [];
  const owner = release.name;
  return contested.map((object) => ({ kind: 'surrender', uid: undefined, owner, object, at: now }));
}

/** A newer note than the uninstall's own is of another one, whose record may be on its way. */
function hasNotesAndRecord({ notes: [newest], droppers }: Facts): boolean {
  if (newest?.kind !== 'surrender' || newest.uid !== undefined) return false;
  return droppers.some(
    (one) => one.party.name === newest.owner && one.writtenAt === newest.at && hasLetGo(one),
  );
}

/** Whether the delete is one of a burst whose barrier has passed. */
export function isInBurst({ request, facts }: Deleting, { actor, isByGitOps }: Senders): boolean {
  if (!actor || !hasNotesAndRecord(facts)) return false;
  // That barrier tells nothing of a GitOps tool, nor of what a container holds.
  const concernsGitOps = isByGitOps || facts.trackers.length > 0 || facts.holders.some(isGitOps);
  return !concernsGitOps && !isContainer(request.ref);
}
