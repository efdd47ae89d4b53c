import type { AuditEntry } from './entry';
import type { Sink } from './sinks/sink';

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
