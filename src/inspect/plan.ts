/** Says what a Helm operation would delete and take, and what the guard would make of that. */
import { readLiveObject } from '../kube/live-object';
import { type Claims, takersOf } from '../model/claims';
import type { MarkedObject } from '../model/marks';
import { objectKey, type ObjectRef, qualifiedKind } from '../model/objects';
import { describeParty, includesParty, type Party } from '../model/party';
import { RESOURCE_POLICY } from '../sources/helm/marks';
import { type Change, type Rehearsal, rehearse } from '../sources/helm/rehearsal';
import type { NamedRelease } from '../sources/helm/release-lookup';
import { withMarks } from '../sources/marks';
import { mapParallel } from '../util/parallel';
import { summarise } from '../util/text';
import type { ClusterView } from './cluster-view';
import { IMAGINARY_USER, type Prediction, Simulator } from './simulator';

const PARALLEL_READS = 8;

/** What `release-guard plan -o json` prints. */
export interface PlanStep {
  action: 'delete' | 'keep' | 'leave' | 'take' | 'adopt';
  object: ObjectRef;
  conflict: boolean;
  /** The guard's rule, for a delete. */
  rule: string | null;
  message: string;
}

export interface Plan {
  steps: PlanStep[];
  /** The kinds in the manifest that the cluster does not serve. */
  unservedKinds: string[];
}

/** Those of the listed objects that exist, each once. */
async function liveObjects(view: ClusterView, listed: ObjectRef[]): Promise<MarkedObject[]> {
  const located = listed.flatMap((ref) => view.discovery.locate(ref) ?? []);
  const byKey = new Map(located.map((one) => [objectKey(one.ref), one]));
  const found = await mapParallel([...byKey.values()], PARALLEL_READS, async (one) => {
    const object = await readLiveObject(view.api, one);
    return object ? [withMarks(one.ref, object)] : [];
  });
  return found.flat();
}

function keysOf({ ledger }: ClusterView, listed: ObjectRef[]): Set<string> {
  return new Set(listed.map((ref) => objectKey(ledger.scopes.resolve(ref))));
}

function deleteStep(object: ObjectRef, prediction: Prediction, isHook: boolean): PlanStep {
  const { verdict, code, mode, decision } = prediction;
  const { rule, message } = decision;
  if (verdict === 'refuse') {
    const consequence = code === 403 ? '; Helm gets a 403' : '';
    return { action: 'keep', object, conflict: true, rule, message: message + consequence };
  }
  if (verdict === 'would-refuse') {
    const consequence = `; but the guard is in ${mode} mode here`;
    return { action: 'delete', object, conflict: true, rule, message: message + consequence };
  }
  const ownReason = isHook ? 'a hook replaces it' : 'the release drops it';
  const reason = rule === 'own-delete' ? ownReason : message;
  return { action: 'delete', object, conflict: false, rule, message: reason };
}

function leaveStep(object: ObjectRef): PlanStep {
  const message = `Helm leaves it: ${RESOURCE_POLICY} is keep`;
  return { action: 'leave', object, conflict: false, rule: null, message };
}

async function deleteSteps(
  view: ClusterView,
  simulator: Simulator,
  rehearsal: Rehearsal,
): Promise<PlanStep[]> {
  const applied = keysOf(view, rehearsal.applied);
  const hooks = keysOf(view, rehearsal.hooks);
  const spared = keysOf(view, rehearsal.sparedByManifest);
  const dropped = rehearsal.previous.filter(
    (ref) => !applied.has(objectKey(view.ledger.scopes.resolve(ref))),
  );
  const targets = await liveObjects(view, [...dropped, ...rehearsal.hooks]);
  await simulator.surveyFor(rehearsal.inventory, targets);
  const predictions = simulator.deletesDuring(rehearsal.inventory, targets);
  return predictions.map((prediction) => {
    const { ref, object } = prediction.target;
    const isHook = hooks.has(objectKey(ref));
    const isSpared = spared.has(objectKey(ref)) || rehearsal.isSparedLive(object);
    return isSpared && !isHook ? leaveStep(ref) : deleteStep(ref, prediction, isHook);
  });
}

/** Who has a claim on the object now, and would lose it to the party. */
function losersTo(party: Party, claims: Claims, ownTrackers: readonly string[]): string[] {
  // Marks that already name this party are how a move is agreed on.
  if (claims.owner === party.name) return [];
  const holders = claims.holders.map((holder) => holder.name);
  const takers = takersOf(claims).filter((tracker) => !ownTrackers.includes(tracker));
  const claimants = new Set([claims.owner ?? [], holders, takers].flat());
  return [...claimants].filter((name) => name !== party.name);
}

function takeoverStep(
  party: Party,
  object: ObjectRef,
  claims: Claims,
  ownTrackers: readonly string[],
): PlanStep | undefined {
  const losers = losersTo(party, claims, ownTrackers);
  if (losers.length > 0) {
    const message = `it would be taken from ${summarise(losers.map(describeParty))}`;
    return { action: 'take', object, conflict: true, rule: null, message };
  }
  if (includesParty(claims.holders, party)) return undefined;
  const message = claims.owner
    ? 'it is already marked for this release'
    : 'it exists with no owner, so Helm needs --take-ownership';
  return { action: 'adopt', object, conflict: false, rule: null, message };
}

async function takeoverSteps(
  view: ClusterView,
  simulator: Simulator,
  { inventory, applied }: Rehearsal,
): Promise<PlanStep[]> {
  const items = new Map(
    inventory.items.map((item) => [objectKey(view.ledger.scopes.resolve(item.object)), item]),
  );
  const targets = await liveObjects(view, applied);
  return targets.flatMap((target) => {
    const ownTrackers = items.get(objectKey(target.ref))?.ownTrackers ?? [];
    const claims = simulator.claimsOn(target);
    return takeoverStep(inventory.party, target.ref, claims, ownTrackers) ?? [];
  });
}

export async function plan(
  view: ClusterView,
  release: NamedRelease,
  change: Change,
  now: number,
): Promise<Plan> {
  // The server reads a release's past whenever one of its operations is unfinished.
  await view.pastReader.read([release.party]);
  const rehearsal = await rehearse(view, release, change, { user: IMAGINARY_USER, now });
  const simulator = new Simulator(view, now);
  const deletes = await deleteSteps(view, simulator, rehearsal);
  const takeovers = await takeoverSteps(view, simulator, rehearsal);
  const listed = [...rehearsal.applied, ...(change.kind === 'uninstall' ? rehearsal.previous : [])];
  const unserved = listed.filter((ref) => !view.discovery.typeOf(ref)).map(qualifiedKind);
  return { steps: [...deletes, ...takeovers], unservedKinds: [...new Set(unserved)] };
}
