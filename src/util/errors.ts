/** A fault that the user can mend. Its message is shown as it is, with no stack. */
export class UserError extends Error {}

export function messageOf(error: unknown): string {
  // Node tries every address of a host, and reports their failures in one error with no message.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  if (typeof error === 'object' && error !== null && 'message' in error) {
    return String(error.message);
  }
  return String(error);
}

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}
