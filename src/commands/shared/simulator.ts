/**
 * Asks the server's own rules about deletes that have not happened. To imagine an operation, it
 * swaps that party's inventory in the ledger and changes nothing else, so it cannot disagree.
 */
import type { Ledger } from '../../ledger/ledger';
import type { Facts } from '../../model/facts';
import type { Drop, Inventory, Item } from '../../model/inventory';
import type { MarkedObject, Survey } from '../../model/marks';
import { isContainer, objectKey, qualifiedKind } from '../../model/objects';
import { isGitOps, type Party } from '../../model/party';
import { imaginedDelete } from '../../model/request';
import type { Mode } from '../../policy/policy';
import { type Loss, lossOf } from '../../rules/delete/loss';
import { kindsForGitOps } from '../../rules/inquiries';
import { judge, type Knowledge } from '../../rules/judge';
import type { Outcome } from '../../rules/judgement';
import { type PastReader, releasesOfUnknownTenure } from '../../sources/helm/watch/past-reader';
import type { Surveyor } from '../../sources/surveyor';
import { MINUTE } from '../../util/time';

/** No stamp bears this name, and no exemption. */
export const IMAGINARY_USER = 'release-guard:what-if';

export interface Prediction extends Outcome {
  target: MarkedObject;
  mode: Mode;
  /** The state that the party would destroy if the delete went through, whatever the verdict. */
  loss: Loss | undefined;
}

export interface SimulatorParts extends Knowledge {
  ledger: Ledger;
  /** Without one, the ledger alone says what is inside a Namespace or CRD. */
  surveyor?: Surveyor;
  pastReader?: PastReader;
}

const SURVEY_TIMEOUT = MINUTE;

function surveyKey({ party }: Inventory, { ref }: MarkedObject): string {
  return `${party.id} ${objectKey(ref)}`;
}

export class Simulator {
  private readonly surveys = new Map<string, Survey | undefined>();

  constructor(
    private readonly knowledge: SimulatorParts,
    readonly now: number,
  ) {}

  factsAbout(target: MarkedObject): Facts {
    return this.knowledge.ledger.factsAbout(target, this.now);
  }

  /** The verdict if someone who runs no operation deleted the object. */
  directDelete(target: MarkedObject): Prediction {
    return this.judgeDelete(target);
  }

  /**
   * Reads the past of the releases that share the object with a GitOps tool, as the server would.
   */
  async learnTenures(target: MarkedObject, survey?: Survey): Promise<void> {
    const { ledger, pastReader } = this.knowledge;
    const facts = ledger.factsAbout(target, this.now, survey);
    const releases = releasesOfUnknownTenure(ledger, target, facts);
    if (releases.length > 0) await pastReader?.read(releases);
  }

  /** Looks into each Namespace and CRD, as the server would if this party deleted it. */
  async surveyFor(inventory: Inventory, targets: MarkedObject[]): Promise<void> {
    for (const target of targets.filter(({ ref }) => isContainer(ref))) {
      const deadline = Date.now() + SURVEY_TIMEOUT;
      const kinds = isGitOps(inventory.party)
        ? kindsForGitOps(this.knowledge.ledger, target.ref.name)
        : inventory.items.map((item) => qualifiedKind(item.object));
      const survey = await this.knowledge.surveyor?.survey(target, kinds, deadline);
      this.surveys.set(surveyKey(inventory, target), survey);
      await this.learnTenures(target, survey);
    }
  }

  private judgeDelete(target: MarkedObject, by?: Inventory): Prediction {
    const survey = by && this.surveys.get(surveyKey(by, target));
    const request = imaginedDelete(target, IMAGINARY_USER, []);
    const { situation, mode, outcomes } = judge(this.knowledge, request, this.now, survey);
    const [outcome] = outcomes;
    if (!outcome) throw new Error('a DELETE always has a decision');
    const deleting = { ...situation, request };
    const operation = situation.facts.droppers.find(({ party }) => party.id === by?.party.id);
    const loss = lossOf(deleting, { party: by?.party, operation });
    return { ...outcome, target, mode, loss };
  }

  /** The verdicts on the deletes of an operation, which the imaginary user runs. */
  deletesDuring(inventory: Inventory, targets: MarkedObject[]): Prediction[] {
    return this.knowledge.ledger.supposing(inventory, () =>
      targets.map((target) => this.judgeDelete(target, inventory)),
    );
  }

  /** The verdict if the party dropped this one object now. */
  deleteBy(party: Party, target: MarkedObject): Prediction {
    const [prediction] = this.deletesDuring(this.inventoryDropping(party, target), [target]);
    if (!prediction) throw new Error('each delete has a prediction');
    return prediction;
  }

  /** The party's inventory, were it dropping this one object now. */
  inventoryDropping(party: Party, { ref }: MarkedObject): Inventory {
    const { ledger } = this.knowledge;
    const empty = { party, items: [], storageHold: undefined, blindDrops: [] };
    const real = ledger.inventoryOf(party) ?? empty;
    const listed = ledger.itemsFor(ref).filter((item) => item.party.id === party.id);
    const undeployedSince = listed[0]?.undeployedSince;
    const isExpected = party.tool.announcesPrunes !== 'never';
    const verb = isGitOps(party) ? undefined : 'upgrade';
    const dropped: Item = {
      party,
      object: ref,
      hold: undefined,
      drops: [{ ...this.imaginaryDrop(undeployedSince), isExpected, verb }],
      hook: undefined,
      undeployedSince,
      ownTrackers: listed.flatMap((item) => item.ownTrackers),
      tenure: listed[0]?.tenure,
    };
    const others = real.items.filter((item) => !listed.includes(item));
    return { ...real, items: [...others, dropped] };
  }

  private imaginaryDrop(undeployedSince: number | undefined): Drop {
    return {
      user: IMAGINARY_USER,
      writtenAt: this.now,
      progress: 'running',
      until: Infinity,
      isExpected: true,
      isCertain: true,
      forHook: false,
      undeployedSince,
    };
  }
}
