/**
 * Asks the server's own rules about deletes that have not happened. To imagine an operation, it
 * swaps that party's inventory in the ledger and changes nothing else, so it cannot disagree.
 */
import type { Ledger } from '../ledger/ledger';
import type { Claims } from '../model/claims';
import type { Drop, Inventory, Item } from '../model/inventory';
import type { MarkedObject } from '../model/marks';
import type { Party } from '../model/party';
import type { DeleteRequest } from '../model/request';
import type { Mode } from '../policy/policy';
import { judge, type Knowledge } from '../rules/judge';
import type { Outcome } from '../rules/mode';

/** No stamp bears this name, and no exemption. */
export const IMAGINARY_USER = 'release-guard:what-if';

export interface Prediction extends Outcome {
  target: MarkedObject;
  mode: Mode;
}

export class Simulator {
  constructor(
    private readonly knowledge: Knowledge & { ledger: Ledger },
    readonly now: number,
  ) {}

  claimsOn(target: MarkedObject): Claims {
    return this.knowledge.ledger.claims(target, this.now);
  }

  /** The verdict if someone who runs no operation deleted the object. */
  directDelete(target: MarkedObject): Prediction {
    const request: DeleteRequest = {
      operation: 'DELETE',
      id: '',
      ref: target.ref,
      version: '',
      user: IMAGINARY_USER,
      groups: [],
      dryRun: true,
      fieldManager: undefined,
      stored: target,
    };
    const { mode, outcomes } = judge(this.knowledge, request, this.now);
    const [outcome] = outcomes;
    if (!outcome) throw new Error('a DELETE always has a decision');
    return { ...outcome, target, mode };
  }

  /** The verdicts on the deletes of an operation, which the imaginary user runs. */
  deletesDuring(inventory: Inventory, targets: MarkedObject[]): Prediction[] {
    const { ledger } = this.knowledge;
    const real = ledger.inventoryOf(inventory.party);
    ledger.put(inventory);
    try {
      return targets.map((target) => this.directDelete(target));
    } finally {
      if (real) ledger.put(real);
      else ledger.remove(inventory.party);
    }
  }

  /** The verdict if the party dropped this one object now. */
  deleteBy(party: Party, target: MarkedObject): Prediction {
    const [prediction] = this.deletesDuring(this.inventoryDropping(party, target), [target]);
    if (!prediction) throw new Error('each delete has a prediction');
    return prediction;
  }

  private inventoryDropping(party: Party, { ref }: MarkedObject): Inventory {
    const { ledger } = this.knowledge;
    const real = ledger.inventoryOf(party) ?? { party, items: [], storageHold: undefined };
    const listed = ledger.itemsFor(ref).filter((item) => item.party.id === party.id);
    const undeployedSince = listed[0]?.undeployedSince;
    const dropped: Item = {
      party,
      object: ref,
      hold: undefined,
      drops: [this.imaginaryDrop(undeployedSince)],
      hook: undefined,
      undeployedSince,
      ownTrackers: listed.flatMap((item) => item.ownTrackers),
    };
    const others = real.items.filter((item) => !listed.includes(item));
    return { ...real, items: [...others, dropped] };
  }

  private imaginaryDrop(undeployedSince: number | undefined): Drop {
    return {
      user: IMAGINARY_USER,
      writtenAt: this.now,
      hasFailed: false,
      until: Infinity,
      forHook: false,
      undeployedSince,
    };
  }
}
