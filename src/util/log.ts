type Write = (fields: object, message: string) => void;

/** The part of pino that the modules use. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

/**
 * Its own methods write at once. Lines that go through `held` or `heldAtAnyLevel` wait for `flush`,
 * which the server calls just before it sends a batch of answers, so that they share one write.
 *
 * This is a measured speed trick: without it and the dispatcher's batching, CPU per request is 22
 * to 30% higher.
 */
export interface GuardLog extends Log {
  held: Log;
  /** Ignores the log level, for lines that must never be left out. */
  heldAtAnyLevel: Pick<Log, 'info' | 'warn'>;
  flush(): void;
}

/** A long outage would fill the log with one warning, so only some of its failures are told. */
export function isWorthAWarning(earlierFailures: number): boolean {
  return earlierFailures % 30 === 0;
}
