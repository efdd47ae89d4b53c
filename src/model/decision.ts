import type { MetadataField } from './managed-fields';

export const REFUSING_RULES = [
  'foreign-owner',
  'held-by-another',
  'disowned',
  'gitops-owner',
  'contains-held',
  'adopted-by-failed',
  'hook-collision',
  'gitops-prune',
  'direct-delete',
  'finalizer-removal',
  'transfer',
] as const;

/** Rule names appear in logs, records and metrics. docs/decisions.md explains each. */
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
] as const;
export type Rule = (typeof RULES)[number];

interface Explained {
  rule: Rule;
  /** What happened or would happen, naming the object and the releases. */
  message: string;
  /** The way forward. */
  advice?: string;
  /** A command for the user to paste. */
  command?: string;
  /** A release as `namespace/name`, or a GitOps tracker. In a transfer, the old owner. */
  owner?: string;
  /** The release or tracker behind the request. In a transfer, the new owner. */
  actor?: string;
  /** The reason given for an override. */
  reason?: string;
}

export interface Allow extends Explained {
  action: 'allow';
  /** `silent`: not even logged. `logged`: routine. `recorded`: joins the audit trail. `warned`: the client hears of it too. */
  notice: 'silent' | 'logged' | 'recorded' | 'warned';
  /** The actor is the owner and is at work right now, so a ledger that lags a moment would say the same. */
  routine?: boolean;
}

export interface Refuse extends Explained {
  action: 'refuse';
  code: 403 | 404 | 503;
  /** The owner tried to delete the object, and so gave it up. */
  surrender?: boolean;
}

export interface Restore extends Explained {
  action: 'restore';
  fields: MetadataField[];
}

export type Decision = Allow | Refuse | Restore;
