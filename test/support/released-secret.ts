/**
 * Fills a captured certificate Secret, which has no private keys, with fresh keys and certificates.
 * It uses none of the product's code, so a change to the product's writer cannot hide in it.
 */
import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import forge from 'node-forge';

const KEY_ENCODINGS = { 'PRIVATE KEY': 'pkcs8', 'RSA PRIVATE KEY': 'pkcs1' };

const commonName = (party) => party.getField('CN').value;

function freshKey(certificate) {
  const modulusLength = certificate.publicKey.n.bitLength();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength });
  return forge.pki.privateKeyFromPem(privateKey.export({ type: 'pkcs8', format: 'pem' }));
}

/** The captured certificate with a new key. It is valid both when it was captured and today. */
function reissue(certificate, keys) {
  const key = keys.get(commonName(certificate.subject));
  const { notBefore, notAfter } = certificate.validity;
  const lifetime = notAfter - notBefore;
  const anHourAgo = Date.now() - 3_600_000;
  certificate.validity.notBefore = new Date(Math.min(notBefore, anHourAgo));
  certificate.validity.notAfter = new Date(Math.max(notAfter, anHourAgo + lifetime));
  certificate.publicKey = forge.pki.setRsaPublicKey(key.n, key.e);
  // Without the bytes that were parsed, signing encodes the certificate from its fields.
  certificate.tbsCertificate = null;
  certificate.sign(keys.get(commonName(certificate.issuer)), forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate).replaceAll('\r', '');
}

function keyPem(key, type) {
  const privateKey = createPrivateKey(forge.pki.privateKeyToPem(key));
  return privateKey.export({ type: KEY_ENCODINGS[type], format: 'pem' });
}

/** The Secret's `data`, with the captured keys, block types and order. */
export function freshSecretData({ data }) {
  const certificates = Object.values(data)
    .flat()
    .filter((block) => block.pem)
    .map((block) => forge.pki.certificateFromPem(block.pem));
  const keys = new Map(certificates.map((one) => [commonName(one.subject), freshKey(one)]));
  const fill = ({ type, pem, keyOf }) =>
    pem ? reissue(forge.pki.certificateFromPem(pem), keys) : keyPem(keys.get(keyOf), type);
  const files = Object.entries(data).map(([name, blocks]) => [
    name,
    Buffer.from(blocks.map(fill).join('')).toString('base64'),
  ]);
  return Object.fromEntries(files);
}
