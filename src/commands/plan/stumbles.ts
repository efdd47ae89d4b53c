/** Helm takes what it has dropped for gone. These are the ways it trips over one that stayed. */
import type { MarkedObject } from '../../model/marks';
import { helmCommand } from '../../sources/helm/tool';
import { wasTransferredFrom } from '../shared/transferred';
import type { PlannedDelete } from './deletes';
import type { Planning } from './planning';
import { type PlanStep, withConcern } from './step';

function withWarning(step: PlanStep, warning: string): PlanStep {
  return { ...withConcern(step, 'stumble'), warnings: [...step.warnings, warning] };
}

/** The failed rollback is stored as a revision that lists the object, so the next one passes. */
function secondRollback({ rehearsal }: Planning): string {
  const command = helmCommand(rehearsal.inventory.party, 'rollback', String(rehearsal.goodVersion));
  return `A second rollback mends that, and marks the object for this release again: ${command}`;
}

/** Helm 4 applies on the server, where it may not change a mark that `transfer` has set. */
function warnOfConflict({ rehearsal }: Planning, step: PlanStep, target: MarkedObject): PlanStep {
  const { party } = rehearsal.inventory;
  if (!target.marks.owner || !wasTransferredFrom(party.name, target)) return step;
  const command = helmCommand(
    party,
    'rollback',
    String(rehearsal.goodVersion),
    '--force-conflicts',
  );
  const failure = "Helm 4's rollback fails on a conflict with the marks of a transfer";
  const warning = `${failure}. This passes, and undoes the transfer: ${command}`;
  return { ...step, warnings: [...step.warnings, warning] };
}

function warningAfterDrop(
  planning: Planning,
  { step, prediction }: PlannedDelete,
): string | undefined {
  const { kind } = planning.change;
  if (kind === 'manifest') {
    return (
      "if this upgrade fails, Helm 3's rollback (--atomic, or atomic = true in Terraform) fails " +
      `on an object that stayed, and the broken revision stays live. ${secondRollback(planning)}`
    );
  }
  // Helm does not wait for what it leaves by itself, nor after a 403, which has already failed it.
  const isAwaited = kind === 'uninstall' && step.action === 'keep' && prediction.code === 404;
  if (!isAwaited) return undefined;
  return (
    'helm uninstall --wait waits for a kept object until its timeout, and then fails. ' +
    'Do not pass --wait'
  );
}

/** For an object that the operation drops. Without the guard, only Helm itself leaves one. */
export function warnOfDrop(
  planning: Planning,
  planned: PlannedDelete,
  isGuarded: boolean,
): PlanStep {
  const { step, isHook } = planned;
  const stays = step.action === 'leave' || (step.action === 'keep' && isGuarded);
  const warning = stays && !isHook && warningAfterDrop(planning, planned);
  if (!warning) return step;
  const warned = withWarning(step, warning);
  const isUpgrade = planning.change.kind === 'manifest';
  return isUpgrade ? warnOfConflict(planning, warned, planned.prediction.target) : warned;
}

/** For an object that a rollback lists again, and that is still there. */
export function warnOfReturn(planning: Planning, step: PlanStep, target: MarkedObject): PlanStep {
  const failure = 'Helm 3 fails to roll back onto an object that the latest revision does not list';
  const warned = withWarning(step, `${failure}. ${secondRollback(planning)}`);
  return warnOfConflict(planning, warned, target);
}
