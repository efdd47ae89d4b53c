import type { Log } from '../../util/log';
import type { KeyPair } from './certificates';

/**
 * Resolves once `use` has had a first certificate, and calls it again with each new one until it is
 * stopped.
 */
export type CertificateSource = (
  use: (pair: KeyPair) => void,
  log: Log,
  stopping: AbortSignal,
) => Promise<void>;
