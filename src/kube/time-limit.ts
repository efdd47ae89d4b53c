/** A signal that is aborted when a timer runs out, or when the caller's own signal is. */
export class TimeLimit {
  hasRunOut = false;
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;
  private timer?: NodeJS.Timeout;
  private readonly abort = (): void => this.controller.abort();

  constructor(private readonly callersSignal?: AbortSignal) {
    if (callersSignal?.aborted) this.abort();
    callersSignal?.addEventListener('abort', this.abort);
  }

  start(milliseconds: number): void {
    this.stop();
    this.timer = setTimeout(() => {
      this.hasRunOut = !this.signal.aborted;
      this.abort();
    }, milliseconds);
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  /** The caller's signal may last as long as the process, and would keep this object. */
  release(): void {
    this.stop();
    this.callersSignal?.removeEventListener('abort', this.abort);
  }

  /** Fails as soon as the signal is aborted. The work itself goes on. */
  race<Result>(work: Promise<Result>): Promise<Result> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const fail = (): void => reject(signal.reason as Error);
      if (signal.aborted) fail();
      signal.addEventListener('abort', fail);
      void work.then(resolve, reject).then(() => signal.removeEventListener('abort', fail));
    });
  }
}
