import { auditAnnotations } from '../audit/annotations';
import { isOnTrail } from '../audit/entry';
import { printable } from '../util/text';
import type { Refuse } from '../model/decision';
import type { GuardedRequest } from '../model/request';
import type { PatchOperation } from './patches/json-patch';
import type { Outcome } from '../rules/mode';
import { restorePatch } from './patches/restore-patch';

export interface AdmissionResponse {
  uid: string;
  allowed: boolean;
  status?: {
    status: 'Failure';
    code: number;
    reason: string;
    message: string;
    details?: { retryAfterSeconds: number };
  };
  patchType?: 'JSONPatch';
  patch?: string;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
}

const REASONS = { 403: 'Forbidden', 404: 'NotFound', 503: 'ServiceUnavailable' };
const OPENINGS = {
  warn: 'release-guard',
  retry: 'release-guard',
  refuse: 'release-guard refused',
  restore: 'release-guard restored it',
  'would-refuse': 'release-guard would refuse',
  'would-restore': 'release-guard would restore it',
};

export function allowed(uid: string, patch: PatchOperation[] = []): AdmissionResponse {
  return patch.length
    ? {
        uid,
        allowed: true,
        patchType: 'JSONPatch',
        patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
      }
    : { uid, allowed: true };
}

function refused(uid: string, { code }: Refuse, lines: string[]): AdmissionResponse {
  const status = {
    status: 'Failure',
    code,
    reason: REASONS[code],
    message: lines.join(' '),
  } as const;
  // Clients retry a 503 by themselves only when told how long to wait.
  if (code === 503)
    return { uid, allowed: false, status: { ...status, details: { retryAfterSeconds: 1 } } };
  // Helm hides a 404, and the cause of a failed uninstall, but always prints warnings.
  return { uid, allowed: false, status, warnings: lines };
}

/** Short lines, because the API server may cut a long warning. */
function explain({
  decision: { message, advice, command },
  entry: { verdict, id, mode },
}: Outcome): string[] {
  if (verdict === 'allow' || mode === 'audit') return [];
  const lines = [`${OPENINGS[verdict]}: ${message}.${id ? ` [${id}]` : ''}`];
  const lift =
    command && !verdict.startsWith('would')
      ? `To lift the guard for this object: ${command}`
      : undefined;
  return [...lines, ...(advice ? [`${advice}.`] : []), ...(lift ? [lift] : [])].map(printable);
}

export function respond(request: GuardedRequest, outcomes: Outcome[]): AdmissionResponse {
  let response = allowed(request.id);
  const lines = outcomes.flatMap(explain);
  for (const { decision, entry } of outcomes) {
    if (entry.mode !== 'enforce') break;
    if (decision.action === 'refuse') response = refused(request.id, decision, lines);
    if (decision.action === 'restore' && request.operation === 'UPDATE') {
      response = allowed(
        request.id,
        restorePatch(request.oldObject.metadata, request.object.metadata, decision.fields),
      );
    }
  }
  if (response.allowed && lines.length) response.warnings = lines;
  response.auditAnnotations = auditAnnotations(
    outcomes.map((outcome) => outcome.entry).filter(isOnTrail),
  );
  return response;
}
