/** The steps for what an operation drops, and for what its hooks replace. */
import { isContainer, objectKey } from '../../model/objects';
import { isStillUsed } from '../../rules/stop';
import { RESOURCE_POLICY } from '../../sources/helm/marks';
import { mapParallel } from '../../util/parallel';
import type { ClusterView } from '../shared/cluster-view';
import type { Prediction } from '../shared/simulator';
import { listContents, mayHideState } from './contents';
import { keyOf, keysOf, liveObjects, type Planning } from './planning';
import { newStep, type PlanStep, withConcern, withRemark } from './step';

/** Each Namespace is itself listed several kinds at a time. */
const PARALLEL_CONTAINERS = 2;

export interface PlannedDelete {
  step: PlanStep;
  prediction: Prediction;
  isHook: boolean;
}

function stopsUpgrade({ target, verdict, decision }: Prediction, manifest: string): boolean {
  const mayStop = verdict === 'refuse' && decision.action === 'refuse' && decision.stopsUpgrade;
  return mayStop === true && !isStillUsed(target.ref, manifest);
}

function verdictStep(prediction: Prediction, isHook: boolean, manifest: string): PlanStep {
  const { target, verdict, code, mode, decision } = prediction;
  const { rule, message } = decision;
  // A conflict is between two parties, and `protect` keeps a release from its own state.
  const conflict = rule !== 'protected';
  if (!isHook && stopsUpgrade(prediction, manifest)) {
    const why = 'the upgrade would delete it, so Helm fails before it has changed anything';
    return { ...newStep('stop', target.ref, why), rule: 'upgrade-stopped' };
  }
  if (verdict === 'refuse') {
    const consequence = code === 403 ? '; Helm gets a 403' : '';
    return { ...newStep('keep', target.ref, message + consequence), conflict, rule };
  }
  if (verdict === 'would-refuse') {
    const consequence = `; but the guard is in ${mode} mode here`;
    return { ...newStep('delete', target.ref, message + consequence), conflict, rule };
  }
  const ownReason = isHook ? 'a hook replaces it' : 'the release drops it';
  const reason = rule === 'own-delete' ? ownReason : message;
  return { ...newStep('delete', target.ref, reason), rule };
}

/** Adds what the delete would destroy, were it to pass. */
async function withStakes(
  view: ClusterView,
  step: PlanStep,
  { target, loss }: Prediction,
): Promise<PlanStep> {
  const contents = isContainer(target.ref) ? await listContents(view, target) : null;
  const listed = { ...step, contents };
  if (loss) return withConcern(listed, 'loss');
  // A gate must not pass only because it was not allowed to look.
  if (!contents || !mayHideState(target, contents)) return listed;
  return withConcern(withRemark(listed, 'it may hold state that could not be listed'), 'loss');
}

export async function planDeletes({
  view,
  simulator,
  rehearsal,
}: Planning): Promise<PlannedDelete[]> {
  const applied = keysOf(view, rehearsal.applied);
  const hooks = keysOf(view, rehearsal.hooks);
  const spared = keysOf(view, rehearsal.sparedByManifest);
  const dropped = rehearsal.previous.filter((ref) => !applied.has(keyOf(view, ref)));
  const targets = await liveObjects(view, [...dropped, ...rehearsal.hooks]);
  await simulator.surveyFor(rehearsal.inventory, targets);
  const predictions = simulator.deletesDuring(rehearsal.inventory, targets);
  return mapParallel(predictions, PARALLEL_CONTAINERS, async (prediction) => {
    const { ref, object } = prediction.target;
    const isHook = hooks.has(objectKey(ref));
    const isSpared = spared.has(objectKey(ref)) || rehearsal.isSparedLive(object);
    const step =
      isSpared && !isHook
        ? newStep('leave', ref, `Helm leaves it: ${RESOURCE_POLICY} is keep`)
        : await withStakes(view, verdictStep(prediction, isHook, rehearsal.manifest), prediction);
    return { step, prediction, isHook };
  });
}
