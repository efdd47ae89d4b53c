import { generateKeyPair, randomBytes, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';
import { MINUTE } from '../../util/time';

/** Allows for an API server whose clock is behind. */
export const BACKDATING = 10 * MINUTE;

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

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
  const certificate = forge.pki.createCertificate();
  const authority = issuer && forge.pki.certificateFromPem(issuer.cert);
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // Go rejects a serial number that is negative or has a leading zero.
  certificate.serialNumber = `7f${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(now - BACKDATING);
  certificate.validity.notAfter = new Date(notAfter);
  certificate.setSubject([{ name: 'commonName', value: commonName }]);
  certificate.setIssuer((authority ?? certificate).subject.attributes);
  certificate.setExtensions([
    ...extensions,
    { name: 'subjectKeyIdentifier' },
    ...(authority
      ? [
          {
            name: 'authorityKeyIdentifier',
            keyIdentifier: authority.generateSubjectKeyIdentifier().getBytes(),
          },
        ]
      : []),
  ]);
  certificate.sign(
    forge.pki.privateKeyFromPem(issuer?.key ?? privateKey),
    forge.md.sha256.create(),
  );
  return { cert: forge.pki.certificateToPem(certificate).replaceAll('\r', ''), key: privateKey };
}

export function makeAuthority(now: number, lifetime: number): Promise<KeyPair> {
  const extensions = [
    { name: 'basicConstraints', cA: true, pathLenConstraint: 0, critical: true },
    { name: 'keyUsage', keyCertSign: true, critical: true },
  ];
  return issue(
    `release-guard CA ${randomBytes(4).toString('hex')}`,
    extensions,
    now,
    now + lifetime,
  );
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
    {
      name: 'subjectAltName',
      altNames: hosts.map((host) =>
        isIP(host) ? { type: 7, ip: host } : { type: 2, value: host },
      ),
    },
  ];
  return issue(
    (hosts[0] ?? '').slice(0, 64),
    extensions,
    now,
    Math.min(now + lifetime, expiryOf(authority.cert)),
    authority,
  );
}

export function expiryOf(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

export function splitPem(bundle: string): string[] {
  return (bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map(
    (cert) => `${cert}\n`,
  );
}

export function serviceHosts(service: string, namespace: string): string[] {
  return [`${service}.${namespace}.svc`, `${service}.${namespace}.svc.cluster.local`];
}
