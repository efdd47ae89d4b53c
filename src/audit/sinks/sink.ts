import type { AuditEntry } from '../entry';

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
