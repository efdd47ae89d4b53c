/** Digests and signatures of JSON values, which survive being stored by the API server. */
import { createHash, type KeyObject, sign, verify } from 'node:crypto';

/** 128 bits, so that no one can find two values with one digest in useful time. */
const DIGEST_LENGTH = 22;

/** The API server sorts keys, and replaces half of a surrogate pair. So both are done here. */
function asStored(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(
    Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)),
  );
}

function bytesOf(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value, asStored));
}

export function digestOf(value: unknown): string {
  return createHash('sha256').update(bytesOf(value)).digest('base64url').slice(0, DIGEST_LENGTH);
}

/** The key is one of Ed25519. */
export function signatureOf(value: object, privateKey: KeyObject): string {
  return sign(null, bytesOf(value), privateKey).toString('base64url');
}

export function isSignedBy(key: KeyObject, value: object, signature = ''): boolean {
  return verify(null, bytesOf(value), key, Buffer.from(signature, 'base64url'));
}

/** A public key on one line. */
export function describeKey(publicKey: KeyObject): string {
  return publicKey.export({ type: 'spki', format: 'der' }).toString('base64');
}
