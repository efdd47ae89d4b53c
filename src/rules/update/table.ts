/** Combines the UPDATE rules. One write can bring several decisions. */
import type { Allow, Decision, Restore } from '../../model/decision';
import { ownerHolds } from '../../model/facts';
import { describeField, type MetadataField } from '../../model/managed-fields';
import { describeObject } from '../../model/objects';
import { summarise } from '../../util/text';
import type { Updating } from '../judgement';
import {
  judgeOverrideSetting,
  overrideDuringWrite,
  overrideUsed,
  setOverrideCommand,
} from '../override';
import { EXEMPT, isExempt } from '../scope';
import { type FinalizerJudgement, judgeFinalizers } from './finalizers';
import { judgeTransfer, lostMarks, ownershipToRestore } from './ownership';
import { describeWrite, type Write } from './write';

const NOTHING_LOST: Allow = {
  action: 'allow',
  notice: 'silent',
  rule: 'nothing-lost',
  message: 'the write loses nothing that is guarded',
  freshness: 'any',
};

export function decideUpdate(situation: Updating): Decision[] {
  if (isExempt(situation)) return [EXEMPT];
  const write = describeWrite(situation);
  const decisions = applyOverride(write, judgeLosses(write));
  const setting = judgeOverrideSetting(write);

  // A refused write changes nothing, so nothing else about it is worth telling.
  const refusal = decisions.find((decision) => decision.action === 'refuse');
  if (refusal && setting)
    return [{ ...refusal, message: `${refusal.message}, and ${setting.message}` }];
  if (refusal) return [refusal];

  if (setting) decisions.push(setting);
  if (decisions.length === 0) decisions.push(NOTHING_LOST);
  if (!mayLoseHeldMarks(write)) return decisions;
  return decisions.map((decision) => ({ ...decision, freshness: 'fresh' }));
}

function judgeLosses(write: Write): Decision[] {
  const transfer = write.isTerminating ? undefined : judgeTransfer(write);
  const finalizers = judgeFinalizers(write);
  // A new owner wants nothing of the old one's. And on a terminating object, a restored owner
  // reference would make the garbage collector take back what an orphaning delete let go.
  const others = transfer || write.isTerminating ? [] : ownershipToRestore(write);
  const restore = restoration(write, finalizers, others);
  return [restore, transfer, finalizers.removal].filter((decision) => decision !== undefined);
}

function restoration(
  write: Write,
  finalizers: FinalizerJudgement,
  others: MetadataField[],
): Restore | undefined {
  const fields = [...finalizers.restore, ...others];
  if (fields.length === 0) return undefined;
  const { ref } = write.request;
  return {
    action: 'restore',
    rule: 'restore',
    fields,
    message: `a write to ${describeObject(ref)} dropped ${summarise(fields.map(describeField))}`,
    owner: write.facts.owner,
    command: setOverrideCommand(ref, write.now),
    // Whether the owner was left behind may take a look at its past.
    freshness: write.byGitOps && write.isOwnerHolding ? 'fresh' : finalizers.freshness,
    notes: finalizers.notes,
  };
}

/** The marks are let go because their owner does not hold the object, but it may just have. */
function mayLoseHeldMarks(write: Write): boolean {
  return !write.isTerminating && !ownerHolds(write.facts) && lostMarks(write).length > 0;
}

function applyOverride(write: Write, decisions: Decision[]): Decision[] {
  const override = overrideDuringWrite(write);
  const intervenes = decisions.some((decision) => decision.action !== 'allow');
  if (!override || !intervenes) return decisions;
  return [overrideUsed(write, override), ...decisions.flatMap(lifted)];
}

/** A restore is skipped, and a refusal becomes the report of what was done. */
function lifted(decision: Decision): Allow[] {
  if (decision.action === 'restore') return [];
  // An override is also the way past a ledger that cannot catch up.
  if (decision.action === 'allow') return [{ ...decision, freshness: 'any' }];
  const { rule, owner, actor, voidNotes } = decision;
  const message = `overridden: ${decision.message}`;
  const report = { rule, message, owner, actor, voidNotes };
  return [{ ...report, action: 'allow', notice: 'stored', freshness: 'any' }];
}
