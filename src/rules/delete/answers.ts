/** The parts that the answers of the DELETE table share. */
import { type Dropper, surrenderOf } from '../../model/facts';
import type { Refuse, Rule } from '../../model/decision';
import type { Surrender } from '../../model/notes';
import { describeObject } from '../../model/objects';
import { describeParty, type PartyName } from '../../model/party';
import { setOverrideCommand } from '../override';
import type { Deleting } from '../situation';

/** Why a party may not delete an object. */
export interface Objection {
  rule: Rule;
  /** Ends the sentence "The party may not delete the object: ...". */
  why: string;
  /** Follows the object's name in a list of what a Namespace or CRD would take along. */
  remark: string;
  advice: string;
  /** Set if the object is another's than its ownership marks say. */
  owner?: PartyName;
  contents?: string[];
}

export function refuse(situation: Deleting, rule: Rule, message: string, advice: string): Refuse {
  return {
    action: 'refuse',
    code: 403,
    rule,
    message,
    advice,
    command: setOverrideCommand(situation.request.ref, situation.now),
    owner: situation.facts.owner,
    freshness: 'fresh',
  };
}

/** Whether the delete may be the prune or uninstall of an operation that is in flight. */
function mayBePrune(suspects: Dropper[]): boolean {
  const inFlight = suspects.filter((suspect) => suspect.phase === 'in-flight');
  const expected = inFlight.filter((suspect) => suspect.isExpected);
  const isForHook = expected.length > 0 && expected.every((suspect) => suspect.forHook);
  return inFlight.length > 0 && !isForHook;
}

/**
 * Helm skips a 404 and finishes, where a 403 wedges the release. But kubectl takes a 404 for
 * success and waits for the object to vanish, and so does Helm for a hook. So a 404 goes only to
 * an operation that is in flight, which is the only kind that can still be wedged.
 */
export function codeFor({ policy }: Deleting, suspects: Dropper[]): 403 | 404 {
  return policy.refusal === 'skip' && mayBePrune(suspects) ? 404 : 403;
}

/** An owner gives the object up to the others by dropping it, unless one of them is its twin. */
function surrenderAmong(suspects: Dropper[], { request, facts, now }: Deleting): Surrender[] {
  const { uid } = request.stored.object.metadata;
  const { owner, holders } = facts;
  const quitter = suspects.find(
    ({ party, isExpected, phase }) => party.name === owner && isExpected && phase === 'in-flight',
  );
  if (!uid || !owner || !quitter || surrenderOf(facts)) return [];
  const parties = [...holders, ...suspects.filter((one) => one.isExpected).map((one) => one.party)];
  const others = parties.filter((party) => party.id !== quitter.party.id);
  if (others.length === 0 || others.some((party) => party.name === owner)) return [];
  return [{ kind: 'surrender', uid, owner, object: request.ref, at: now }];
}

export function refuseSuspect(
  situation: Deleting,
  suspects: Dropper[],
  { party, forHook, caveats, isExpected }: Dropper,
  objection: Objection,
): Refuse {
  const object = describeObject(situation.request.ref);
  const message = `${describeParty(party.name)} may not delete ${object}: ${objection.why}`;
  const isNameClash = forHook && objection.rule !== 'protected';
  const advice = isNameClash ? 'Rename the hook' : objection.advice;
  const code = codeFor(situation, suspects);
  return {
    ...refuse(situation, objection.rule, message, advice),
    code,
    caveat: isExpected && mayBePrune(suspects) ? caveats?.[code] : undefined,
    contents: objection.contents,
    owner: objection.owner ?? situation.facts.owner,
    actor: party.name,
    notes: surrenderAmong(suspects, situation),
  };
}
