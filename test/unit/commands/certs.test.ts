import { X509Certificate } from 'node:crypto';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { DAY } from '../../../src/util/time';
import { cli, failure, scratchFile, scratchPath } from '../../support/cli';
import { NOW } from '../../support/judge';

const out = scratchPath('certs');
const certificate = (name) => new X509Certificate(readFileSync(`${out}/${name}`));
const modeOf = (name) => statSync(`${out}/${name}`).mode & 0o777;

test('it writes a set as asked, and replaces one only with --force', async () => {
  const { code } = await cli(`certs --out ${out} -n guard --host 127.0.0.1 --lifetime 2d`);
  const serving = certificate('tls.crt');
  expect(code).toBe(0);
  expect(serving.verify(certificate('ca.crt').publicKey)).toBe(true);
  expect(serving.checkHost('release-guard.guard.svc')).toBeDefined();
  expect(serving.checkIP('127.0.0.1')).toBeDefined();
  expect(Date.parse(serving.validTo)).toBe(NOW + 2 * DAY);
  expect([modeOf('ca.key'), modeOf('tls.key')]).toEqual([0o600, 0o600]);

  expect(await cli(`certs --out ${out}`)).toMatchObject(failure('--force'));
  expect(certificate('tls.crt').serialNumber).toBe(serving.serialNumber);

  chmodSync(`${out}/tls.key`, 0o644);
  expect(await cli(`certs --out ${out} --force`)).toMatchObject({ code: 0 });
  expect(certificate('tls.crt').serialNumber).not.toBe(serving.serialNumber);
  expect(modeOf('tls.key')).toBe(0o600);
});

test('it rejects a host that is no name, and a place where it cannot write', async () => {
  const file = scratchFile('file', '');
  expect(await cli(`certs --out ${out} --host a/b`)).toMatchObject(failure('neither a DNS name'));
  expect(await cli(`certs --out ${file}/inside`)).toMatchObject(failure('cannot write to'));
});
