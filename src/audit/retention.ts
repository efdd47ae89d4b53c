import type { KeyObject } from 'node:crypto';
import type { Api } from '../kube/api';
import { getIfExists, ignoring, listEach } from '../kube/requests';
import { GUARD_NAMESPACE, SIGNATURE } from '../model/names';
import { creationTime, type ObjectMeta } from '../model/objects';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { mapParallel } from '../util/parallel';
import { backoff, MINUTE, sleep } from '../util/time';
import type { Evicted } from './seals/register';
import type { Sealer } from './seals/sealer';
import {
  type DecisionResource,
  decisionsPath,
  isSigned,
  LAST_SEEN,
  RULE_LABEL,
  STATE_LABEL,
  VERDICT_LABEL,
  weightOf,
  WEIGHTS,
} from './stored-decision';

const SWEEP_INTERVAL = 10 * MINUTE;
const REMOVALS_PER_SEAL = 100;
const PARALLEL_CALLS = 4;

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
  weight: number;
  hasSignature: boolean;
}

interface Ranked {
  decision: Retained;
  /** Its place within its namespace, where 1 is the last to go. */
  rank: number;
}

function heaviestFirst(left: Retained, right: Retained): number {
  return right.weight - left.weight;
}

/** The name breaks ties, so that every replica finds the same order. */
export function mostWantedFirst(left: Retained, right: Retained): number {
  const byName = left.name < right.name ? -1 : 1;
  return heaviestFirst(left, right) || right.lastSeen - left.lastSeen || byName;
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
 * Chooses the stored decisions to delete. Past the total, the lightest go first. Within one
 * weight, the namespace that has the most loses first.
 */
export function evictions(decisions: Retained[], limits: RetentionLimits, now: number): Retained[] {
  const unexpired = decisions.filter(({ lastSeen }) => now - lastSeen <= limits.retention);
  const withinLimits = rankWithinNamespaces(unexpired)
    .filter(({ rank }) => rank <= limits.maxRecordsPerNamespace)
    .sort((left, right) => heaviestFirst(left.decision, right.decision) || left.rank - right.rank)
    .slice(0, limits.maxRecords);
  const kept = new Set(withinLimits.map(({ decision }) => decision));
  return decisions.filter((decision) => !kept.has(decision));
}

function retainedFrom(metadata: ObjectMeta): Retained {
  const { name = '', resourceVersion, labels = {}, annotations = {} } = metadata;
  return {
    name,
    resourceVersion,
    lastSeen: Date.parse(annotations[LAST_SEEN] ?? '') || creationTime(metadata),
    namespace: labels[GUARD_NAMESPACE] ?? '',
    weight: weightOf(
      { verdict: labels[VERDICT_LABEL], rule: labels[RULE_LABEL] },
      STATE_LABEL in labels,
    ),
    hasSignature: SIGNATURE in annotations,
  };
}

/** Every stored decision, from its metadata alone. */
export async function listRetained(api: Api, guardNamespace: string): Promise<Retained[]> {
  const decisions: Retained[] = [];
  const path = decisionsPath(guardNamespace);
  for await (const { metadata } of listEach(api, path, { metadataOnly: 'list' })) {
    decisions.push(retainedFrom(metadata));
  }
  return decisions;
}

/** Every replica sweeps: they all choose the same decisions, so none needs to lead. */
export class Retention {
  private createdSinceSweep = 0;
  private alarm = new AbortController();
  private sweepsWithoutRegister = 0;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly limits: RetentionLimits,
    private readonly seals: { sealer: Sealer; key(): Promise<KeyObject> },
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
      // The first sweep begins the register, whose CRD may be served only a moment later.
      const misses = this.sweepsWithoutRegister;
      await sleep(
        misses > 0 ? backoff(misses + 3, SWEEP_INTERVAL) : SWEEP_INTERVAL,
        this.alarm.signal,
      );
    }
  }

  private async sweep(): Promise<void> {
    // Where the guard may not keep a register, the limits still hold.
    const registered = await ignoring([403, 404], this.seals.sealer.tidy());
    this.sweepsWithoutRegister = registered ? 0 : this.sweepsWithoutRegister + 1;
    const decisions = await listRetained(this.api, this.namespace);
    const unwanted = evictions(decisions, this.limits, Date.now());
    for (let start = 0; start < unwanted.length; start += REMOVALS_PER_SEAL) {
      const some = unwanted.slice(start, start + REMOVALS_PER_SEAL);
      if (registered) await this.registerRemovals(some);
      await mapParallel(some, PARALLEL_CALLS, (decision) => this.remove(decision));
    }
    // A replica was killed between storing these and registering them.
    const unregistered = decisions.filter(
      (one) => one.hasSignature && registered?.has(one.name) === false,
    );
    await mapParallel(unregistered, PARALLEL_CALLS, async (one) => {
      const resource = await this.readUnchanged(one);
      if (resource && isSigned(resource, await this.seals.key()))
        this.seals.sealer.add(resource.spec);
    });
  }

  private async readUnchanged({
    name,
    resourceVersion,
  }: Retained): Promise<DecisionResource | undefined> {
    const resource = await getIfExists<DecisionResource>(
      this.api,
      decisionsPath(this.namespace, name),
    );
    return resource?.metadata.resourceVersion === resourceVersion ? resource : undefined;
  }

  private async registerRemovals(unwanted: Retained[]): Promise<void> {
    const key = await this.seals.key();
    const removals = await mapParallel(unwanted, PARALLEL_CALLS, async (one) => {
      const resource = await this.readUnchanged(one);
      if (!resource) return [];
      const isSound = isSigned(resource, key);
      const early = this.countIfEarly(one, resource);
      return [{ decision: resource.spec, early, isSound }];
    });
    await this.seals.sealer.noteRemovals(removals.flat());
  }

  private countIfEarly(
    { namespace, lastSeen, weight }: Retained,
    { spec }: DecisionResource,
  ): Evicted | undefined {
    if (Date.now() - lastSeen > this.limits.retention) return undefined;
    const grave = Number(weight === WEIGHTS.grave);
    return { namespace, from: Date.parse(spec.firstSeen), until: lastSeen, count: 1, grave };
  }

  private async remove({ name, resourceVersion }: Retained): Promise<void> {
    // The precondition spares a decision that was repeated since the list.
    const deletion = this.api.call('DELETE', decisionsPath(this.namespace, name), {
      body: { preconditions: { resourceVersion } },
    });
    if (await ignoring([404, 409], deletion)) this.onEvicted();
  }
}
