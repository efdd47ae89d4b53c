import { policyFrom } from '../../src/commands/shared/policy-file';
import { judge as judgeRequest, noteChangesOf } from '../../src/rules/judge';
import { loadSaved } from '../../src/commands/check/saved';
import { emptySources } from '../../src/sources/sources';
import { answer } from '../../src/server/response';
import { parseReview } from '../../src/server/review';

export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const ago = (seconds) => NOW - seconds * 1000;

/** What a replica knows from these records. `settings` is a policy as users write it. */
export async function knowledgeOf(records, settings = {}, now = NOW) {
  const policy = policyFrom(settings);
  const sources = emptySources(policy);
  await loadSaved(sources, records, policy.recordOwners, now);
  return { ...sources, policy, guardNamespace: 'release-guard' };
}

/** The audit entries, the response and the new notes for a review, given records and a policy. */
export async function judge(review, records = [], settings = {}, now = NOW, survey) {
  const { request } = parseReview(review);
  const knowledge = await knowledgeOf(records, settings, now);
  return judgeWith(knowledge, request, now, survey);
}

export function judgeWith(knowledge, request, now, survey) {
  const judgement = judgeRequest(knowledge, request, now, survey);
  const { response, reports } = answer(judgement);
  const notes = noteChangesOf(judgement).store;
  return { entries: reports.map((report) => report.entry), response, notes };
}
