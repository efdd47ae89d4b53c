/** The server's log, as JSON lines on standard output. */
import pino from 'pino';
import type { GuardLog, Log } from '../util/log';
import { printable } from '../util/text';
import { secondFormatter } from '../util/time';

/** What JSON leaves as it is, but a terminal acts on. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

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
