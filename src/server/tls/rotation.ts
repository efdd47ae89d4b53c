/** When and how certificates are renewed. Time is an argument, and nothing here does I/O. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { MINUTE } from '../../util/time';
import {
  expiryOf,
  type KeyPair,
  makeAuthority,
  makeCertificate,
  splitPem,
  startOf,
} from './certificates';

export interface Material {
  /** The CAs to trust: past ones until they expire, the signing one, and the next. */
  bundle: string[];
  authority: KeyPair;
  /** Trusted first, and used only once every API server has had time to learn of it. */
  next: KeyPair | undefined;
  serving: KeyPair;
}

export interface Schedule {
  hosts: string[];
  caLifetime: number;
  certLifetime: number;
}

/** A CA or a serving certificate is renewed with a third of its life left. */
const RENEW_AT = 1 / 3;

/** How long the next CA is trusted before it signs anything. */
function overlapOf({ caLifetime }: Schedule): number {
  return Math.min(10 * MINUTE, caLifetime / 12);
}

const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';

function isSignedFor({ serving, authority }: Material, hosts: string[]): boolean {
  const certificate = new X509Certificate(serving.cert);
  const issuer = new X509Certificate(authority.cert);
  // Node's `keyUsage` is the extended one. A certificate without it serves every purpose.
  const purposes = (certificate.keyUsage as string[] | undefined) ?? [SERVER_AUTH];
  return (
    certificate.checkIssued(issuer) &&
    certificate.verify(issuer.publicKey) &&
    purposes.includes(SERVER_AUTH) &&
    hosts.every((host) => certificate.checkHost(host))
  );
}

/** One that is not valid yet has none, as when a replica with a fast clock made it. */
function lifeLeft(pair: KeyPair, now: number): number {
  return startOf(pair.cert) > now ? 0 : expiryOf(pair.cert) - now;
}

/** The next CA takes over once it has been trusted long enough, or the signing one has expired. */
function isNextDue(
  { authority, next }: Material,
  schedule: Schedule,
  now: number,
  trustedSince: number | undefined,
): boolean {
  if (!next || lifeLeft(next, now) <= 0) return false;
  const trustedFor = now - (trustedSince ?? now);
  return lifeLeft(authority, now) <= 0 || trustedFor >= overlapOf(schedule);
}

function needsNext({ authority, next }: Material, { caLifetime }: Schedule, now: number): boolean {
  const hasNext = next !== undefined && lifeLeft(next, now) > 0;
  return !hasNext && lifeLeft(authority, now) < caLifetime * RENEW_AT;
}

/** The serving certificate is replaced when it is ageing, or does not fit the CA or the hosts. */
function isServingDue(current: Material, { hosts, certLifetime }: Schedule, now: number): boolean {
  const left = lifeLeft(current.serving, now);
  // A certificate never outlives its CA, so renewing one that ends with the CA would gain nothing.
  const isAgeing = left < certLifetime * RENEW_AT && left < lifeLeft(current.authority, now);
  return isAgeing || !isSignedFor(current, hosts);
}

/**
 * Takes the next step, or returns the same object if none is due. A CA is replaced in three steps:
 * the next one joins the bundle, then it takes over the signing, and the old one leaves the bundle
 * when it expires. `trustedSince` is when this bundle was first seen on every webhook.
 */
export async function rotate(
  current: Material | undefined,
  schedule: Schedule,
  now: number,
  trustedSince: number | undefined,
): Promise<Material> {
  const { hosts, caLifetime, certLifetime } = schedule;
  const signedBy = async (
    authority: KeyPair,
    bundle: string[],
    next?: KeyPair,
  ): Promise<Material> => ({
    bundle,
    authority,
    next,
    serving: await makeCertificate(authority, hosts, now, certLifetime),
  });
  const startAfresh = async (trusted: string[]): Promise<Material> => {
    const authority = await makeAuthority(now, caLifetime);
    return signedBy(authority, [...trusted, authority.cert]);
  };

  if (!current) return startAfresh([]);
  const bundle = current.bundle.filter((cert) => expiryOf(cert) > now);
  if (current.next && isNextDue(current, schedule, now, trustedSince)) {
    return signedBy(current.next, bundle);
  }
  if (lifeLeft(current.authority, now) <= 0) return startAfresh(bundle);
  if (needsNext(current, schedule, now)) {
    const next = await makeAuthority(now, caLifetime);
    return { ...current, bundle: [...bundle, next.cert], next };
  }
  if (isServingDue(current, schedule, now)) {
    return signedBy(current.authority, bundle, current.next);
  }
  return bundle.length < current.bundle.length ? { ...current, bundle } : current;
}

/** The key with whichever of the certificates belongs to it. */
function pairFor(key: string, certs: string[]): KeyPair | undefined {
  if (!key) return undefined;
  const privateKey = createPrivateKey(key);
  const cert = certs.find((candidate) =>
    new X509Certificate(candidate).checkPrivateKey(privateKey),
  );
  return cert ? { cert, key } : undefined;
}

/** Undefined unless the Secret's data is whole. */
export function readMaterial(data: Record<string, string> = {}): Material | undefined {
  const text = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  try {
    const bundle = splitPem(text('ca.crt'));
    // This throws on a damaged certificate, which would otherwise fail every later rotation.
    for (const cert of bundle) expiryOf(cert);
    const authority = pairFor(text('ca.key'), bundle);
    const serving = pairFor(text('tls.key'), [text('tls.crt')]);
    if (!authority || !serving || !new X509Certificate(authority.cert).ca) return undefined;
    return { bundle, authority, serving, next: pairFor(text('next-ca.key'), bundle) };
  } catch {
    return undefined;
  }
}

/** As a merge patch of the Secret's data, in which null removes a key. */
export function writeMaterial({
  bundle,
  authority,
  next,
  serving,
}: Material): Record<string, string | null> {
  const files = {
    'ca.crt': bundle.join(''),
    'ca.key': authority.key,
    'next-ca.key': next?.key,
    'tls.crt': serving.cert,
    'tls.key': serving.key,
  };
  const data: Record<string, string | null> = {};
  for (const [name, text] of Object.entries(files)) {
    data[name] = text ? Buffer.from(text).toString('base64') : null;
  }
  return data;
}
