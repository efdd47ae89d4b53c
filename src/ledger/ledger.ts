/** Answers for one object, and for what would go along with a Namespace or a CRD. */
import type { Contents, Facts, Subject } from '../model/facts';
import { type Inventory, isHolding, type Item } from '../model/inventory';
import { type MarkedObject, type Survey, unseenObject } from '../model/marks';
import { definedKind, isNamespace, qualifiedKind } from '../model/objects';
import type { Party } from '../model/party';
import { deploysHere, factsAbout } from './facts';
import { Inventories } from './inventories';

/** Their marks are not at hand, so each is taken to bear those of the party that lists it. */
function heldAmong(ledger: Inventories, items: Item[], now: number): Subject[] {
  return items
    .filter(({ hold }) => isHolding(hold, true, now))
    .filter(({ party, object }) => ledger.isTrustedIn(party, object.namespace))
    .map(({ party, object }) => {
      const target = unseenObject(ledger.scopes.resolve(object));
      return { target, facts: { ...factsAbout(ledger, target, now), holders: [party] } };
    });
}

/** The guard may be about to keep one of these, which its container would then take along. */
function droppedAmong(ledger: Inventories, items: Item[], now: number): Subject[] {
  return items
    .filter(({ hold, drops }) => !isHolding(hold, true, now) && drops.some((one) => one.isExpected))
    .filter(({ party, object, hook }) => !hook && ledger.isTrustedIn(party, object.namespace))
    .map(({ object }) => {
      const target = unseenObject(ledger.scopes.resolve(object));
      return { target, facts: { ...factsAbout(ledger, target, now), holders: [] } };
    });
}

function partiesStoredIn(ledger: Inventories, namespace: string, now: number): Party[] {
  const stored = ledger.inventoriesStoredIn(namespace);
  const live = stored.filter(({ storageHold }) => isHolding(storageHold, true, now));
  return live.map(({ party }) => party);
}

/** Undefined for an object of any other kind. */
function contentsOf(
  ledger: Inventories,
  container: MarkedObject,
  now: number,
  survey: Survey | undefined,
): Contents | undefined {
  const { ref, object } = container;
  const kind = definedKind(ref, object);
  if (kind === undefined && !isNamespace(ref)) return undefined;
  const listed = kind === undefined ? ledger.itemsInside(ref.name) : ledger.itemsOfKind(kind);
  // Of a kind that was listed whole, what the survey did not find does not exist.
  const unseen = listed
    .filter((item) => !survey?.kinds.includes(qualifiedKind(item.object)))
    .filter(({ party }) => deploysHere(ledger, party, container));
  const found = survey?.objects ?? [];
  const seen = found.map((target) => ({ target, facts: factsAbout(ledger, target, now) }));
  return {
    objects: [...seen, ...heldAmong(ledger, unseen, now), ...droppedAmong(ledger, unseen, now)],
    recordsOf: kind === undefined ? partiesStoredIn(ledger, ref.name, now) : [],
    failure: survey?.failure,
  };
}

export class Ledger extends Inventories {
  /** For a Namespace or CRD, `survey` adds what the inventories do not know of its contents. */
  factsAbout(target: MarkedObject, now: number, survey?: Survey): Facts {
    const facts = factsAbout(this, target, now);
    facts.contents = contentsOf(this, target, now, survey) ?? facts.contents;
    return facts;
  }

  /** Asks what would be, were this its party's inventory. `ask` must not wait for anything. */
  supposing<Answer>(inventory: Inventory, ask: () => Answer): Answer {
    const real = this.inventoryOf(inventory.party);
    this.put(inventory);
    try {
      return ask();
    } finally {
      if (real) this.put(real);
      else this.remove(inventory.party);
    }
  }
}
