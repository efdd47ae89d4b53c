import type { KeyField, MetadataField } from './managed-fields';
import type { Note } from './notes';
import type { PartyName } from './party';

export const REFUSING_RULES = [
  'foreign-owner',
  'held-by-another',
  'disowned',
  'gitops-owner',
  'contains-held',
  'adopted-by-failed',
  'keep-policy',
  'protected',
  'upgrade-stopped',
  'cascade',
  'finalizer-pending',
  'hook-collision',
  'gitops-prune',
  'unknown-sender',
  'direct-delete',
  'finalizer-removal',
  'transfer',
] as const;

/** Rule names appear in logs, stored decisions and metrics. docs/rules.md explains each. */
export const RULES = [
  ...REFUSING_RULES,
  'exempt',
  'override',
  'override-set',
  'own-delete',
  'unclaimed',
  'restore',
  'nothing-lost',
  'ledger-behind',
  'grace',
  'no-grace',
  'grace-ending',
  'grace-ended',
] as const;
export type Rule = (typeof RULES)[number];

/** What became of a decision, once the mode has had its say. */
export const VERDICTS = [
  'allow',
  'warn',
  'restore',
  'refuse',
  'would-restore',
  'would-refuse',
  'retry',
] as const;
export type Verdict = (typeof VERDICTS)[number];

/** Also where the mode let the request through. */
export function isRefusalInAnyMode({ verdict }: { verdict?: string }): boolean {
  return verdict === 'refuse' || verdict === 'would-refuse';
}

/**
 * The ledger follows watches, which can lag. This says what ledger a decision may rest on.
 *
 * - `any`: no write of the last moments could change the decision.
 * - `live`: a lag of moments does no harm, but a lost watch might.
 * - `whole`: as `live`, but so might a release whose records are still being read.
 * - `fresh`: the ledger must have every write that came before the request.
 */
export type Freshness = 'any' | 'live' | 'whole' | 'fresh';

interface Explained {
  rule: Rule;
  /** What happened or would happen, naming the object and the parties. */
  message: string;
  /** The way forward. */
  advice?: string;
  /** A command that follows the advice. */
  remedy?: string;
  /** One more thing that the client should know, in every mode that tells it anything. */
  hint?: string;
  /** What the deployer will stumble over, because the object is kept. */
  caveat?: string;
  /** The command that lifts the guard. */
  command?: string;
  /** In a transfer, the old owner. */
  owner?: PartyName;
  /** The party behind the request. In a transfer, the new owner. */
  actor?: PartyName;
  /** The reason given for an override. */
  reason?: string;
  /** The state that goes, or would go, along with a Namespace or CRD. */
  contents?: string[];
  freshness: Freshness;
  /** To be stored before the answer, where the guard enforces. */
  notes?: Note[];
  /** To be removed before the answer, in every mode. */
  voidNotes?: Note[];
}

/**
 * Who hears of an allowed request.
 *
 * - `silent`: only a debug log.
 * - `logged`: the log.
 * - `stored`: the audit trail too.
 * - `warned`: the client too.
 */
export type Notice = 'silent' | 'logged' | 'stored' | 'warned';

export interface Allow extends Explained {
  action: 'allow';
  notice: Notice;
  /** The guard's own annotations that the write may not leave on the object. */
  erase?: KeyField[];
}

export interface Refuse extends Explained {
  action: 'refuse';
  code: 403 | 404 | 503;
  /** The policy would have the whole upgrade stopped, if it is not too late for that. */
  stopsUpgrade?: boolean;
  /** Nobody is refused for a hold that has just ended. */
  freshness: 'fresh' | 'whole';
}

export interface Restore extends Explained {
  action: 'restore';
  fields: MetadataField[];
}

export type Decision = Allow | Refuse | Restore;
