import { adviceOf, type AuditEntry } from '../../audit/entry';
import type { StoredDecision } from '../../audit/stored-decision';
import { gracesOf } from '../../kube/volumes';
import type { Ledger } from '../../ledger/ledger';
import { type Facts, isGivenUp, ownerHolds } from '../../model/facts';
import { type Graced, isWaiting, periodOf } from '../../model/grace';
import { managersOf } from '../../model/managed-fields';
import { type MarkedObject, unseenObject } from '../../model/marks';
import { howToRecover, type ObjectRef } from '../../model/objects';
import { namesOf, type Party, restorerAmong } from '../../model/party';
import { activeOverride } from '../../rules/override';
import { newRelease } from '../../sources/helm/tool';
import { distinctBy } from '../../util/groups';
import { shellWord } from '../../util/text';
import { formatTime } from '../../util/time';
import { fixForLoss } from '../scan/missing';
import type { ClusterView } from '../shared/cluster-view';
import { type Deletion, deletionIn, findDeletion, mentions } from '../shared/deletion';
import { StoredManifests } from '../shared/helm/stored-manifests';
import { type Prediction, Simulator, type SimulatorParts } from '../shared/simulator';

interface PredictedDelete extends Pick<
  AuditEntry,
  'verdict' | 'rule' | 'code' | 'message' | 'advice'
> {
  /** Null for a direct delete. */
  by: string | null;
}

/** What `release-guard explain -o json` prints, with the past decisions beside it. */
export interface Explanation {
  object: ObjectRef & { uid: string | undefined };
  exists: boolean;
  owner: string | null;
  /** Whether the owner has tried to delete it, so that its marks no longer protect it. */
  surrendered: boolean;
  trackers: string[];
  holders: string[];
  dropping: string[];
  finalizers: { name: string; managers: string[] }[];
  override: { until: string; reason: string | undefined } | null;
  deletes: PredictedDelete[];
}

export interface LossExplanation extends Explanation {
  /** Null if the trail has nothing on how it went. */
  deleted: Deletion | null;
  /** The command that brings it back, if a party holds it or a stored revision lists it. */
  fix: string | null;
  /** For a claim whose volume is in its grace. `until` is null while that has no end yet. */
  retained: { volume: string; until: string | null } | null;
}

/** Marks give only a name. Among twins, the owner is the one that holds the object. */
function ownerParties(ledger: Ledger, facts: Facts): Party[] {
  const { owner, holders } = facts;
  if (!owner) return [];
  if (ownerHolds(facts)) return holders.filter((holder) => holder.name === owner);
  return [ledger.partiesNamed(owner)[0] ?? newRelease(owner)];
}

function predictedDelete(by: string | null, prediction: Prediction): PredictedDelete {
  const { verdict, code, decision } = prediction;
  const mode = verdict === 'refuse' ? 'enforce' : 'warn';
  const advice = decision.action === 'refuse' ? adviceOf(decision, mode) : undefined;
  return { by, verdict, rule: decision.rule, code, message: decision.message, advice };
}

export async function explainObject(
  knowledge: SimulatorParts,
  target: MarkedObject,
  now: number,
): Promise<Explanation> {
  const { metadata } = target.object;
  const simulator = new Simulator(knowledge, now);
  await simulator.learnTenures(target);
  const facts = simulator.factsAbout(target);
  const dropping = facts.droppers.filter((one) => one.isExpected).map((one) => one.party);
  const involved = [...ownerParties(knowledge.ledger, facts), ...facts.holders, ...dropping];
  const parties = distinctBy(involved, (party) => party.id);
  for (const party of parties) {
    await simulator.surveyFor(simulator.inventoryDropping(party, target), [target]);
  }
  const override = activeOverride(metadata, now);
  return {
    object: { ...target.ref, uid: metadata.uid },
    exists: true,
    owner: facts.owner ?? null,
    surrendered: isGivenUp(facts),
    trackers: namesOf(facts.trackers),
    holders: namesOf(facts.holders),
    dropping: namesOf(dropping),
    finalizers: (metadata.finalizers ?? []).map((name) => ({
      name,
      managers: managersOf(metadata, { section: 'finalizers', key: name }),
    })),
    override: override ? { until: formatTime(override.until), reason: override.reason } : null,
    deletes: [
      ...parties.map((party) => predictedDelete(party.name, simulator.deleteBy(party, target))),
      predictedDelete(null, simulator.directDelete(target)),
    ],
  };
}

/** The release that dropped the object may still store a revision that lists it. */
async function fixForDropped(
  { api, ledger, releases }: ClusterView,
  ref: ObjectRef,
  deletion: Deletion | undefined,
): Promise<string | null> {
  const history = releases.all().find(({ party }) => party.name === deletion?.actor);
  if (!history) return null;
  const stored = await new StoredManifests(api, ledger.scopes).findIfReadable(history, ref);
  if (!stored) return null;
  return `${howToRecover(ref)} --release ${shellWord(history.party.name)}`;
}

function retentionOf(graced: Graced): LossExplanation['retained'] {
  const end = periodOf(graced)?.end;
  return { volume: graced.volume.metadata.name ?? '', until: end ? formatTime(end) : null };
}

/** For an object that is gone. Undefined if nobody holds it and no decision mentions it. */
export async function explainLoss(
  view: ClusterView,
  decisions: StoredDecision[],
  ref: ObjectRef,
  now: number,
): Promise<LossExplanation | undefined> {
  const { holders } = view.ledger.factsAbout(unseenObject(ref), now);
  const restorer = restorerAmong(holders);
  const graced = (await gracesOf(view.api, ref)).findLast(isWaiting);
  const isMentioned = decisions.some((decision) => mentions(decision, ref));
  if (!restorer && !graced && !isMentioned) return undefined;
  const deletion = graced ? deletionIn(graced, decisions) : findDeletion(view, decisions, ref);
  const fixElsewhere = async (): Promise<string | null> =>
    restorer ? fixForLoss(restorer, ref) : fixForDropped(view, ref, deletion);
  return {
    object: { ...ref, uid: undefined },
    exists: false,
    owner: null,
    surrendered: false,
    trackers: [],
    holders: namesOf(holders),
    dropping: [],
    finalizers: [],
    override: null,
    deletes: [],
    deleted: deletion ?? null,
    fix: graced ? howToRecover(ref) : await fixElsewhere(),
    retained: graced ? retentionOf(graced) : null,
  };
}
