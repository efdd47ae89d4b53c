type Write = (fields: object, message: string) => void;

/** The part of pino that the modules use. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}
