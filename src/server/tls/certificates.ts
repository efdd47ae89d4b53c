import { generateKeyPair, randomBytes, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import type { pki } from 'node-forge';
import type { Log } from '../../util/log';
import { MINUTE } from '../../util/time';

/** Allows for an API server whose clock is behind. */
export const BACKDATING = 10 * MINUTE;

/** X.509's limit. Clients go by the alternative names, so a cut does no harm. */
const MAX_COMMON_NAME_LENGTH = 64;
/** X.509's numbers for the types of alternative name. */
const DNS_NAME = 2;
const IP_ADDRESS = 7;

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** These let a client tell which of several trusted CAs signed the certificate. */
function keyIdentifiers(authority: pki.Certificate | undefined): object[] {
  const own = { name: 'subjectKeyIdentifier' };
  if (!authority) return [own];
  const keyIdentifier = authority.generateSubjectKeyIdentifier().getBytes();
  return [own, { name: 'authorityKeyIdentifier', keyIdentifier }];
}

function alternativeName(host: string): object {
  return isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host };
}

/** With no issuer, the certificate signs itself. */
async function issue(
  commonName: string,
  extensions: object[],
  now: number,
  notAfter: number,
  issuer?: KeyPair,
): Promise<KeyPair> {
  // Node makes the key, off the event loop; it cannot make certificates.
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  // A replica may run for months without issuing one, so it need not keep this in memory.
  const { default: forge } = await import('node-forge');
  const certificate = forge.pki.createCertificate();
  const authority = issuer && forge.pki.certificateFromPem(issuer.cert);
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // Go rejects a serial number that is negative or has a leading zero.
  certificate.serialNumber = `7f${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(now - BACKDATING);
  certificate.validity.notAfter = new Date(notAfter);
  certificate.setSubject([{ name: 'commonName', value: commonName }]);
  certificate.setIssuer((authority ?? certificate).subject.attributes);
  certificate.setExtensions([...extensions, ...keyIdentifiers(authority)]);
  const signingKey = forge.pki.privateKeyFromPem(issuer?.key ?? privateKey);
  certificate.sign(signingKey, forge.md.sha256.create());
  const cert = forge.pki.certificateToPem(certificate).replaceAll('\r', '');
  return { cert, key: privateKey };
}

export function makeAuthority(now: number, lifetime: number): Promise<KeyPair> {
  const extensions = [
    { name: 'basicConstraints', cA: true, pathLenConstraint: 0, critical: true },
    { name: 'keyUsage', keyCertSign: true, critical: true },
  ];
  const commonName = `release-guard CA ${randomBytes(4).toString('hex')}`;
  return issue(commonName, extensions, now, now + lifetime);
}

/** It never outlives its authority. */
export function makeCertificate(
  authority: KeyPair,
  hosts: string[],
  now: number,
  lifetime: number,
  usage: 'serverAuth' | 'clientAuth' = 'serverAuth',
): Promise<KeyPair> {
  const extensions = [
    { name: 'basicConstraints', cA: false, critical: true },
    { name: 'keyUsage', digitalSignature: true, keyEncipherment: true, critical: true },
    { name: 'extKeyUsage', [usage]: true },
    { name: 'subjectAltName', altNames: hosts.map(alternativeName) },
  ];
  const commonName = (hosts[0] ?? '').slice(0, MAX_COMMON_NAME_LENGTH);
  const notAfter = Math.min(now + lifetime, expiryOf(authority.cert));
  return issue(commonName, extensions, now, notAfter, authority);
}

export function startOf(cert: string): number {
  return Date.parse(new X509Certificate(cert).validFrom);
}

export function expiryOf(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

export function splitPem(bundle: string): string[] {
  const certs = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return certs.map((cert) => `${cert}\n`);
}

export function serviceHosts(service: string, namespace: string): string[] {
  return [`${service}.${namespace}.svc`, `${service}.${namespace}.svc.cluster.local`];
}

/**
 * Resolves once `use` has had a first certificate, and calls it again with each new one until it is
 * stopped.
 */
export type CertificateSource = (
  use: (pair: KeyPair) => void,
  log: Log,
  stopping: AbortSignal,
) => Promise<void>;
