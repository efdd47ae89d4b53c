import { createPrivateKey, X509Certificate } from 'node:crypto';
import { messageOf, UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { SECOND, sleep } from '../../util/time';
import type { KeyPair } from './certificates';
import type { CertificateSource } from './source';

/** Polled, because the kubelet swaps a symbolic link, which file watchers miss. */
const POLL_INTERVAL = SECOND;

function check(pair: KeyPair, certFile: string, keyFile: string): void {
  const parsed = <Result>(file: string, what: string, parse: () => Result): Result => {
    try {
      return parse();
    } catch {
      throw new UserError(`${file} does not hold ${what} in PEM`);
    }
  };
  const certificate = parsed(certFile, 'a certificate', () => new X509Certificate(pair.cert));
  const key = parsed(keyFile, 'an unencrypted private key', () => createPrivateKey(pair.key));
  if (!certificate.checkPrivateKey(key))
    throw new UserError(`${keyFile} is not the key of ${certFile}`);
}

/** Files that someone else renews, such as cert-manager. A bad pair stops the start, but never replaces a good one. */
export function mountedCertificate(certFile: string, keyFile: string): CertificateSource {
  return async (use, log, stopping) => {
    let seen: KeyPair | undefined;
    const load = async (): Promise<void> => {
      const pair = { cert: await readTextFile(certFile, 1), key: await readTextFile(keyFile, 1) };
      if (pair.cert === seen?.cert && pair.key === seen.key) return;
      seen = pair;
      check(pair, certFile, keyFile);
      use(pair);
    };
    await load();
    void (async () => {
      while (!stopping.aborted) {
        await sleep(POLL_INTERVAL, stopping);
        await load().catch((error) =>
          log.error({ cause: messageOf(error) }, 'kept the current certificate'),
        );
      }
    })();
  };
}
