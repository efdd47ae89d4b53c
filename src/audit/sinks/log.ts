import type { GuardLog } from '../../util/log';
import { type AuditEntry, isOnTrail } from '../entry';
import type { Sink } from './sink';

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
