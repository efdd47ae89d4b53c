import type { GuardLog } from '../../util/log';
import { type AuditEntry, isOnTrail } from '../entry';

/** One place to which decisions go. Each sink gets every entry, and keeps those that it wants. */
export interface Sink {
  /**
   * A request waits while this runs, so it must neither block nor throw. A silent entry is about a
   * request that no rule acted on.
   */
  add(entry: AuditEntry, isSilent: boolean): void;

  /** Finishes what `add` began. It is called once, at shutdown. */
  flush(): Promise<void>;
}

/** Hands each entry to every sink. */
export class Trail {
  constructor(private readonly sinks: Sink[]) {}

  report(entry: AuditEntry, isSilent: boolean): void {
    for (const sink of this.sinks) sink.add(entry, isSilent);
  }

  async flush(): Promise<void> {
    await Promise.all(this.sinks.map((sink) => sink.flush()));
  }
}

/** Logs a line for each decision. The log level can hide routine ones, but not the trail. */
export class LogSink implements Sink {
  constructor(private readonly log: GuardLog) {}

  add(entry: AuditEntry, isSilent: boolean): void {
    if (isOnTrail(entry)) {
      const level = entry.verdict === 'allow' ? 'info' : 'warn';
      this.log.heldAtAnyLevel[level](entry, 'decision');
    } else {
      const level = isSilent ? 'debug' : 'info';
      this.log.held[level](entry, 'decision');
    }
  }

  flush(): Promise<void> {
    this.log.flush();
    return Promise.resolve();
  }
}
