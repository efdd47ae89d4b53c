import { evaluate } from '../../src/webhook/guard';
import { respond } from '../../src/webhook/response';
import { parseReview } from '../../src/webhook/review';
import { Ledger } from '../../src/ledger/ledger';
import { loadSavedRecords } from '../../src/sources/saved';
import { policyFrom } from '../../src/policy/parse';

export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const ago = (seconds) => NOW - seconds * 1000;

export async function ledgerOf(records, policy = {}, now = NOW) {
  const ledger = new Ledger(policyFrom(policy));
  await loadSavedRecords(ledger, records, now);
  return ledger;
}

/** The outcomes and the response for a review, given records and a policy. */
export async function judge(review, records = [], policy = {}, now = NOW) {
  const { request } = parseReview(review);
  const outcomes = evaluate(
    {
      policy: policyFrom(policy),
      guardNamespace: 'release-guard',
      ledger: await ledgerOf(records, policy, now),
    },
    request,
    now,
  );
  return {
    entries: outcomes.map((outcome) => outcome.entry),
    response: respond(request, outcomes),
  };
}
