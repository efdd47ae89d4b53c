/** Tells from a release's revisions which runs of Helm may not have ended. */
import type { Progress, Verb } from '../../../model/inventory';
import { MINUTE } from '../../../util/time';
import { type RecordHeader, verbOf } from '../format/record';
import { baseOf, type Revision, sinceLastInstall } from './revisions';

/** A cancelled Helm writes `failed` and goes on pruning. `--cleanup-on-fail` only starts then. */
const DROPS_AFTER_FAILURE = 2 * MINUTE;

/** A run of Helm that may be deleting objects now. */
export interface Operation {
  verb: Verb;
  /** The revision that it is rolling out, or uninstalling. */
  revision: Revision;
  /** The revisions whose objects it starts from. */
  sources: Revision[];
  progress: Progress;
  /** From then on a running operation is stale, and any other is over. */
  until: number;
}

export interface Revisions {
  /** In order of version. */
  revisions: Revision[];
  /** Those whose records were removed a short while ago, in the order of their removal. */
  removed: Revision[];
  staleAfter: number;
}

type Standing = Pick<Operation, 'verb' | 'progress' | 'until'>;

/** Helm prunes from its copy in memory, so a source may be one whose record is gone. */
function revisionsBefore(revision: Revision, { revisions, removed }: Revisions): Revision[] {
  const byVersion = new Map([...removed, ...revisions].map((one) => [one.header.version, one]));
  return [...byVersion.values()]
    .filter(({ header }) => header.version < revision.header.version)
    .sort((left, right) => left.header.version - right.header.version);
}

function sourcesOf(verb: Verb, revision: Revision, history: Revisions): Revision[] {
  if (verb === 'install') return [];
  if (verb === 'uninstall') return [revision];
  const earlier = revisionsBefore(revision, history);
  const previous = earlier.slice(-1);
  const base = baseOf(sinceLastInstall(earlier));
  if (verb === 'rollback' || !base) return previous;
  if (base.header.status === 'deployed') return [base];
  // Either the base was still deployed when the upgrade began, or Helm took the previous revision.
  return [...new Set([base, ...previous])];
}

function failure({ status, stamp, version, writtenAt }: RecordHeader): Standing | undefined {
  // Only a record that never deployed keeps its stamp when a rollback relabels it `superseded`.
  const hasFailed = status === 'failed' || (status === 'superseded' && stamp?.deployed === false);
  if (!hasFailed) return undefined;
  const verb = stamp?.operation ?? (version === 1 ? 'install' : 'upgrade');
  return { verb, progress: 'failed', until: writtenAt + DROPS_AFTER_FAILURE };
}

function standingOf(revision: Revision, history: Revisions): Standing | undefined {
  const { header, removal } = revision;
  const verb = verbOf(header.status);
  if (!verb) return failure(header);
  if (revision === history.revisions.at(-1)) {
    return { verb, progress: 'running', until: header.writtenAt + history.staleAfter };
  }
  // An uninstall ends by removing its record. But it cannot have ended while a hook held it up.
  if (verb === 'uninstall' && !revision.isInPreDeleteHook) return undefined;
  // The record was removed by hand, or a later revision has overtaken it. People do that when Helm
  // is stuck, and it may be stuck only in a hook that is about to end.
  const lastSign = removal?.wasLatest ? removal.at : header.writtenAt;
  return { verb, progress: 'uncertain', until: lastSign + history.staleAfter };
}

export function operationsIn(history: Revisions, now: number): Operation[] {
  return [...history.removed, ...history.revisions].flatMap((revision) => {
    const standing = standingOf(revision, history);
    if (!standing || (standing.progress !== 'running' && now >= standing.until)) return [];
    return [{ ...standing, revision, sources: sourcesOf(standing.verb, revision, history) }];
  });
}
