import { X509Certificate } from 'node:crypto';
import { DAY, HOUR } from '../../src/util/time';
import { expiryOf, makeCertificate, startOf } from '../../src/server/tls/certificates';
import { readMaterial, rotate, writeMaterial } from '../../src/server/tls/rotation';
import { NOW } from '../support/judge';

const SCHEDULE = { hosts: ['guard.ns.svc'], caLifetime: 300 * DAY, certLifetime: 90 * DAY };
const trusts = (bundle, { serving }) =>
  bundle.some((ca) => new X509Certificate(serving.cert).verify(new X509Certificate(ca).publicKey));

let first;
beforeAll(async () => {
  first = await rotate(undefined, SCHEDULE, NOW, undefined);
});

test('over two years, what is served is far from expiry and trusted across each step', async () => {
  const throughSecret = (material) => readMaterial(writeMaterial(material));
  let material = throughSecret(first);
  let trustedSince = NOW;
  const authorities = new Set([first.authority.cert]);
  expect([trusts(first.bundle, first), first.bundle.length]).toEqual([true, 1]);
  for (let now = NOW; now < NOW + 730 * DAY; now += DAY) {
    const next = await rotate(material, SCHEDULE, now, trustedSince);
    expect(expiryOf(next.serving.cert) - now).toBeGreaterThan(28 * DAY);
    // On most days no step is due, and the checks below would repeat on the same keys.
    if (next === material) continue;
    expect([
      trusts(material.bundle, next),
      trusts(next.bundle, material),
      trusts(next.bundle, next),
    ]).toEqual([true, true, true]);
    expect(next.bundle.length).toBeLessThanOrEqual(2);
    if (next.bundle.join() !== material.bundle.join()) trustedSince = now;
    authorities.add(next.authority.cert);
    material = throughSecret(next);
  }
  expect(authorities.size).toBe(4);
});

test('a new CA signs nothing until the webhooks have trusted it for a while', async () => {
  const now = NOW + 201 * DAY;
  const staged = await rotate(first, SCHEDULE, now, NOW);
  expect((await rotate(staged, SCHEDULE, now + DAY, undefined)).authority).toEqual(first.authority);
  expect((await rotate(staged, SCHEDULE, now + 1000, now)).authority).toEqual(first.authority);
  expect((await rotate(staged, SCHEDULE, now + HOUR, now)).authority).toEqual(staged.next);
});

describe('what is not valid now is replaced', () => {
  const { hosts } = SCHEDULE;
  const servingOf = async (...rest) => ({
    ...first,
    serving: await makeCertificate(first.authority, hosts, ...rest),
  });

  test.each([
    ['all was made by a fast clock', () => rotate(undefined, SCHEDULE, NOW + 2 * HOUR, undefined)],
    ['only the serving certificate was', () => servingOf(NOW + 2 * HOUR, 90 * DAY)],
    ['it is for a client', () => servingOf(NOW, 90 * DAY, 'clientAuth')],
  ])('%s', async (_why, make) => {
    const broken = await make();
    const mended = await rotate(broken, SCHEDULE, NOW, NOW);
    expect(mended.serving).not.toEqual(broken.serving);
    for (const { cert } of [mended.serving, mended.authority])
      expect(startOf(cert)).toBeLessThan(NOW);
    expect(trusts(mended.bundle, mended)).toBe(true);
    // The replica with the fast clock leaves it so.
    expect(await rotate(mended, SCHEDULE, NOW + 2 * HOUR, NOW)).toBe(mended);
  });
});

test('after everything has expired it starts afresh', async () => {
  const fresh = await rotate(first, SCHEDULE, NOW + 999 * DAY, undefined);
  expect([fresh.bundle.length, trusts(fresh.bundle, fresh), trusts(first.bundle, fresh)]).toEqual([
    1,
    true,
    false,
  ]);
});

test('a Secret from another namespace gets a certificate for this one', async () => {
  const moved = await rotate(first, { ...SCHEDULE, hosts: ['guard.other.svc'] }, NOW, NOW);
  expect([new X509Certificate(moved.serving.cert).subjectAltName, moved.authority]).toEqual([
    'DNS:guard.other.svc',
    first.authority,
  ]);
});

test.each(['ca.crt', 'ca.key', 'tls.crt', 'tls.key'])(
  'a Secret with a damaged %s counts as empty',
  (key) => {
    expect(readMaterial({ ...writeMaterial(first), [key]: 'AAAA' })).toBeUndefined();
  },
);
