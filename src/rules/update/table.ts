/** Combines the UPDATE rules. One write can bring several decisions, such as a transfer and a restore. */
import type { MetadataField } from '../../model/managed-fields';
import { describeObject } from '../../model/objects';
import { summarise } from '../../util/text';
import type { Allow, Decision, Restore } from '../../model/decision';
import { judgeFinalizers } from './finalizers';
import { keysToRestore } from './keys';
import { marksToRestore } from './marks';
import { activeOverride, overrideCommand, overrideSet, overrideUsed } from '../override';
import { ownerReferencesToRestore } from './owner-references';
import type { Situation, UpdateRequest } from '../../model/request';
import { isExempt } from '../scope';
import { judgeTransfer } from './transfer';
import { describeWrite, type Write } from './write';

const NOUNS = {
  finalizers: 'finalizer',
  ownerReferences: 'owner reference',
  labels: 'label',
  annotations: 'annotation',
};

export function describeField({ section, key }: MetadataField): string {
  return `${NOUNS[section]} ${key}`;
}

function restoration(
  { request: { ref }, owner, now }: Write,
  fields: MetadataField[],
): Restore | undefined {
  if (!fields.length) return undefined;
  const message = `a write to ${describeObject(ref)} dropped ${summarise(fields.map(describeField))}`;
  return {
    action: 'restore',
    rule: 'restore',
    fields,
    message,
    owner,
    command: overrideCommand(ref, now),
  };
}

function findings(write: Write): Decision[] {
  const transfer = write.isTerminating ? undefined : judgeTransfer(write);
  const finalizers = judgeFinalizers(write);
  // A restored owner reference would make the garbage collector take back what an orphaning delete let go.
  const others =
    transfer || write.isTerminating
      ? []
      : [...marksToRestore(write), ...ownerReferencesToRestore(write), ...keysToRestore(write)];
  const fields = [
    ...finalizers.restore,
    ...others.filter(
      (field) => field.section === 'ownerReferences' || !write.policy.neverRestore(field.key),
    ),
  ];
  return [restoration(write, fields), transfer, finalizers.removal].filter(
    (decision) => decision !== undefined,
  );
}

/** Under an override a restore is skipped, and a refusal becomes the record of what was done. */
function lifted(decision: Decision): Allow[] {
  if (decision.action === 'allow') return [decision];
  const { rule, message, owner, actor } = decision;
  return decision.action === 'refuse'
    ? [
        {
          action: 'allow',
          notice: 'recorded',
          rule,
          message: `overridden: ${message}`,
          owner,
          actor,
        },
      ]
    : [];
}

export function decideUpdate(situation: Situation<UpdateRequest>): Decision[] {
  if (isExempt(situation))
    return [
      { action: 'allow', notice: 'silent', rule: 'exempt', message: 'the request is exempt' },
    ];
  const write = describeWrite(situation);
  let decisions = findings(write);
  const override =
    activeOverride(write.after, write.now) ?? activeOverride(write.before, write.now);
  if (override && decisions.some((decision) => decision.action !== 'allow')) {
    decisions = [
      overrideUsed(write.request.ref, write.before, override),
      ...decisions.flatMap(lifted),
    ];
  }
  const refusal = decisions.find((decision) => decision.action === 'refuse');
  const setting = overrideSet(situation);
  if (refusal) return [setting ? { ...refusal, advice: setting.message } : refusal];
  if (setting) decisions.push(setting);
  return decisions.length
    ? decisions
    : [
        {
          action: 'allow',
          notice: 'silent',
          rule: 'nothing-lost',
          message: 'the write loses nothing that is guarded',
        },
      ];
}
