/** What is wrong with a delete, whichever tool sends it. docs/rules.md is made from this list. */
import type { Rule } from '../../model/decision';
import { holdersAgainst, isGivenUp, type Side, takersOf } from '../../model/facts';
import { managersOf } from '../../model/managed-fields';
import { DISOWNED_FROM, GUARD } from '../../model/names';
import { creationTime } from '../../model/objects';
import {
  describeParties,
  describeParty,
  describeRelease,
  isGitOps,
  isRelease,
  type Party,
  type PartyRef,
} from '../../model/party';
import type { Objection } from '../../model/tool';
import { mayRefuse } from '../../policy/protection';
import { summarise } from '../../util/text';
import { describeContentsAtRisk } from './contents';
import { isTakeover } from './gitops-senders';
import { describeContents, lossOf } from './loss';
import { type Attempt, isSender } from './sender';

type Fault = Omit<Objection, 'rule'>;

export interface Check {
  rule: Rule;
  /** When it objects, in Markdown for docs/rules.md. */
  summary: string;
  /** Set if it is only for the senders of one side. */
  side?: Side;
  test(attempt: Attempt): Fault | undefined;
}

function otherHolders({ facts, sender }: Attempt): Party[] {
  return holdersAgainst(facts, sender.side).filter((holder) => !isSender(sender, holder));
}

function heldBy(holders: Party[], { sender }: Attempt): Fault | undefined {
  if (holders.length === 0) return undefined;
  const names = describeParties(holders, sender.operation?.party);
  return { why: `it is held by ${names}`, remark: `of ${names}`, holders };
}

function trackedBy(tracker: PartyRef | undefined, relation: string): Fault | undefined {
  if (!tracker) return undefined;
  const name = describeParty(tracker);
  return { why: `${name} ${relation}`, remark: `of ${name}`, owner: tracker.name };
}

/**
 * A replicator or a virtual cluster's syncer copies an object with its marks. Those show no owner:
 * their release does not exist here, and no tool for deploying or moving objects has written them.
 */
function hasCopiedMarks({ target: { object, marks }, facts, situation }: Attempt): boolean {
  const { tools } = situation;
  const managers = marks.ownerFields.flatMap((field) => managersOf(object.metadata, field));
  const isCopier = (manager: string): boolean =>
    manager !== GUARD && !tools.isReleaseWriter(manager) && !tools.isGeneralClient(manager);
  return managers.length > 0 && managers.every(isCopier) && !facts.ownerExists;
}

