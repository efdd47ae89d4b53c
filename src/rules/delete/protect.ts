/** The rows for a deployer that would destroy its own state. Each answers only if it matches. */
import type { Dropper } from '../../model/facts';
import type { Allow } from '../../model/decision';
import { describeParty, type PartyName } from '../../model/party';
import { summarise } from '../../util/text';
import type { Deleting } from '../situation';
import type { Objection } from './answers';
import { describeContents, describeState, type Loss, lossOf } from './loss';

function contentsIfAny(loss: Loss): string[] | undefined {
  return loss.contents.length > 0 ? describeContents(loss) : undefined;
}

/** Why the deployer may not delete the object, if the policy says to keep what would be lost. */
export function whyStateMustStay(
  situation: Deleting,
  deployer: PartyName | undefined,
): Pick<Objection, 'why' | 'contents'> | undefined {
  const loss = lossOf(situation, deployer);
  if (loss?.action !== 'keep') return undefined;
  const contents = contentsIfAny(loss);
  if (!contents) return { why: 'the policy protects it' };
  return { why: `the policy protects what it would destroy: ${summarise(contents)}`, contents };
}

/** A failed upgrade cleans up what it has just made, and refusing that would stop its rollback. */
function isCleaningUp({ policy, now }: Deleting, { phase, undeployedSince }: Dropper): boolean {
  if (phase !== 'failed' || undeployedSince === undefined) return false;
  return now - undeployedSince < policy.staleAfter;
}

/** What was kept is what people delete by hand, so a faint suspicion is not enough. */
function isLikelyPruning(situation: Deleting, suspect: Dropper): boolean {
  if (suspect.isBlind && suspect.party.name !== situation.facts.owner) return false;
  if (suspect.phase === 'in-flight') return true;
  return suspect.isExpected && !isCleaningUp(situation, suspect);
}

/** A release may not delete what the policy says to keep. */
export function keptByPolicy(situation: Deleting, suspect: Dropper): Objection | undefined {
  if (!isLikelyPruning(situation, suspect)) return undefined;
  const cause = whyStateMustStay(situation, suspect.party.name);
  if (!cause) return undefined;
  const advice = suspect.forHook
    ? 'A hook is deleted each time it runs. Make it an ordinary object of the chart'
    : 'It stays, and a later install can adopt it. Delete it with kubectl if it is not needed';
  return { ...cause, rule: 'protected', remark: '(which is protected)', advice };
}

/** Turns a deployer's own delete into a stored warning, if it destroys state. */
export function withWarningOfLoss(situation: Deleting, ownDelete: Allow): Allow {
  const { actor } = ownDelete;
  const loss = lossOf(situation, actor);
  if (!loss || loss.action === 'allow') return ownDelete;
  const who = actor ? describeParty(actor) : 'a GitOps controller';
  const contents = contentsIfAny(loss);
  const consequence = contents ? `and with it ${summarise(contents)}` : 'which holds state';
  return {
    ...ownDelete,
    notice: 'warned',
    rule: 'protected',
    message: `${who} deletes ${describeState(situation.request.stored)}, ${consequence}`,
    advice:
      "After a mistake, see release-guard recover. The policy's protect can keep such objects",
    contents,
  };
}
