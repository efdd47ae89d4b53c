/** When and how certificates are renewed. Time is an argument, and nothing here touches the cluster. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { MINUTE } from '../../util/time';
import { expiryOf, type KeyPair, makeAuthority, makeCertificate, splitPem } from './certificates';

export interface Material {
  /** Every CA that the API server should trust: past ones until they expire, the signing one, and the next. */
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

/** Each is renewed with a third of its life left. */
const RENEW_AT = 1 / 3;

function overlapOf({ caLifetime }: Schedule): number {
  return Math.min(10 * MINUTE, caLifetime / 12);
}

function isSignedFor({ serving, authority }: Material, hosts: string[]): boolean {
  const certificate = new X509Certificate(serving.cert);
  return (
    certificate.verify(new X509Certificate(authority.cert).publicKey) &&
    hosts.every((host) => certificate.checkHost(host))
  );
}

function lifeLeft(pair: KeyPair, now: number): number {
  return expiryOf(pair.cert) - now;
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

/** The serving certificate is replaced when it is ageing, or does not fit the CA or the hosts. */
function isServingDue(current: Material, { hosts, certLifetime }: Schedule, now: number): boolean {
  const left = lifeLeft(current.serving, now);
  const isAgeing = left < certLifetime * RENEW_AT && left < lifeLeft(current.authority, now);
  return isAgeing || !isSignedFor(current, hosts);
}

/** The next step, or the same object if none is due. `trustedSince` is when this bundle was seen on every webhook. */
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
  if (current.next && isNextDue(current, schedule, now, trustedSince))
    return signedBy(current.next, bundle);
  if (lifeLeft(current.authority, now) <= 0) return startAfresh(bundle);
  if (!current.next && lifeLeft(current.authority, now) < caLifetime * RENEW_AT) {
    const next = await makeAuthority(now, caLifetime);
    return { ...current, bundle: [...bundle, next.cert], next };
  }
  if (isServingDue(current, schedule, now))
    return signedBy(current.authority, bundle, current.next);
  return bundle.length < current.bundle.length ? { ...current, bundle } : current;
}

/** Undefined unless the Secret's data is whole. */
export function readMaterial(data: Record<string, string> = {}): Material | undefined {
  const text = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const pairFor = (key: string, certs: string[]): KeyPair | undefined => {
    const cert =
      key &&
      certs.find((candidate) =>
        new X509Certificate(candidate).checkPrivateKey(createPrivateKey(key)),
      );
    return cert ? { cert, key } : undefined;
  };
  try {
    const bundle = splitPem(text('ca.crt'));
    bundle.forEach(expiryOf);
    const authority = pairFor(text('ca.key'), bundle);
    const serving = pairFor(text('tls.key'), [text('tls.crt')]);
    return (
      authority &&
      serving && { bundle, authority, serving, next: pairFor(text('next-ca.key'), bundle) }
    );
  } catch {
    return undefined;
  }
}

/** As a merge patch of the Secret's data. */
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
  return Object.fromEntries(
    Object.entries(files).map(([name, text]) => [
      name,
      text ? Buffer.from(text).toString('base64') : null,
    ]),
  );
}
