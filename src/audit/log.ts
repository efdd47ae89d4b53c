import pino from 'pino';
import type { Log } from '../common/log';
import { printable } from '../common/text';
import { type AuditEntry, isOnTrail } from './entry';

/** What JSON leaves as it is, but a terminal acts on. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

export interface GuardLog extends Log {
  decision(entry: AuditEntry, silent: boolean): void;
}

export function createLog(level: string): GuardLog {
  const output = pino.destination({ fd: 1, sync: true });
  let pending = '';
  let mayWait = false;
  const flush = (): void => {
    if (pending) output.write(pending.replace(RAW_IN_JSON, printable));
    pending = '';
  };
  // Routine lines of one turn of the event loop share a write. All others are out before the call returns.
  const write = (line: string): void => {
    if (mayWait && !pending) setImmediate(flush);
    pending += line;
    if (!mayWait) flush();
  };
  process.on('exit', flush);
  const logger = pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } }, { write });
  // The trail is not a matter of verbosity.
  const trail = logger.child({}, { level: 'info' });
  return {
    debug: (fields, message) => logger.debug(fields, message),
    info: (fields, message) => logger.info(fields, message),
    warn: (fields, message) => logger.warn(fields, message),
    error: (fields, message) => logger.error(fields, message),
    decision(entry, silent) {
      if (isOnTrail(entry)) return trail[entry.verdict === 'allow' ? 'info' : 'warn'](entry, 'decision');
      mayWait = true;
      logger[silent ? 'debug' : 'info'](entry, 'decision');
      mayWait = false;
    },
  };
}
