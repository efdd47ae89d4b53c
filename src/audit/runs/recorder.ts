/**
 * Records when this replica is ready, and under which policy. No request waits for it.
 *
 * A replica that crashes cannot say so. It therefore extends its run at every beat, and the record
 * vouches only for the time up to the last one.
 */
import { randomBytes } from 'node:crypto';
import { type Api, hasStatus } from '../../kube/api';
import { reachesEverything } from '../../kube/hook-reach';
import { declaredHooks } from '../../kube/live-hooks';
import {
  BOTH_WEBHOOK_KINDS,
  isForEveryKind,
  type WebhookConfiguration,
  webhookPath,
} from '../../kube/webhook-configuration';
import type { Policy } from '../../policy/policy';
import { messageOf } from '../../util/errors';
import { isWorthAWarning, type Log } from '../../util/log';
import { truncate } from '../../util/text';
import { SECOND, sleep, withDeadline } from '../../util/time';
import { BEAT_INTERVAL, MAX_SILENCE, type Run, storeRuns, summarisePolicy } from './store';

const READ_TIMEOUT = 5 * SECOND;
/** The last write starts with the shutdown, so this seldom adds to it. */
const FINISH_TIMEOUT = 5 * SECOND;
/** Runs wait in memory while they cannot be stored. Past this, the oldest is given up. */
const MAX_UNSTORED = 20;
const MAX_CAUSE = 300;

export interface RecorderSettings {
  namespace: string;
  policy: Policy;
  policyText: string;
  retention: number;
}

type Registration = Pick<Run, 'registered' | 'narrowed'>;
type State = Registration & Pick<Run, 'unstored'>;

async function readRegistration(api: Api): Promise<Registration> {
  const options = { timeout: READ_TIMEOUT };
  try {
    const configurations = await Promise.all(
      BOTH_WEBHOOK_KINDS.map((kind) =>
        api.call<WebhookConfiguration>('GET', webhookPath(kind), options),
      ),
    );
    const hooks = configurations.flatMap(declaredHooks);
    const judging = hooks.filter(isForEveryKind);
    return { registered: true, narrowed: !judging.every(reachesEverything) };
  } catch (error) {
    if (hasStatus(error, 404)) return { registered: false };
    // A role that was written by hand may not let the guard look, which is no sign of an outage.
    if (hasStatus(error, 403)) return { registered: true };
    throw error;
  }
}

function weakerOf(earlier: Registration, later: Registration): Registration {
  if (!earlier.registered || !later.registered) return { registered: false };
  return earlier.narrowed ? earlier : later;
}

function isUnchanged(run: Run, { registered, narrowed, unstored }: State): boolean {
  const isStoringAlike = Boolean(run.unstored) === Boolean(unstored);
  return run.registered === registered && run.narrowed === narrowed && isStoringAlike;
}

export class RunRecorder {
  /** By key, oldest first. The current run is always among them, since each beat changes it. */
  private readonly unstored = new Map<string, Run>();
  private current: Run | undefined;
  private lastSeen: Registration = { registered: true };
  /**
   * Why decisions cannot be stored now, and why they could not at some time since the last beat.
   */
  private storing: { now?: string; sinceBeat?: string } = {};
  private alarm = new AbortController();
  private failures = 0;
  private recording: Promise<void> = Promise.resolve();

  constructor(
    private readonly api: Api,
    private readonly settings: RecorderSettings,
    private readonly log: Log,
  ) {}

  /** To be called when the replica turns ready. The run ends when it turns unready again. */
  start(draining: AbortSignal): void {
    this.recording = this.record(draining);
  }

  /** The start and the end of such a failure each bring the next beat forward. */
  noteStoring(failure: string | undefined): void {
    const now = failure && truncate(failure, MAX_CAUSE);
    if (Boolean(now) !== Boolean(this.storing.now)) this.alarm.abort();
    this.storing = { now, sinceBeat: this.storing.sinceBeat ?? now };
  }

  /** Waits a moment for the end of the run to be stored. */
  async finish(): Promise<void> {
    await withDeadline(this.recording, Date.now() + FINISH_TIMEOUT).catch(() => undefined);
  }

  private async record(draining: AbortSignal): Promise<void> {
    draining.addEventListener('abort', () => this.alarm.abort());
    while (!draining.aborted) {
      this.alarm = new AbortController();
      await this.attempt(async () => {
        this.beat(await readRegistration(this.api), Date.now());
        await this.store();
      });
      await sleep(BEAT_INTERVAL, this.alarm.signal);
    }
    const run = this.unbrokenRun(Date.now());
    if (!run) return;
    run.until = Date.now();
    run.ended = true;
    await this.attempt(() => this.store());
  }

  /** A replica that was frozen, or cut off from the API server, cannot vouch for that time. */
  private unbrokenRun(now: number): Run | undefined {
    const run = this.current;
    return run && now - run.until <= MAX_SILENCE ? run : undefined;
  }

  private beat(seen: Registration, now: number): void {
    let run = this.unbrokenRun(now);
    // The time between two beats counts for no more than was true at both.
    const registration = run ? weakerOf(this.lastSeen, seen) : seen;
    this.lastSeen = seen;
    const state = { ...registration, unstored: this.storing.sinceBeat };
    this.storing.sinceBeat = this.storing.now;
    // The failure has ended, and one more beat says so.
    if (state.unstored && !this.storing.now) this.alarm.abort();
    if (run && !isUnchanged(run, state)) {
      run.ended = true;
      run = this.open(run.until, state);
    }
    run ??= this.open(now, state);
    run.until = now;
  }

  private open(from: number, state: State): Run {
    const { policy, policyText, retention } = this.settings;
    const summary = summarisePolicy(policy, policyText);
    const run = {
      from,
      until: from,
      ended: false,
      ...state,
      seals: true,
      policy: summary,
      retention,
    };
    this.current = run;
    this.unstored.set(randomBytes(6).toString('hex'), run);
    for (const key of [...this.unstored.keys()].slice(0, -MAX_UNSTORED)) this.unstored.delete(key);
    return run;
  }

  private async store(): Promise<void> {
    await storeRuns(this.api, this.settings.namespace, this.unstored);
    for (const [key, run] of this.unstored) {
      if (run !== this.current) this.unstored.delete(key);
    }
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.failures = 0;
    } catch (error) {
      if (!isWorthAWarning(this.failures++)) return;
      this.log.warn({ cause: messageOf(error) }, 'could not record that the guard is running');
    }
  }
}
