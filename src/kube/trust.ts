/** The certificates that a kubeconfig names, and how its server is checked. */
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import {
  checkServerIdentity,
  type ConnectionOptions,
  createSecureContext,
  rootCertificates,
} from 'node:tls';
import { messageOf, UserError } from '../util/errors';
import type { Target } from './kubeconfig';
import type { Cluster } from './kubeconfig-file';
import { hostOf } from './proxy';

/** Debian and Alpine, Red Hat, SUSE, and macOS. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** In PEM. A part that is not set is empty. */
export interface Certificates {
  ca: string;
  cert: string;
  key: string;
}

/** A setting that a kubeconfig gives either as a file, or in base64 under its name plus `-data`. */
export function readPem<Setting extends string>(
  entry: Record<NoInfer<Setting> | `${NoInfer<Setting>}-data`, string>,
  setting: Setting,
): string {
  const path = entry[setting];
  if (!path) return Buffer.from(entry[`${setting}-data`], 'base64').toString();
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UserError(`cannot read the kubeconfig's ${setting}: ${messageOf(error)}`);
  }
}

export function readAuthority(cluster: Cluster): string {
  const ca = readPem(cluster, 'certificate-authority');
  // Node would ignore it, and then blame the server's certificate.
  if (ca && !ca.includes('CERTIFICATE-----')) {
    throw new UserError("the kubeconfig's certificate-authority is not a certificate in PEM");
  }
  return ca;
}

/** kubectl trusts the system's authorities, where a company adds its own. Node has its own list. */
export function defaultAuthorities(): string[] {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  const paths = [SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), NODE_EXTRA_CA_CERTS];
  const bundles = paths.flatMap((path) =>
    path && existsSync(path) ? readFileSync(path, 'utf8') : [],
  );
  return [...rootCertificates, ...bundles];
}

function secureContextOf({ ca, cert, key }: Certificates): ConnectionOptions['secureContext'] {
  try {
    // Like kubectl, it lets an intermediate authority stand without its root.
    const trust = { ca: ca || defaultAuthorities(), allowPartialTrustChain: true };
    return createSecureContext({ ...trust, cert, key });
  } catch (error) {
    throw new UserError(`cannot use the client certificate and its key: ${messageOf(error)}`);
  }
}

export function tlsOptions(
  { server, cluster }: Target,
  certificates: Certificates,
): ConnectionOptions {
  const name = cluster['tls-server-name'] || hostOf(new URL(server));
  return {
    secureContext: secureContextOf(certificates),
    // TLS cannot announce an IP address, so the name to check is given apart from the one to send.
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
    ...(cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
  };
}
