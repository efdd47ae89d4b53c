import { createPrivateKey, X509Certificate } from 'node:crypto';
import { messageOf, UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import type { Log } from '../../util/log';
import { SECOND, sleep } from '../../util/time';
import type { CertificateSource, KeyPair } from './certificates';

/** Polled, because the kubelet swaps a symbolic link, which file watchers miss. */
const POLL_INTERVAL = SECOND;
const MAX_FILE_MIB = 1;

function parsed<Result>(file: string, what: string, parse: () => Result): Result {
  try {
    return parse();
  } catch {
    throw new UserError(`${file} does not hold ${what} in PEM`);
  }
}

function check(pair: KeyPair, certFile: string, keyFile: string): void {
  const certificate = parsed(certFile, 'a certificate', () => new X509Certificate(pair.cert));
  const key = parsed(keyFile, 'an unencrypted private key', () => createPrivateKey(pair.key));
  if (!certificate.checkPrivateKey(key)) {
    throw new UserError(`${keyFile} is not the key of ${certFile}`);
  }
}

async function keepReloading(
  load: () => Promise<void>,
  log: Log,
  stopping: AbortSignal,
): Promise<void> {
  while (!stopping.aborted) {
    await sleep(POLL_INTERVAL, stopping);
    try {
      await load();
    } catch (error) {
      log.error({ cause: messageOf(error) }, 'kept the current certificate');
    }
  }
}

/**
 * Files that someone else renews, such as cert-manager. A bad pair stops the start, but never
 * replaces a good one.
 */
export function mountedCertificate(certFile: string, keyFile: string): CertificateSource {
  return async (use, log, stopping) => {
    let seen: KeyPair | undefined;
    const load = async (): Promise<void> => {
      const pair = {
        cert: await readTextFile(certFile, MAX_FILE_MIB),
        key: await readTextFile(keyFile, MAX_FILE_MIB),
      };
      if (pair.cert === seen?.cert && pair.key === seen.key) return;
      // A bad pair is remembered too, so that it is reported only once.
      seen = pair;
      check(pair, certFile, keyFile);
      use(pair);
    };
    await load();
    void keepReloading(load, log, stopping);
  };
}
