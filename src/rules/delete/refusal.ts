/** Puts a refusal together: its status code, its words, and the note that it leaves. */
import type { Refuse, Rule } from '../../model/decision';
import { type Dropper, surrenderOf } from '../../model/facts';
import type { MarkedObject } from '../../model/marks';
import { TRANSFERRED } from '../../model/names';
import type { Surrender } from '../../model/notes';
import { creationTime, describeObject } from '../../model/objects';
import type { Objection } from '../../model/tool';
import type { Deleting } from '../judgement';
import { setOverrideCommand } from '../override';
import { type Attempt, describeSender, operationsOf, type Sender } from './sender';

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
function mayBePrune(operations: Dropper[]): boolean {
  const inFlight = operations.filter(({ phase }) => phase === 'in-flight');
  const expected = inFlight.filter(({ isExpected }) => isExpected);
  const isForHook = expected.length > 0 && expected.every(({ forHook }) => forHook);
  return inFlight.length > 0 && !isForHook;
}

/** `--cleanup-on-fail` deletes what the failed upgrade made, and rolls back only after that. */
function mayBeCleanUp({ request }: Deleting, operations: Dropper[]): boolean {
  const createdAt = creationTime(request.stored.object.metadata);
  return operations.some(
    ({ verb, phase, isExpected, undeployedSince = Infinity }) =>
      verb === 'upgrade' && phase === 'failed' && isExpected && createdAt >= undeployedSince,
  );
}

/**
 * Helm skips a 404 and finishes, where a 403 wedges the release. But kubectl takes a 404 for
 * success and waits for the object to vanish, and so does Helm for a hook. So a 404 goes only to
 * an operation that can still be wedged: one in flight, or one that is cleaning up.
 */
export function codeFor(situation: Deleting, senders: Sender[]): 403 | 404 {
  const operations = operationsOf(senders.filter(({ profile }) => profile.skipsNotFound));
  const mayWedge = mayBePrune(operations) || mayBeCleanUp(situation, operations);
  return situation.policy.refusal === 'skip' && mayWedge ? 404 : 403;
}

/** A move goes on after its first attempt has failed, so the old release may still not prune. */
function isUndoingTransfer({ party, undeployedSince }: Dropper, { object }: MarkedObject): boolean {
  const move = object.metadata.annotations?.[TRANSFERRED];
  return undeployedSince !== undefined && move?.endsWith(` to ${party.name}`) === true;
}

/** An owner gives the object up to the others by dropping it, unless one of them is its twin. */
function surrenderAmong(operations: Dropper[], { request, facts, now }: Deleting): Surrender[] {
  const { uid } = request.stored.object.metadata;
  const { owner, holders } = facts;
  const dropping = operations.filter(({ isExpected }) => isExpected);
  const quitter = dropping.find(
    ({ party, phase }) => party.name === owner && phase === 'in-flight',
  );
  if (!uid || !owner || !quitter || surrenderOf(facts)) return [];
  if (isUndoingTransfer(quitter, request.stored)) return [];
  const parties = [...holders, ...dropping.map(({ party }) => party)];
  const others = parties.filter((party) => party.id !== quitter.party.id);
  if (others.length === 0 || others.some((party) => party.name === owner)) return [];
  return [{ kind: 'surrender', uid, owner, object: request.ref, at: now }];
}

export function refuseSender(attempt: Attempt, objection: Objection, all: Sender[]): Refuse {
  const { situation, sender, target, facts } = attempt;
  const { party, profile, operation } = sender;
  const object = describeObject(target.ref);
  const message = `${describeSender(sender)} ${profile.mayNot} ${object}: ${objection.why}`;
  const forHook = operation?.forHook === true;
  const { advice, remedy } = profile.advise({ target, facts, objection, sender: party, forHook });
  // A GitOps tool must see its refusal, whatever a release may be doing at the same time.
  const code = profile.skipsNotFound ? codeFor(situation, all) : 403;
  const operations = operationsOf(all);
  const goesOn = operation?.isExpected && mayBePrune(operations);
  return {
    ...refuse(situation, objection.rule, message, advice),
    code,
    remedy,
    caveat: goesOn ? operation.caveats?.[code] : undefined,
    contents: objection.contents,
    stopsUpgrade: objection.stopsUpgrade,
    owner: objection.owner ?? facts.owner,
    actor: party?.name,
    notes: surrenderAmong(operations, situation),
  };
}
