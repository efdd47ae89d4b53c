/** Turns a judgement into the API server's answer and the audit entries that go with it. */
import { type AuditEntry, entryOf, isOnTrail, type TrailEntry } from '../audit/entry';
import { isRefusalInAnyMode, type Decision, type Refuse, type Rule } from '../model/decision';
import { howToExplain } from '../model/objects';
import type { GuardedRequest } from '../model/request';
import type { Judgement } from '../rules/judgement';
import { gather } from '../util/groups';
import { printable } from '../util/text';
import { type PatchOperation, removeKey } from './patches/json-patch';
import { restorePatch } from './patches/restore-patch';

/** For the API server's audit log, which puts the webhook's name before each key. */
function auditAnnotations(entries: TrailEntry[]): Record<string, string> | undefined {
  const [first] = entries;
  if (!first) return undefined;
  const joined = (field: 'id' | 'rule' | 'verdict'): string =>
    entries.map((entry) => entry[field]).join(',');
  // The log has room for one owner and one actor. An entry with an actor says the most.
  const { owner, actor } = entries.find((entry) => entry.actor) ?? first;
  const annotations: Record<string, string> = {
    id: joined('id'),
    rule: joined('rule'),
    verdict: joined('verdict'),
  };
  if (owner) annotations.owner = owner;
  if (actor) annotations.actor = actor;
  return annotations;
}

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

export interface Report {
  decision: Decision;
  entry: AuditEntry;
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
  if (patch.length === 0) return { uid, allowed: true };
  const encoded = Buffer.from(JSON.stringify(patch)).toString('base64');
  return { uid, allowed: true, patchType: 'JSONPatch', patch: encoded };
}

function refused(uid: string, { code }: Refuse, lines: string[]): AdmissionResponse {
  const message = lines.join(' ');
  const status = { status: 'Failure', code, reason: REASONS[code], message } as const;
  // Clients retry a 503 by themselves only when they are told how long to wait.
  if (code === 503) {
    return { uid, allowed: false, status: { ...status, details: { retryAfterSeconds: 1 } } };
  }
  // Helm hides a 404, and the cause of a failed uninstall, but always prints warnings.
  return { uid, allowed: false, status, warnings: lines };
}

const LIFT = 'To lift the guard for this object';

/** These refuse a person at a terminal, whose way on is an override. */
const LIFTED_BY_HAND: Rule[] = ['unknown-sender', 'direct-delete', 'finalizer-removal', 'transfer'];

/** The one command to run after a refusal. `explain` has the rest of the advice. */
function nextStep({ decision, entry }: Report): string {
  const { rule, advice, remedy, command } = decision;
  if (remedy) return `${advice}: ${remedy}`;
  const isLiftable = command && entry.mode === 'enforce' && LIFTED_BY_HAND.includes(rule);
  if (isLiftable) return `${LIFT}: ${command}`;
  return `To see what you can do: ${howToExplain(entry.object)}`;
}

function furtherLines(report: Report): (string | undefined)[] {
  const { decision, entry } = report;
  if (isRefusalInAnyMode(entry)) return [nextStep(report)];
  const { advice, hint, command } = decision;
  const howToLift = entry.mode === 'enforce' ? command : undefined;
  return [advice && `${advice}.`, hint, howToLift && `${LIFT}: ${howToLift}`];
}

/** What the client is told. The API server may cut a long warning, so it comes in short lines. */
function explain(report: Report): string[] {
  const { verdict, id, mode, message } = report.entry;
  if (verdict === 'allow' || mode === 'audit') return [];
  const reference = id ? ` [${id}]` : '';
  const lines = [`${OPENINGS[verdict]}: ${message}.${reference}`, ...furtherLines(report)];
  return lines.filter((line) => line !== undefined).map(printable);
}

function patchOf(request: GuardedRequest, decision: Decision): PatchOperation[] {
  if (request.operation !== 'UPDATE' || decision.action === 'refuse') return [];
  if (decision.action === 'allow') {
    return (decision.erase ?? []).map(({ section, key }) => removeKey(section, key));
  }
  const { stored, written } = request;
  return restorePatch(stored.object.metadata, written.object.metadata, decision.fields);
}

function responseTo({ situation, mode }: Judgement, reports: Report[]): AdmissionResponse {
  const { request } = situation;
  const enforced = mode === 'enforce' ? reports : [];
  for (const report of enforced) {
    const { decision } = report;
    if (decision.action === 'refuse') return refused(request.id, decision, explain(report));
  }
  const lines = gather(reports, explain);
  const patch = gather(enforced, ({ decision }) => patchOf(request, decision));
  const response = allowed(request.id, patch);
  if (lines.length > 0) response.warnings = lines;
  return response;
}

export function answer(judgement: Judgement): { response: AdmissionResponse; reports: Report[] } {
  const reports = judgement.outcomes.map((outcome) => ({
    decision: outcome.decision,
    entry: entryOf(judgement, outcome),
  }));
  const response = responseTo(judgement, reports);
  const entries = reports.map((report) => report.entry);
  response.auditAnnotations = auditAnnotations(entries.filter(isOnTrail));
  return { response, reports };
}
