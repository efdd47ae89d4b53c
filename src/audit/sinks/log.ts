import pino from 'pino';
import type { Log } from '../../util/log';
import { printable } from '../../util/text';
import { secondFormatter } from '../../util/time';
import { type AuditEntry, isOnTrail } from '../entry';

/** What JSON leaves as it is, but a terminal acts on. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

export interface GuardLog extends Log {
  /** Held until `flush`, which the server calls before it answers, so that concurrent decisions share one write. */
  decision(entry: AuditEntry, silent: boolean): void;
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
  const flush = (): void => {
    if (pending) output.write(pending.replace(RAW_IN_JSON, printable));
    pending = '';
  };
  process.on('exit', flush);
  const logger = pino(
    { level, base: null, timestamp, formatters: { level: (label) => ({ level: label }) } },
    { write: (line) => (pending += line) },
  );
  // The trail is not a matter of verbosity.
  const trail = logger.child({}, { level: 'info' });
  const atOnce =
    (method: keyof Log): Log['info'] =>
    (fields, message) => {
      logger[method](fields, message);
      flush();
    };
  return {
    debug: atOnce('debug'),
    info: atOnce('info'),
    warn: atOnce('warn'),
    error: atOnce('error'),
    decision(entry, silent) {
      if (isOnTrail(entry)) trail[entry.verdict === 'allow' ? 'info' : 'warn'](entry, 'decision');
      else logger[silent ? 'debug' : 'info'](entry, 'decision');
    },
    flush,
  };
}
