/** The server's log, as JSON lines on standard output, and the sink that puts decisions in it. */
import pino from 'pino';
import type { Log } from '../../util/log';
import { printable } from '../../util/text';
import { secondFormatter } from '../../util/time';
import { type AuditEntry, isOnTrail } from '../entry';
import type { Sink } from './sink';

/** What JSON leaves as it is, but a terminal acts on. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/**
 * Its own methods write at once. Lines that go through `held` or `heldAtAnyLevel` wait for `flush`,
 * which the server calls just before it sends a batch of answers, so that they share one write.
 *
 * This is a measured speed trick: without it and the dispatcher's batching, CPU per request is 22
 * to 30% higher. See "Speed tricks" in docs/performance.md.
 */
export interface GuardLog extends Log {
  held: Log;
  /** Ignores the log level, for lines that must never be left out. */
  heldAtAnyLevel: Pick<Log, 'info' | 'warn'>;
  flush(): void;
}

const formatSecond = secondFormatter();

function timestamp(): string {
  const now = Date.now();
  return `,"time":"${formatSecond(now)}.${String(now % 1000).padStart(3, '0')}Z"`;
}

export function createLog(level: string): GuardLog {
  const output = pino.destination({ fd: 1, sync: true });
  let pending = '';

  function hold(line: string): void {
    pending += line;
  }

  function flush(): void {
    if (pending) output.write(pending.replace(RAW_IN_JSON, printable));
    pending = '';
  }

  const held = pino(
    { level, base: null, timestamp, formatters: { level: (label) => ({ level: label }) } },
    { write: hold },
  );

  function atOnce(method: keyof Log): Log['info'] {
    return (fields, message) => {
      held[method](fields, message);
      flush();
    };
  }

  process.on('exit', flush);
  return {
    debug: atOnce('debug'),
    info: atOnce('info'),
    warn: atOnce('warn'),
    error: atOnce('error'),
    held,
    heldAtAnyLevel: held.child({}, { level: 'info' }),
    flush,
  };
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
