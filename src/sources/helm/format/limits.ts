/** Bounds on what one release record may cost. docs/limits.md lists them for users. */
import type { Problem, ProblemCode } from '../../../model/inventory';

export const MAX_INFLATED_MIB = 64;
/**
 * Text costs up to four times its size while it is decoded. The chart and the values do not count,
 * because they are never decoded.
 */
export const MAX_MANIFESTS_MIB = 32;
export const MAX_CHUNKS = 64;
export const MAX_OBJECTS_PER_RECORD = 20_000;
/** Any beyond these are taken for a controller's. No real chart sets more than two or three. */
export const MAX_FINALIZERS_PER_OBJECT = 8;
export const MAX_DOCUMENTS = 50_000;
/**
 * Parsing blocks the event loop, so a document that needs the full parser may be little larger than
 * the API server's own limit of 3 MiB.
 */
export const MAX_PARSED_DOCUMENT_MIB = 4;
export const MAX_PARSED_TOTAL_MIB = 16;
export const MAX_NESTING = 1000;
/** Aliases can make a small document describe a huge tree, so the steps through it are counted. */
export const MAX_ALIAS_STEPS = 1_000_000;
/** Kubernetes' longest names have 253 characters; RBAC names may be somewhat longer. */
export const MAX_NAME_LENGTH = 512;

/** Why a record cannot be read. The message never quotes the record. */
export class UnreadableError extends Error {
  constructor(
    readonly code: ProblemCode,
    message: string,
  ) {
    super(message);
  }

  get problem(): Problem {
    return { code: this.code, message: this.message };
  }
}

export function corrupt(message: string): UnreadableError {
  return new UnreadableError('corrupt', message);
}

export function overLimit(message: string): UnreadableError {
  return new UnreadableError('over-limit', message);
}

export function noMemory(
  message = 'the guard has too little memory left to open it',
): UnreadableError {
  return new UnreadableError('no-memory', message);
}
