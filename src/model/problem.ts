/**
 * Why a party's state cannot be read whole. Only a `corrupt` one is of no use to its own tool.
 *
 * - `corrupt`: it is damaged.
 * - `incomplete`: a part of it is missing, perhaps only until its writer has finished.
 * - `odd-yaml`: it has a document that the guard's YAML reader rejects.
 * - `over-limit`: reading it would cost more than the guard spends on one.
 * - `no-room`: its namespace has used up its share of the ledger.
 * - `no-memory`: it does not fit into the server's memory limit, at least for now.
 */
export type ProblemCode =
  'corrupt' | 'incomplete' | 'odd-yaml' | 'over-limit' | 'no-room' | 'no-memory';

export interface Problem {
  code: ProblemCode;
  /** It never quotes the state, which may be secret. */
  message: string;
}
