/** The parts that the answers of the DELETE table share. */
import type { Contained, Dropper } from '../../model/claims';
import type { Refuse, Rule } from '../../model/decision';
import { describeObject } from '../../model/objects';
import { describeParties, describeParty, type Party } from '../../model/party';
import { summarise } from '../../util/text';
import { setOverrideCommand } from '../override';
import type { Deleting } from '../situation';

export function refuse(situation: Deleting, rule: Rule, message: string, advice: string): Refuse {
  return {
    action: 'refuse',
    code: 403,
    rule,
    message,
    advice,
    command: setOverrideCommand(situation.request.ref, situation.now),
    owner: situation.claims.owner,
    freshness: 'fresh',
  };
}

/**
 * Helm skips a 404 and finishes, where a 403 wedges the release. But it would wait for a hook's
 * object to vanish, and a stale actor may really be a person with kubectl.
 */
function codeFor({ policy }: Deleting, actor: Dropper): 403 | 404 {
  const canSkip = !actor.forHook && actor.phase !== 'stale';
  return canSkip && policy.refusal === 'skip' ? 404 : 403;
}

export interface Objection {
  rule: Rule;
  /** Ends the sentence "The actor may not delete the object: ...". */
  why: string;
  advice: string;
}

export function refuseActor(situation: Deleting, actor: Dropper, objection: Objection): Refuse {
  const object = describeObject(situation.request.ref);
  const message = `${describeParty(actor.party.name)} may not delete ${object}: ${objection.why}`;
  const advice = actor.forHook ? 'Rename the hook' : objection.advice;
  return {
    ...refuse(situation, objection.rule, message, advice),
    code: codeFor(situation, actor),
    actor: actor.party.name,
  };
}

export function describeContained(contained: Contained[], beside?: Party): string {
  const descriptions = contained.map(({ party, object }) => {
    const what = object ? describeObject(object) : 'the records';
    return `${what} of ${describeParties([party], beside)}`;
  });
  return summarise([...new Set(descriptions)].sort());
}
