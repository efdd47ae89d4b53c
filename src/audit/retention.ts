import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { GUARD_NAMESPACE } from '../model/names';
import type { ObjectMeta } from '../model/objects';
import { MINUTE, sleep } from '../util/time';
import type { Api } from '../kube/api';
import { ignoring, listPages } from '../kube/requests';
import { decisionsPath, isEvidence, LAST_SEEN, RULE_LABEL, VERDICT_LABEL } from './stored-decision';

const SWEEP_INTERVAL = 10 * MINUTE;

export interface RetentionLimits {
  retention: number;
  maxRecordsPerNamespace: number;
  maxRecords: number;
}

export interface Retained {
  name: string;
  resourceVersion: string | undefined;
  namespace: string;
  lastSeen: number;
  isEvidence: boolean;
}

/** Past the total, routine records go before any evidence, and within each the namespace that has the most pays first. */
export function evictions(records: Retained[], limits: RetentionLimits, now: number): Retained[] {
  const mostWantedFirst = records
    .filter((record) => now - record.lastSeen <= limits.retention)
    .sort(
      (left, right) =>
        Number(right.isEvidence) - Number(left.isEvidence) ||
        right.lastSeen - left.lastSeen ||
        (left.name < right.name ? -1 : 1),
    );
  const counts = new Map<string, number>();
  const ranked = mostWantedFirst.map((record) => {
    const rank = (counts.get(record.namespace) ?? 0) + 1;
    counts.set(record.namespace, rank);
    return { record, rank };
  });
  const kept = new Set(
    ranked
      .filter(({ rank }) => rank <= limits.maxRecordsPerNamespace)
      .sort(
        (left, right) =>
          Number(right.record.isEvidence) - Number(left.record.isEvidence) ||
          left.rank - right.rank,
      )
      .slice(0, limits.maxRecords)
      .map(({ record }) => record),
  );
  return records.filter((record) => !kept.has(record));
}

function retainedFrom(metadata: ObjectMeta): Retained {
  const { name = '', resourceVersion, labels = {}, annotations = {}, creationTimestamp } = metadata;
  return {
    name,
    resourceVersion,
    lastSeen: Date.parse(annotations[LAST_SEEN] ?? '') || Date.parse(creationTimestamp ?? ''),
    namespace: labels[GUARD_NAMESPACE] ?? '',
    isEvidence: isEvidence(labels[VERDICT_LABEL], labels[RULE_LABEL]),
  };
}

/** Every replica sweeps: they all choose the same records, so none needs to lead. */
export class Retention {
  private createdSinceSweep = 0;
  private alarm = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly limits: RetentionLimits,
    private readonly onEvicted: () => void,
  ) {}

  /** A burst brings the next sweep forward, so that it cannot go far past the limits. */
  noteCreated(): void {
    if (
      ++this.createdSinceSweep >=
      Math.min(this.limits.maxRecordsPerNamespace, this.limits.maxRecords) / 2
    )
      this.alarm.abort();
  }

  async run(log: Log, stopping: AbortSignal): Promise<void> {
    stopping.addEventListener('abort', () => this.alarm.abort());
    while (!stopping.aborted) {
      this.alarm = new AbortController();
      this.createdSinceSweep = 0;
      await this.sweep().catch((error) =>
        log.warn({ cause: messageOf(error) }, 'could not apply the retention limits'),
      );
      await sleep(SWEEP_INTERVAL, this.alarm.signal);
    }
  }

  private async sweep(): Promise<void> {
    const decisions: Retained[] = [];
    const pages = listPages(this.api, decisionsPath(this.namespace), 500, { metadataOnly: 'list' });
    for await (const page of pages)
      decisions.push(...page.items.map((item) => retainedFrom(item.metadata)));
    for (const { name, resourceVersion } of evictions(decisions, this.limits, Date.now())) {
      // One that has just been repeated is spared.
      const deletion = this.api.call('DELETE', decisionsPath(this.namespace, name), {
        body: { preconditions: { resourceVersion } },
      });
      if (await ignoring([404, 409], deletion)) this.onEvicted();
    }
  }
}
