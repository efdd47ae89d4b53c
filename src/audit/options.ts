import type { RetentionLimits } from './retention';

/** What the server's flags say about the audit trail. */
export type AuditOptions = RetentionLimits;
