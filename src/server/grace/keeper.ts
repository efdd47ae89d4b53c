/**
 * Ends each grace. Every replica does this, with no leader: a write names the version that it saw,
 * so only one succeeds, and none wins against a `recover` or a new delete.
 */
import { type Api, hasStatus } from '../../kube/api';
import { serverTime } from '../../kube/requests';
import { GRACE_MANAGER, isInUse, writeVolume } from '../../kube/volumes';
import type { Allow } from '../../model/decision';
import {
  freeing,
  givingBack,
  type Graced,
  isRetained,
  periodOf,
  type VolumeChange,
  volumeRef,
} from '../../model/grace';
import { GUARD } from '../../model/names';
import type { UpdateRequest } from '../../model/request';
import { modeIn } from '../../policy/policy';
import { volumesCommand } from '../../rules/grace/claims';
import { aboutVolume } from '../../rules/grace/volumes';
import { judge, type Knowledge } from '../../rules/judge';
import { applyMode } from '../../rules/judgement';
import { withMarks } from '../../sources/marks';
import type { Volumes } from '../../sources/volumes';
import { messageOf } from '../../util/errors';
import type { GuardLog } from '../../util/log';
import { mapParallel } from '../../util/parallel';
import { formatTime, HOUR, SECOND, sleep } from '../../util/time';
import type { Guard } from '../guard';

const SWEEP_INTERVAL = 3 * SECOND;
const PARALLEL_WRITES = 4;
/** Other webhooks can hold a delete up for 30 s. Until then, a live claim may yet go. */
const LONGEST_DELETE = 40 * SECOND;
/** A grace of at least this length is announced when its last quarter begins. */
const LONG_GRACE = 4 * HOUR;

export interface KeeperParts extends Knowledge {
  api: Api;
  guard: Pick<Guard, 'conclude'>;
  volumes: Pick<Volumes, 'graced'>;
  feed: { catchUp(): Promise<boolean>; readonly slowReleases: unknown[] };
  log: Pick<GuardLog, 'warn' | 'flush'>;
}

interface Step {
  change: VolumeChange;
  decision: Allow;
}

/** A new delete, or a new claim, makes this another. */
function keyOf({ volume, grace }: Graced): string {
  return `${volume.metadata.uid} ${grace.at} ${volume.spec?.claimRef?.uid}`;
}

export class Keeper {
  /** When each bound volume was last known to be so, by a clock that never jumps. */
  private boundSince = new Map<string, number>();

  constructor(private readonly parts: KeeperParts) {}

  async run(stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      await this.sweep().catch((error) => this.warn(error));
      await sleep(SWEEP_INTERVAL, stopping);
    }
  }

  async sweep(): Promise<void> {
    const { api, policy, volumes } = this.parts;
    const all = volumes
      .graced()
      .filter(({ grace }) => modeIn(policy, grace.claim.namespace) !== 'audit');
    const keys = all.map(keyOf);
    const sinceOf = (key: string): number => this.boundSince.get(key) ?? performance.now();
    this.boundSince = new Map(keys.map((key) => [key, sinceOf(key)]));
    if (all.length === 0) return;
    // A replica's own clock may be wrong by any amount.
    const now = await serverTime(api);
    await mapParallel(all, PARALLEL_WRITES, (graced) =>
      this.tend(graced, now).catch((error) => this.warn(error, graced)),
    );
  }

  private async tend(graced: Graced, now: number): Promise<void> {
    const isBound = graced.volume.status?.phase === 'Bound';
    const step = isBound ? await this.whileBound(graced) : await this.whileReleased(graced, now);
    if (!step) return;
    await writeVolume(this.parts.api, graced.volume, step.change, { manager: GRACE_MANAGER });
    this.report(graced, step.decision);
  }

  /** The delete never happened, or the volume has been bound again. */
  private async whileBound(graced: Graced): Promise<Step | undefined> {
    const key = keyOf(graced);
    const since = this.boundSince.get(key) ?? Infinity;
    if (performance.now() - since < LONGEST_DELETE) return undefined;
    // A claim can be terminating for weeks, so it is not asked for in every sweep.
    this.boundSince.set(key, performance.now());
    if (!(await isInUse(this.parts.api, graced.volume))) return undefined;
    const decision = aboutVolume(graced, 'grace-ended', 'is in use, and has its own policy back');
    return { change: givingBack(graced), decision };
  }

  private async whileReleased(graced: Graced, now: number): Promise<Step | undefined> {
    const { volume, grace } = graced;
    const period = periodOf(graced);
    if (!period || !isRetained(volume) || this.isHeld(graced)) return undefined;
    if (now >= period.end) {
      if (!(await this.isSurelyUnheld(graced))) return undefined;
      const decision = aboutVolume(graced, 'grace-ended', 'is freed, because its grace is over');
      return { change: freeing(grace, now), decision };
    }
    const isNearItsEnd = period.length >= LONG_GRACE && now >= period.end - period.length / 4;
    if (!isNearItsEnd || grace.isEndAnnounced) return undefined;
    const howToKeep = `To keep it: ${volumesCommand('keep', volume)}`;
    const event = `will be freed at ${formatTime(period.end)}. ${howToKeep}`;
    const decision: Allow = { ...aboutVolume(graced, 'grace-ending', event), notice: 'warned' };
    return { change: { grace: { ...grace, isEndAnnounced: true } }, decision };
  }

  /** A party that lists the volume wants it to go on existing, whatever became of its claim. */
  private isHeld({ volume }: Graced): boolean {
    const target = withMarks(volumeRef(volume), volume);
    const { holders, droppers } = this.parts.ledger.factsAbout(target, Date.now());
    return holders.length > 0 || droppers.some(({ phase }) => phase === 'in-flight');
  }

  private async isSurelyUnheld(graced: Graced): Promise<boolean> {
    const { feed } = this.parts;
    return (await feed.catchUp()) && feed.slowReleases.length === 0 && !this.isHeld(graced);
  }

  private report({ volume }: Graced, decision: Allow): void {
    const stored = withMarks(volumeRef(volume), volume);
    const request: UpdateRequest = {
      operation: 'UPDATE',
      id: '',
      ref: stored.ref,
      version: 'v1',
      user: GUARD,
      groups: [],
      dryRun: false,
      fieldManager: GRACE_MANAGER,
      stored,
      written: stored,
    };
    const { situation } = judge(this.parts, request, Date.now());
    this.parts.guard.conclude(applyMode(situation, [decision], 'enforce'));
    // A decision's line waits for the next answer, and on an idle cluster none may come.
    this.parts.log.flush();
  }

  private warn(error: unknown, graced?: Graced): void {
    // Someone else has changed or removed the volume, and the next sweep will see that.
    if (hasStatus(error, 404, 409)) return;
    const fields = { volume: graced?.volume.metadata.name, cause: messageOf(error) };
    this.parts.log.warn(fields, 'could not end a grace');
  }
}