/** These look at one object alone, so they also judge each object in a Namespace or CRD. */
const OBJECT_CHECKS: Check[] = [
  {
    rule: 'foreign-owner',
    summary: 'The sender is not the owner, and the owner has not [given the object up](#notes).',
    // Helm's marks stay on what a GitOps tool takes over, so they would stop all of its prunes.
    side: 'release',
    test(attempt) {
      const { facts, sender, isInside } = attempt;
      const { owner } = facts;
      if (!owner || owner === sender.party?.name || isGivenUp(facts)) return undefined;
      if (isInside && hasCopiedMarks(attempt)) return undefined;
      return { why: `${describeRelease(owner)} owns it`, remark: `of ${describeRelease(owner)}` };
    },
  },
  {
    rule: 'held-by-another',
    summary: 'Another release holds the object.',
    side: 'release',
    test: (attempt) => heldBy(otherHolders(attempt).filter(isRelease), attempt),
  },
  {
    rule: 'disowned',
    summary: '`transfer --disown` took the object from the sender.',
    side: 'release',
    test({ target, sender }) {
      const formerOwner = target.object.metadata.annotations?.[DISOWNED_FROM];
      if (formerOwner !== sender.party?.name) return undefined;
      return { why: 'it was handed out of Helm', remark: '(handed out of Helm)' };
    },
  },
  {
    rule: 'gitops-owner',
    summary:
      'A GitOps party holds the object. Or the object has tracking marks that ' +
      "[still count](deployers.md#from-a-gitops-tool-to-helm), and that the sender's manifest " +
      'did not write.',
    side: 'release',
    test(attempt) {
      const holders = otherHolders(attempt).filter(isGitOps);
      const wanted = trackedBy(holders[0], 'wants it');
      if (wanted) return { ...wanted, holders };
      const own = attempt.sender.operation?.ownTrackers ?? [];
      const taker = attempt.facts.trackers.find((one) => !one.isSpent && !own.includes(one.name));
      return trackedBy(taker, 'has taken it over');
    },
  },
  {
    rule: 'gitops-prune',
    summary:
      'Another party holds the object. A release does not count if it was ' +
      '[left behind](deployers.md#from-helm-to-a-gitops-tool), or in a [takeover](#pruners).',
    // A refusal fails the whole sync, so it takes a party that still wants the object.
    side: 'GitOps',
    test(attempt) {
      const { facts, sender, situation, isInside } = attempt;
      const holders = otherHolders(attempt);
      if (!isInside) {
        return heldBy(isTakeover(situation) ? holders.filter(isGitOps) : holders, attempt);
      }
      // A party out of sight is in no inventory, so only its marks tell that it wants the object.
      const unseen = takersOf(facts).find(
        (one) => !one.isInSight && one.name !== sender.party?.name,
      );
      return heldBy(holders, attempt) ?? trackedBy(unseen, 'wants it');
    },
  },
  {
    rule: 'adopted-by-failed',
    summary:
      'The sender is undoing a revision that never deployed. The object is older than that ' +
      "revision, and was not the sender's before. An uninstall may delete one that still bears " +
      "another release's marks, if that has given it up.",
    side: 'release',
    test({ target, facts, sender }) {
      // The failed revision never got to it, and its owner has asked for it to go.
      const isUnwanted = isGivenUp(facts) && facts.owner !== sender.party?.name;
      if (isUnwanted && sender.operation?.verb === 'uninstall') return undefined;
      const createdAt = creationTime(target.object.metadata);
      const isOlder = createdAt < (sender.operation?.undeployedSince ?? -Infinity);
      if (!isOlder) return undefined;
      const why = 'it is older than the failed revision that adopted it';
      return { why, remark: '(older than the failed revision)' };
    },
  },
  {
    rule: 'keep-policy',
    summary:
      'The live object has `helm.sh/resource-policy: keep`, and the sender is in flight or ' +
      'dropping it. This does not apply to a hook, or to an operation that has failed.',
    side: 'release',
    test({ target, sender: { operation } }) {
      if (!target.marks.isKept || !operation || operation.forHook) return undefined;
      // Kept objects are what people delete by hand, so a faint suspicion is not enough. A failed
      // upgrade cleans up only what it has just made, and refusing that would stop its rollback.
      const { isExpected, phase } = operation;
      const isLikely = phase === 'in-flight' || (isExpected && phase !== 'failed');
      if (!isLikely) return undefined;
      return { why: 'its resource policy is keep', remark: '(whose resource policy is keep)' };
    },
  },
];

/** In order. The first that objects names the rule. */
export const CHECKS: Check[] = [
  ...OBJECT_CHECKS,
  {
    rule: 'contains-held',
    summary:
      'The object is a [Namespace or CRD](#what-is-inside-a-namespace-or-crd), and the sender ' +
      'may not destroy something in it.',
    test(attempt) {
      const { failure } = attempt.facts.contents;
      const remark = '(with its contents)';
      const atRisk = describeContentsAtRisk(attempt, (inside) =>
        objectionTo(inside, OBJECT_CHECKS),
      );
      if (atRisk) return { why: `that would destroy ${atRisk}`, remark };
      if (!failure) return undefined;
      const why = `what it would destroy is unknown, because ${failure}`;
      return { why, remark, isPrecaution: true };
    },
  },
  {
    rule: 'protected',
    summary:
      '[`protect`](policy.md#protect) keeps the object, and the sender is a pruner, or a ' +
      'release that is in flight or dropping it.',
    test({ sender, situation }) {
      // What was kept is what people delete by hand, so a faint suspicion is not enough.
      const loss = sender.isPruning ? lossOf(situation, sender) : undefined;
      if (!loss || !mayRefuse(loss.action)) return undefined;
      const contents = describeContents(loss);
      const why = contents
        ? `the policy protects what it would destroy: ${summarise(contents)}`
        : 'the policy protects it';
      return {
        why,
        remark: '(which is protected)',
        contents,
        stopsUpgrade: loss.action === 'stop',
      };
    },
  },
];

export function objectionTo(attempt: Attempt, checks = CHECKS): Objection | undefined {
  for (const check of checks) {
    const applies = check.side === undefined || check.side === attempt.sender.side;
    const fault = applies ? check.test(attempt) : undefined;
    if (fault) return { rule: check.rule, ...fault };
  }
  return undefined;
}
