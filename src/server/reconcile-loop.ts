import { hasStatus } from '../kube/api';
import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { backoff, sleep } from '../util/time';

/** Reconciles at intervals, and at once when woken. */
export class ReconcileLoop {
  private alarm = new AbortController();

  constructor(
    /** Resolves to the pause before the next round. */
    private readonly reconcile: () => Promise<number>,
    private readonly log: Log,
    private readonly failureMessage: string,
  ) {}

  wake(): void {
    this.alarm.abort();
  }

  async run(stopping: AbortSignal): Promise<void> {
    stopping.addEventListener('abort', () => this.wake());
    let failures = 0;
    while (!stopping.aborted) {
      // The alarm is set before the work, so that a change during the work is not slept through.
      this.alarm = new AbortController();
      let pause;
      try {
        pause = await this.reconcile();
        failures = 0;
      } catch (error) {
        // A conflict only means that another replica was first.
        if (!hasStatus(error, 409)) {
          this.log.error({ cause: messageOf(error) }, this.failureMessage);
        }
        pause = backoff(failures++);
      }
      await sleep(pause, this.alarm.signal);
    }
  }
}
