import type { TrailEntry } from './entry';

/** For the API server's audit log, which puts the webhook's name before each key. */
export function auditAnnotations(entries: TrailEntry[]): Record<string, string> | undefined {
  const [first] = entries;
  if (!first) return undefined;
  const joined = (field: 'id' | 'rule' | 'verdict'): string =>
    entries.map((entry) => entry[field]).join(',');
  const party = entries.find((entry) => entry.actor) ?? first;
  return {
    id: joined('id'),
    rule: joined('rule'),
    verdict: joined('verdict'),
    ...(party.owner && { owner: party.owner }),
    ...(party.actor && { actor: party.actor }),
  };
}
