import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { GUARD_NAMESPACE } from '../model/names';
import type { ObjectMeta } from '../model/objects';
import { MINUTE, sleep } from '../util/time';
import type { Api } from '../kube/api';
import { ignoring, listPages } from '../kube/requests';
import { decisionsPath, isEvidence, LAST_SEEN, RULE_LABEL, VERDICT_LABEL } from './stored-decision';

const SWEEP_INTERVAL = 10 * MINUTE;
const PAGE_SIZE = 500;

/** The limits on stored decisions, named after their flags. */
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

interface Ranked {
  decision: Retained;
  /** Its place within its namespace, where 1 is the last to go. */
  rank: number;
}

function evidenceFirst(left: Retained, right: Retained): number {
  return Number(right.isEvidence) - Number(left.isEvidence);
}

/** The name breaks ties, so that every replica finds the same order. */
export function mostWantedFirst(left: Retained, right: Retained): number {
  const byName = left.name < right.name ? -1 : 1;
  return evidenceFirst(left, right) || right.lastSeen - left.lastSeen || byName;
}

function rankWithinNamespaces(decisions: Retained[]): Ranked[] {
  const counts = new Map<string, number>();
  const ranked: Ranked[] = [];
  for (const decision of [...decisions].sort(mostWantedFirst)) {
    const rank = (counts.get(decision.namespace) ?? 0) + 1;
    counts.set(decision.namespace, rank);
    ranked.push({ decision, rank });
  }
  return ranked;
}

/**
 * Chooses the stored decisions to delete. Past the total, routine ones go before any evidence.
 * Within each of the two, the namespace that has the most loses first.
 */
export function evictions(decisions: Retained[], limits: RetentionLimits, now: number): Retained[] {
  const unexpired = decisions.filter(({ lastSeen }) => now - lastSeen <= limits.retention);
  const withinLimits = rankWithinNamespaces(unexpired)
    .filter(({ rank }) => rank <= limits.maxRecordsPerNamespace)
    .sort((left, right) => evidenceFirst(left.decision, right.decision) || left.rank - right.rank)
    .slice(0, limits.maxRecords);
  const kept = new Set(withinLimits.map(({ decision }) => decision));
  return decisions.filter((decision) => !kept.has(decision));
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

/** Every stored decision, from its metadata alone. */
export async function listRetained(api: Api, guardNamespace: string): Promise<Retained[]> {
  const decisions: Retained[] = [];
  const path = decisionsPath(guardNamespace);
  for await (const page of listPages(api, path, PAGE_SIZE, { metadataOnly: 'list' })) {
    decisions.push(...page.items.map((item) => retainedFrom(item.metadata)));
  }
  return decisions;
}

/** Every replica sweeps: they all choose the same decisions, so none needs to lead. */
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
    this.createdSinceSweep++;
    const tightestLimit = Math.min(this.limits.maxRecordsPerNamespace, this.limits.maxRecords);
    if (this.createdSinceSweep >= tightestLimit / 2) this.alarm.abort();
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
    const decisions = await listRetained(this.api, this.namespace);
    for (const { name, resourceVersion } of evictions(decisions, this.limits, Date.now())) {
      // The precondition spares a decision that was repeated since the list.
      const deletion = this.api.call('DELETE', decisionsPath(this.namespace, name), {
        body: { preconditions: { resourceVersion } },
      });
      const deleted = await ignoring([404, 409], deletion);
      if (deleted) this.onEvicted();
    }
  }
}
