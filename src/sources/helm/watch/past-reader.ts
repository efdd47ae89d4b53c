import type { Api } from '../../../kube/api';
import { getIfExists } from '../../../kube/requests';
import type { Ledger } from '../../../ledger/ledger';
import type { Facts } from '../../../model/facts';
import type { MarkedObject } from '../../../model/marks';
import { isGitOps, isRelease, type Party } from '../../../model/party';
import { distinctBy } from '../../../util/groups';
import type { History } from '../model/history';
import type { Releases } from '../model/releases';
import { fetchContent } from './chunks';
import { recordPath } from './record-loader';

/**
 * Reads a settled release's past revisions, which tell since when it has listed each object. That
 * matters only where it shares one with a GitOps tool, so it is done when a verdict first needs it.
 */
export class PastReader {
  private readonly running = new Map<History, Promise<void>>();

  constructor(
    private readonly api: Api,
    private readonly releases: Releases,
  ) {}

  async read(parties: Party[]): Promise<void> {
    const histories = parties.flatMap((party) => this.releases.historyOf(party) ?? []);
    await Promise.all(histories.map((history) => this.readOnce(history)));
  }

  /** A sync prunes many objects at once, and each of its deletes asks. */
  private readOnce(history: History): Promise<void> {
    const reading =
      this.running.get(history) ??
      this.readAll(history).finally(() => this.running.delete(history));
    this.running.set(history, reading);
    return reading;
  }

  private async readAll(history: History): Promise<void> {
    for (const revision of history.unreadAmongRecent()) {
      const { header } = revision;
      const record = await getIfExists(this.api, recordPath(header));
      if (!record) continue;
      const content = await fetchContent(this.api, header, record);
      this.releases.addPast(history, revision, content, Date.now());
    }
  }
}

export function isSharedWithGitOps({ marks }: MarkedObject, facts: Facts): boolean {
  if (marks.trackers.length > 0 || marks.syncedAt !== undefined) return true;
  return facts.holders.some(isGitOps);
}

/** The releases for which it is unknown whether they came before a GitOps tool or after it. */
export function releasesOfUnknownTenure(
  ledger: Ledger,
  target: MarkedObject,
  facts: Facts,
): Party[] {
  const subjects = [{ target, facts }, ...facts.contents.objects];
  const items = subjects
    .filter((subject) => isSharedWithGitOps(subject.target, subject.facts))
    .flatMap((subject) => ledger.itemsFor(subject.target.ref));
  const unknown = items.filter((item) => item.hold && !item.tenure && isRelease(item.party));
  const releases = unknown.map(({ party }) => party);
  return distinctBy(releases, ({ id }) => id);
}
