/** Which decisions are worth a notification. */
import { VERDICTS } from '../../model/decision';
import { type AuditEntry, isLoss, isOverride } from '../entry';

/** Overrides and losses share their verdicts with routine decisions, so each has its own word. */
export const TOPICS = [...VERDICTS, 'override', 'loss'] as const;
export type Topic = (typeof TOPICS)[number];

export const DEFAULT_TOPICS: Topic[] = ['refuse', 'would-refuse', 'override'];

export function isAbout(entry: AuditEntry, topic: Topic): boolean {
  if (topic === 'override') return isOverride(entry);
  if (topic === 'loss') return isLoss(entry);
  return entry.verdict === topic;
}
