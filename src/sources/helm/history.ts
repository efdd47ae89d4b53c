import { MINUTE } from '../../util/time';
import type { Content } from './formats/content';
import { releaseId, type ReleaseId } from './marks';
import { type Driver, everDeployed, operationOf, type RecordHeader } from './formats/record';
import type { Operation } from './formats/stamp';

/** A cancelled Helm writes `failed` and goes on pruning; `--cleanup-on-fail` only starts then. */
export const DROPS_AFTER_FAILURE = 2 * MINUTE;

/** How many revisions are looked at to tell whether a release keeps rolling back. */
export const ROLLBACK_WINDOW = 6;

export interface Revision {
  readonly history: History;
  header: RecordHeader;
  /** Kept only while the revision matters. */
  content: Content | undefined;
  /** The record changed since its content was read. */
  outdated: boolean;
  /** Known once the record has been read; it outlives the content. */
  isRollback: boolean | undefined;
}

/** An operation that may be deleting objects now. */
export interface Activity {
  operation: Operation;
  revision: Revision;
  /** The revisions whose objects it deletes, unless `revision` lists them too. */
  sources: Revision[];
  failed: boolean;
}

/** The records of one release in one storage namespace, and what follows from their statuses alone. */
export class History {
  /** In order of version. */
  revisions: Revision[] = [];
  /** The last revision that went live. */
  base: Revision | undefined;
  /** The base and all later revisions: those through which the release holds objects. */
  held: Revision[] = [];
  activities: Activity[] = [];
  release: ReleaseId;

  constructor(
    readonly driver: Driver,
    readonly storageNamespace: string,
    readonly name: string,
  ) {
    this.release = releaseId(storageNamespace, name);
  }

  get latest(): Revision | undefined {
    return this.revisions.at(-1);
  }

  get inFlight(): Activity | undefined {
    return this.activities.find((activity) => !activity.failed);
  }

  find(version: number): Revision | undefined {
    return this.revisions.findLast((revision) => revision.header.version === version);
  }

  add(header: RecordHeader): Revision {
    const revision: Revision = {
      history: this,
      header,
      content: undefined,
      outdated: false,
      isRollback: undefined,
    };
    this.revisions.splice(
      this.revisions.findLastIndex((other) => other.header.version < header.version) + 1,
      0,
      revision,
    );
    return revision;
  }

  /** Whether a verdict can depend on the revision's content. */
  isRelevant(revision: Revision): boolean {
    return (
      revision.header.version >= (this.held[0]?.header.version ?? Infinity) ||
      this.activities.some(
        (activity) => activity.revision === revision || activity.sources.includes(revision),
      )
    );
  }

  /** The last few revisions, if the release has just rolled back; none otherwise, so that they are seldom read. */
  rollbackWindow(): Revision[] {
    return this.held.some((revision) => revision.isRollback)
      ? this.revisions.slice(-ROLLBACK_WINDOW)
      : [];
  }

  /** Call after any change to the revisions. */
  review(now: number): void {
    const namespace = this.revisions.findLast((revision) => revision.content?.namespace)?.content
      ?.namespace;
    if (namespace) this.release = releaseId(namespace, this.name);
    const live = this.revisions.slice(
      this.revisions.findLastIndex((revision) => revision.header.status === 'uninstalled') + 1,
    );
    this.base = baseOf(live);
    this.held = live.slice(this.base ? live.indexOf(this.base) : 0);
    this.activities = live
      .map((revision, index) => activityOf(revision, live, index, now))
      .filter((activity) => activity !== undefined);
  }
}

function baseOf(revisions: Revision[]): Revision | undefined {
  const wentLive =
    (status: string) =>
    (revision: Revision): boolean =>
      revision.header.status === status && everDeployed(revision.header);
  const latest = revisions.at(-1);
  if (latest && wentLive('uninstalling')(latest)) return latest;
  return revisions.findLast(wentLive('deployed')) ?? revisions.findLast(wentLive('superseded'));
}

function sourcesOf(operation: Operation, revision: Revision, earlier: Revision[]): Revision[] {
  if (operation === 'install') return [];
  if (operation === 'uninstall') return [revision];
  const previous = earlier.slice(-1);
  const base = baseOf(earlier);
  if (operation === 'rollback' || !base) return previous;
  // Helm starts from the `deployed` revision, else the previous one. A rollback may have relabelled it since.
  return base.header.status === 'deployed' ? [base] : [...new Set([base, ...previous])];
}

function hasJustFailed({ status, stamp, writtenAt }: RecordHeader, now: number): boolean {
  // Only a record that never deployed keeps its stamp when a rollback relabels it `superseded`.
  const hasFailed = status === 'failed' || (status === 'superseded' && stamp?.deployed === false);
  return hasFailed && now - writtenAt < DROPS_AFTER_FAILURE;
}

function activityOf(
  revision: Revision,
  live: Revision[],
  index: number,
  now: number,
): Activity | undefined {
  const { status, stamp, version } = revision.header;
  let operation = index === live.length - 1 ? operationOf(status) : undefined;
  const failed = hasJustFailed(revision.header, now);
  if (failed) operation = stamp?.operation ?? (version === 1 ? 'install' : 'upgrade');
  return (
    operation && {
      operation,
      revision,
      sources: sourcesOf(operation, revision, live.slice(0, index)),
      failed,
    }
  );
}
