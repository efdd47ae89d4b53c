/** Helm takes what it has dropped for gone. These are the ways it trips over one that stayed. */
import { helmCommand } from '../../sources/helm/tool';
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

function warningAfterDrop(
  planning: Planning,
  { step, prediction }: PlannedDelete,
  isGuarded: boolean,
): string | undefined {
  const { kind } = planning.change;
  // When an upgrade fails, the guard lists in that revision whatever it would keep.
  const isMended = isGuarded && prediction.verdict === 'refuse';
  if (kind === 'manifest' && !isMended) {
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
  const warning = stays && !isHook && warningAfterDrop(planning, planned, isGuarded);
  return warning ? withWarning(step, warning) : step;
}

/** For an object that a rollback lists again, and that is still there. */
export function warnOfReturn(planning: Planning, step: PlanStep): PlanStep {
  const failure = 'Helm 3 fails to roll back onto an object that the latest revision does not list';
  return withWarning(step, `${failure}. ${secondRollback(planning)}`);
}
