/** What becomes of the claims that an operation deletes, itself or through a cascade. */
import { getIfExists, ignoring, listAll } from '../../kube/requests';
import { claimsPath, volumePath } from '../../kube/volumes';
import { holdersAgainst } from '../../model/facts';
import { type Claim, lengthOfGrace, type Volume, volumeRef } from '../../model/grace';
import type { MarkedObject } from '../../model/marks';
import { describeObject, isClaim, isNamespace, namespaceOf, volumeOf } from '../../model/objects';
import { describeParties, includesParty } from '../../model/party';
import { getsGrace, policyAtStake } from '../../rules/grace/claims';
import { withMarks } from '../../sources/marks';
import { mapParallel } from '../../util/parallel';
import { summarise } from '../../util/text';
import { formatAge, SECOND } from '../../util/time';
import { IMAGINARY_USER } from '../shared/simulator';
import type { PlannedDelete } from './deletes';
import { PARALLEL_READS, type Planning } from './planning';
import { newStep, type PlanStep, withConcern, withRemark } from './step';

async function claimsIn({ view }: Planning, namespaces: string[]): Promise<MarkedObject[]> {
  const lists = await mapParallel(namespaces, PARALLEL_READS, async (namespace) => {
    const claims = (await ignoring([403], listAll<Claim>(view.api, claimsPath(namespace)))) ?? [];
    const type = { group: '', kind: 'PersistentVolumeClaim', namespace };
    return claims.map((claim) => withMarks({ ...type, name: claim.metadata.name ?? '' }, claim));
  });
  return lists.flat();
}

/** A user who may not read volumes is promised nothing. */
async function graceOn(
  { view, simulator }: Planning,
  claim: MarkedObject,
): Promise<PlanStep['grace']> {
  if (!getsGrace(view.policy, claim, IMAGINARY_USER)) return [];
  const name = volumeOf(claim.ref, claim.object) ?? '';
  const volume = await ignoring([403], getIfExists<Volume>(view.api, volumePath(name)));
  if (!volume || !policyAtStake(claim.object, withMarks(volumeRef(volume), volume))) return [];
  const length = lengthOfGrace(volume, view.policy.grace, simulator.now);
  return [{ volume: name, seconds: Math.floor(length / SECOND) }];
}

async function withGrace(
  planning: Planning,
  step: PlanStep,
  claims: MarkedObject[],
): Promise<PlanStep> {
  const grace = (await mapParallel(claims, PARALLEL_READS, (one) => graceOn(planning, one))).flat();
  if (grace.length === 0) return step;
  const periods = grace.map(
    ({ volume, seconds }) => `${volume} for ${formatAge(seconds * SECOND)}`,
  );
  return withRemark({ ...step, grace }, `a grace retains volume ${summarise(periods)}`);
}

/** The garbage collector deletes a claim once all its owners have gone. */
async function cascadeStep(
  planning: Planning,
  claim: MarkedObject,
  going: MarkedObject[],
): Promise<PlanStep[]> {
  const owners = (claim.object.metadata.ownerReferences ?? []).map(({ uid }) =>
    going.find(({ object }) => object.metadata.uid === uid),
  );
  const [owner] = owners;
  if (!owner || owners.includes(undefined)) return [];
  const cause = `it goes along with ${describeObject(owner.ref)}`;
  const { view, simulator, rehearsal } = planning;
  const facts = view.ledger.supposing(rehearsal.inventory, () => simulator.factsAbout(claim));
  const holders = holdersAgainst(facts, 'GitOps');
  if (holders.length === 0) {
    const step = withConcern(newStep('delete', claim.ref, cause), 'loss');
    return [await withGrace(planning, step, [claim])];
  }
  const step = newStep('keep', claim.ref, `${cause}, but is held by ${describeParties(holders)}`);
  const conflict = !includesParty(holders, rehearsal.inventory.party);
  return [withConcern({ ...step, rule: 'cascade', conflict }, 'loss')];
}

/** Adds each delete's grace, and a step for each claim that a deleted owner would take along. */
export async function planClaims(
  planning: Planning,
  deletes: PlannedDelete[],
): Promise<{ deletes: PlannedDelete[]; cascades: PlanStep[] }> {
  const passing = deletes.filter(({ step }) => step.action === 'delete');
  const going = passing.map(({ prediction }) => prediction.target);
  const namespaces = new Set(going.map(({ ref }) => namespaceOf(ref)).filter(Boolean));
  const claims = await claimsIn(planning, [...namespaces]);
  const claimsOf = (target: MarkedObject): MarkedObject[] => {
    if (isClaim(target.ref)) return [target];
    return claims.filter(({ ref }) => isNamespace(target.ref) && ref.namespace === target.ref.name);
  };
  const listed = deletes.map(({ prediction }) => prediction.target.object.metadata.uid);
  const unlisted = claims.filter(({ object }) => !listed.includes(object.metadata.uid));
  const cascades = await mapParallel(unlisted, PARALLEL_READS, (one) =>
    cascadeStep(planning, one, going),
  );
  const graced = await mapParallel(deletes, PARALLEL_READS, async (planned) => {
    const lost = passing.includes(planned) ? claimsOf(planned.prediction.target) : [];
    return { ...planned, step: await withGrace(planning, planned.step, lost) };
  });
  return { deletes: graced, cascades: cascades.flat() };
}
