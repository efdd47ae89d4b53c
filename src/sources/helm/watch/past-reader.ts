import type { Api } from '../../../kube/api';
import { getIfExists } from '../../../kube/requests';
import type { Party } from '../../../model/party';
import { fetchContent } from './chunks';
import type { History } from '../model/history';
import { recordPath } from './record-loader';
import type { Releases } from '../model/releases';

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
