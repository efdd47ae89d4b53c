import type { TrailEntry } from './entry';

/** For the API server's audit log, which puts the webhook's name before each key. */
export function auditAnnotations(entries: TrailEntry[]): Record<string, string> | undefined {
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
