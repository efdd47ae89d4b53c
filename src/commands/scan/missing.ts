/**
 * Finds the objects that a party holds, and that the lists did not show.
 *
 * A Kustomization does not say what Flux was told to ignore, nor an Application's history where it
 * deployed. So an object that never existed here can be reported too.
 */
import type { ResourceType } from '../../kube/discovery';
import type { Finding } from '../../model/finding';
import { unseenObject } from '../../model/marks';
import {
  describeObject,
  howToRecover,
  isClaim,
  isContainer,
  isNamespace,
  objectKey,
  qualifiedKind,
  runsToCompletion,
  type ObjectRef,
} from '../../model/objects';
import {
  describeParties,
  includesParty,
  isRelease,
  namesOf,
  type Party,
  restorerAmong,
} from '../../model/party';
import type { ClusterView } from '../shared/cluster-view';
import type { RolloutWatch } from './rollouts';

interface Absence {
  ref: ObjectRef;
  holders: Party[];
}

/** The fix for a Namespace also brings back what the same party had in it. */
function withoutContents(absences: Absence[]): Absence[] {
  const namespaces = absences.filter(({ ref }) => isNamespace(ref));
  const restorers = new Map(namespaces.map((one) => [one.ref.name, restorerAmong(one.holders)]));
  return absences.filter(({ ref, holders }) => {
    const restorer = restorers.get(ref.namespace);
    return !restorer || !includesParty(holders, restorer);
  });
}

/** A GitOps tool knows nothing of the volume that a claim had, and would give it an empty one. */
export function fixForLoss(restorer: Party, ref: ObjectRef): string {
  const command = restorer.tool.restoreCommand(restorer, ref);
  if (!isClaim(ref) || isRelease(restorer)) return command;
  return `${command}  # first look for its volume: ${howToRecover(ref)}`;
}

function findingsOf({ ref, holders }: Absence): Finding[] {
  const restorer = restorerAmong(holders);
  if (!restorer) return [];
  const extent = isContainer(ref) ? 'is gone with its contents' : 'is gone';
  const message = `${describeObject(ref)} is held by ${describeParties(holders)} but ${extent}`;
  const fix = fixForLoss(restorer, ref);
  return [{ type: 'missing', object: ref, releases: namesOf(holders), message, fix }];
}

export class MissingObjects {
  private readonly absences: Absence[] = [];

  constructor(
    private readonly view: ClusterView,
    private readonly rollouts: RolloutWatch,
    private readonly now: number,
  ) {}

  /** Call this only for a kind that was listed whole, in `namespace` or else everywhere. */
  noteList(type: ResourceType, namespace: string | undefined, seenKeys: Set<string>): void {
    const { ledger } = this.view;
    const items = ledger.itemsOfKind(qualifiedKind(type));
    const listed = items.map(({ object }) => ledger.scopes.resolve(object));
    for (const [key, ref] of new Map(listed.map((one) => [objectKey(one), one]))) {
      const wasLookedFor = !namespace || ref.namespace === namespace;
      if (!wasLookedFor || seenKeys.has(key) || runsToCompletion(ref)) continue;
      // With no marks to say otherwise, a party that deploys elsewhere is no holder here.
      const { holders } = ledger.factsAbout(unseenObject(ref), this.now);
      const makers = holders.filter((holder) => this.rollouts.hadMade(holder, ref));
      if (makers.length > 0) this.absences.push({ ref, holders: makers });
    }
  }

  /** Call this after the last list. A release that was left behind misses nothing. */
  async findings(isLeftBehind: (party: Party) => boolean): Promise<Finding[]> {
    const parties = this.absences.flatMap(({ holders }) => holders);
    const atRest = await this.rollouts.end(parties.filter((party) => !isLeftBehind(party)));
    const confirmed = this.absences.map(({ ref, holders }) => ({
      ref,
      holders: holders.filter((party) => !isLeftBehind(party) && atRest.get(party.id)?.made(ref)),
    }));
    return withoutContents(confirmed).flatMap(findingsOf);
  }
}
