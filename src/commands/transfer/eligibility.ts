/** Says whether an object may be marked as a move asks, and if not, why. */
import type { Ledger } from '../../ledger/ledger';
import { takersOf } from '../../model/facts';
import type { MarkedObject } from '../../model/marks';
import { DISOWNED_FROM } from '../../model/names';
import { hasController, type ObjectRef } from '../../model/objects';
import { describeParty, type PartyName, withoutNamesakes } from '../../model/party';
import { splitReleaseName } from '../../sources/helm/marks';
import { summarise } from '../../util/text';

export interface Move {
  /** Undefined adopts objects that have no owner. */
  from: PartyName | undefined;
  /** Undefined hands the objects out of Helm. */
  to: PartyName | undefined;
  /** Passes a policy that denies transfers, and goes into the audit trail. */
  reason: string | undefined;
  /** The user vouches that the new chart names each object's namespace. */
  isAcrossNamespaces: boolean;
}

export type MoveStatus = { status: 'pending' | 'done' } | { status: 'refused'; why: string };

export function hasArrived({ object, marks }: MarkedObject, { from, to }: Move): boolean {
  if (to === undefined) {
    return !marks.owner && object.metadata.annotations?.[DISOWNED_FROM] === from;
  }
  // Helm adopts an object only if it has the label too.
  return marks.owner === to && marks.toolFields.length > 0;
}

function whyNotOwned({ marks }: MarkedObject, from: PartyName): string | undefined {
  if (marks.owner === from) return undefined;
  if (marks.owner) return `it belongs to release ${marks.owner}, not ${from}`;
  return 'it has no owner; to give it one, pass --adopt in place of --from';
}

/** Marks can be lost, and a hook bears none, so whoever lists the object counts too. */
function whyNotFree(ledger: Ledger, target: MarkedObject, { to }: Move): string | undefined {
  const { ref, object, marks } = target;
  if (marks.owner) return `it belongs to release ${marks.owner}`;
  if (marks.ownerFields.length > 0) return "it bears half of a release's marks";
  if (marks.isRecord) return "it is one of Helm's records";
  if (hasController(object.metadata)) return 'a controller owns it';

  const facts = ledger.factsAbout(target, Date.now());
  const hooks = ledger.itemsFor(ref).filter((item) => item.hook);
  const listers = [...facts.holders, ...hooks.map((item) => item.party)];
  const others = withoutNamesakes([...listers, ...takersOf(facts)]).filter(
    ({ name }) => name !== to,
  );
  return others.length > 0
    ? `it is contested by ${summarise(others.map(describeParty))}`
    : undefined;
}

/**
 * No object can change its namespace, and most charts render into their release's. Such a chart
 * would make a second, empty object beside the new release.
 */
function whyCannotFollow(ledger: Ledger, ref: ObjectRef, move: Move): string | undefined {
  const { from, to } = move;
  if (to === undefined || !ref.namespace || move.isAcrossNamespaces) return undefined;
  const destination = splitReleaseName(to).namespace;
  if (ref.namespace === destination) return undefined;
  // Either of these shows that the chart names the namespace outright.
  const isAlreadyApart = from !== undefined && splitReleaseName(from).namespace !== ref.namespace;
  const isListedByNew = ledger.itemsFor(ref).some(({ party }) => party.name === to);
  if (isAlreadyApart || isListedByNew) return undefined;
  return (
    `it cannot follow to namespace ${destination}, where Helm would make a new one. ` +
    `If the new chart names namespace ${ref.namespace} outright, pass --across-namespaces`
  );
}

export function statusOf(ledger: Ledger, target: MarkedObject, move: Move): MoveStatus {
  if (hasArrived(target, move)) return { status: 'done' };
  const lacksOnlyTheLabel = move.to !== undefined && target.marks.owner === move.to;
  if (lacksOnlyTheLabel) return { status: 'pending' };
  const notTheirs =
    move.from === undefined ? whyNotFree(ledger, target, move) : whyNotOwned(target, move.from);
  const why = notTheirs ?? whyCannotFollow(ledger, target.ref, move);
  return why ? { status: 'refused', why } : { status: 'pending' };
}
