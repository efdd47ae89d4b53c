/** The DELETE table. The first row that answers wins, so the order here is the meaning. */
import type { Decision, Refuse, Rule } from '../../model/decision';
import type { Deleting } from '../judgement';
import { activeOverride, overrideUsed } from '../override';
import { EXEMPT, isControllersOwn, isExempt } from '../scope';
import {
  cascade,
  directDelete,
  finalizerPending,
  hookCollision,
  ownDelete,
  ownDeleteOfState,
  unclaimed,
} from './answers';
import { isInBurst } from './burst';
import { objectionTo } from './checks';
import { refuseSender } from './refusal';
import type { Senders } from './sender';
import { sendersOf } from './senders';
import { unknownSender } from './unknown-sender';

export interface Row {
  rule: Rule;
  /** When it answers, and with what. Both are Markdown for docs/rules.md. */
  summary: string;
  verdict: string;
  test(situation: Deleting, senders: Senders): Decision | undefined;
}

export const BEFORE_CHECKS: Row[] = [
  {
    rule: 'cascade',
    summary: 'The garbage collector deletes a claim that a party holds.',
    verdict: '**refuse**',
    test: cascade,
  },
  {
    rule: 'exempt',
    summary: 'The request is [left alone](#what-is-left-alone).',
    verdict: 'allow',
    test(situation) {
      const { stored } = situation.request;
      const isTerminating = Boolean(stored.object.metadata.deletionTimestamp);
      const isLeftAlone = isExempt(situation) || isTerminating || isControllersOwn(stored);
      return isLeftAlone ? { ...EXEMPT, owner: situation.facts.owner } : undefined;
    },
  },
  {
    rule: 'override',
    summary: 'The object is under an [override](#overrides).',
    verdict: 'allow, store',
    test(situation, { actor }) {
      const override = activeOverride(situation.request.stored.object.metadata, situation.now);
      const release = actor?.sender.operation?.party;
      return override && { ...overrideUsed(situation, override), actor: release?.name };
    },
  },
];

export const AFTER_CHECKS: Row[] = [
  {
    rule: 'finalizer-pending',
    summary:
      'The object still has a [finalizer](#finalizers) that this user was kept from removing in ' +
      'the last five minutes.',
    verdict: '**refuse**',
    test: finalizerPending,
  },
  {
    rule: 'protected',
    summary: 'The delete has an actor and destroys state, and `protect` lets it pass.',
    verdict: 'allow, warn, store',
    test: ownDeleteOfState,
  },
  { rule: 'own-delete', summary: 'The delete has an actor.', verdict: 'allow', test: ownDelete },
  {
    rule: 'hook-collision',
    summary:
      'A party holds the object, and another release has a test or pre-delete hook of the same ' +
      'name. Or an idle [pruner](#pruners) holds it, and another Application is syncing.',
    verdict: '**refuse**',
    test: hookCollision,
  },
  {
    rule: 'unknown-sender',
    summary:
      '[Two deployers](#a-delete-with-no-known-sender) want the object. Or a tool with no source ' +
      'has marked a Namespace or CRD in which a party holds something.',
    verdict: '**refuse**',
    test: unknownSender,
  },
  {
    rule: 'direct-delete',
    summary: 'A party holds the object, or something in that Namespace or of that CRD.',
    verdict: '`directDeletes`',
    test: directDelete,
  },
  {
    rule: 'unclaimed',
    summary: 'Nobody holds the object. It may be a ReplicaSet that only inherited its marks.',
    verdict: 'allow',
    test: unclaimed,
  },
];

/** Any of the senders may be the real one, so the delete must be right for each of them. */
function runChecks(situation: Deleting, { possible }: Senders): Refuse | undefined {
  const { request, facts } = situation;
  for (const sender of possible) {
    const attempt = { target: request.stored, facts, sender, situation, isInside: false };
    const objection = objectionTo(attempt);
    if (objection) return refuseSender(attempt, objection, possible);
  }
  return undefined;
}

const STEPS = [...BEFORE_CHECKS, { test: runChecks }, ...AFTER_CHECKS];

export function decideDelete(situation: Deleting): Decision {
  const senders = sendersOf(situation);
  for (const step of STEPS) {
    const decision = step.test(situation, senders);
    if (!decision) continue;
    const isSpared = decision.freshness === 'fresh' && isInBurst(situation, senders);
    return isSpared ? { ...decision, freshness: 'whole' } : decision;
  }
  throw new Error('the last row of the DELETE table always answers');
}
