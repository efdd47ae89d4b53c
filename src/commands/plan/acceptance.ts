/** Takes the conflict off the deletes that finish a transfer, where the guard keeps the object. */
import { takersOf } from '../../model/facts';
import type { MarkedObject } from '../../model/marks';
import {
  definedKind,
  describeObject,
  isNamespace,
  type ObjectRef,
  qualifiedKind,
} from '../../model/objects';
import { describeParty, describeRelease, withoutNamesakes } from '../../model/party';
import type { Policy } from '../../policy/policy';
import { summarise } from '../../util/text';
import { confirmInstallation, type Installation, whyNotEnforced } from '../shared/enforcement';
import { wasTransferredFrom } from '../shared/transferred';
import type { PlannedDelete } from './deletes';
import type { Planning } from './planning';
import { type PlanStep, withRemark } from './step';

function whyContested(
  { simulator, rehearsal }: Planning,
  target: MarkedObject,
): string | undefined {
  const facts = simulator.factsAbout(target);
  // Whoever has taken up a disowned object is its one successor.
  if (!facts.owner) return undefined;
  const holders = facts.holders.filter(({ id }) => id !== rehearsal.inventory.party.id);
  const contenders = withoutNamesakes([...holders, ...takersOf(facts)]);
  const others = contenders.filter(({ name }) => name !== facts.owner);
  if (others.length === 0) return undefined;
  return `it is also contested by ${summarise(others.map(describeParty))}`;
}

function contains({ ref, object }: MarkedObject, inner: ObjectRef): boolean {
  if (isNamespace(ref)) return inner.namespace === ref.name;
  return definedKind(ref, object) === qualifiedKind(inner);
}

function whyNotKept({ step }: PlannedDelete, all: PlannedDelete[]): string | undefined {
  if (step.action !== 'keep') return 'the guard would not keep it';
  if (step.rule !== 'foreign-owner' && step.rule !== 'disowned') return 'another party wants it';
  const container = all.find(
    (other) => other.step.action === 'delete' && contains(other.prediction.target, step.object),
  );
  return container && `it would go with ${describeObject(container.step.object)}`;
}

function whyPolicyFails(policy: Policy, object: ObjectRef): string | undefined {
  if (policy.refusal === 'fail') return 'the policy says refusal: fail, which makes Helm fail';
  return whyNotEnforced(policy, [object]);
}

/** The plan may have been made with a policy from a file, but the installed one will decide. */
function whyGuardFails(
  installation: Installation,
  planned: Policy,
  object: ObjectRef,
): string | undefined {
  if ('doubt' in installation) return installation.doubt;
  return whyPolicyFails(installation.policy, object) ?? whyPolicyFails(planned, object);
}

function accepted(step: PlanStep, { marks }: MarkedObject): PlanStep {
  const destination = marks.owner ? `to ${describeRelease(marks.owner)}` : 'out of Helm';
  const message = `it was transferred ${destination}, and the guard keeps it`;
  // It lives on with its new owner, so nothing in it is at stake.
  return { ...step, message, conflict: false, accepted: true, concerns: [], contents: null };
}

export async function acceptTransfers(
  planning: Planning,
  deletes: PlannedDelete[],
): Promise<PlannedDelete[]> {
  const { view, rehearsal } = planning;
  const finishesTransfer = ({ step, prediction, isHook }: PlannedDelete): boolean =>
    step.action !== 'leave' &&
    !isHook &&
    wasTransferredFrom(rehearsal.inventory.party.name, prediction.target);
  if (!deletes.some(finishesTransfer)) return deletes;

  const transferred = deletes.filter(finishesTransfer).map(({ step }) => step.object);
  const installation = await confirmInstallation(view, transferred);
  return deletes.map((planned) => {
    if (!finishesTransfer(planned)) return planned;
    const { target } = planned.prediction;
    const obstacle =
      whyGuardFails(installation, view.policy, target.ref) ??
      whyNotKept(planned, deletes) ??
      whyContested(planning, target);
    const step = obstacle
      ? { ...withRemark(planned.step, `not accepted: ${obstacle}`), conflict: true }
      : accepted(planned.step, target);
    return { ...planned, step };
  });
}
