import { Guard } from '../../src/server/guard';
import { parseReview } from '../../src/server/review';
import { NOW } from './judge';
import { review } from './objects';

/** What a replica with current knowledge answers to a delete, reports and notes. */
export async function admitDelete(
  knowledge,
  object,
  servedTypes = { learnUnknown() {} },
  user = 'alice',
) {
  const entries = [];
  const notes = [];
  const guard = new Guard({
    surveyor: { survey: async () => undefined },
    volumes: { hasAnyFor: () => false },
    pastReader: { read: async () => {} },
    ...knowledge,
    feed: {
      isLive: true,
      slowReleases: [],
      catchUp: async () => true,
      catchUpGitOps: async () => true,
    },
    servedTypes,
    notebook: { write: async ({ store }) => notes.push(...store) },
    trail: { report: (entry) => entries.push(entry) },
    now: () => NOW,
  });
  const sent = parseReview(review('DELETE', { oldObject: object, user }));
  const response = await guard.admit(sent, 'DELETE');
  return { response, entry: entries[0], notes };
}
