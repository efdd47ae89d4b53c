import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { messageOf, UserError } from '../../util/errors';
import { GUARD } from '../../model/names';
import { formatTime } from '../../util/time';
import {
  expiryOf,
  makeAuthority,
  makeCertificate,
  serviceHosts,
} from '../../webhook/tls/certificates';
import { durationOption, namespaceName, repeatable } from '../options';

interface CertsOptions {
  out: string;
  namespace: string;
  host?: string[];
  lifetime: number;
  force?: boolean;
}

async function writeCertificates({
  out,
  namespace,
  host = [],
  lifetime,
  force,
}: CertsOptions): Promise<void> {
  const invalid = host.find((name) => !/^[\w*:][\w.:-]*$/.test(name));
  if (invalid !== undefined)
    throw new UserError(`--host "${invalid}" is neither a DNS name nor an IP address`);
  const hosts = [...serviceHosts(GUARD, namespace), ...host];
  const authority = await makeAuthority(Date.now(), lifetime);
  const serving = await makeCertificate(authority, hosts, Date.now(), lifetime);
  const files = {
    'ca.crt': authority.cert,
    'ca.key': authority.key,
    'tls.crt': serving.cert,
    'tls.key': serving.key,
  };
  const existing = Object.keys(files)
    .map((name) => join(out, name))
    .filter(existsSync);
  if (existing.length && !force)
    throw new UserError(`${existing.join(', ')} already there; pass --force to replace the set`);
  try {
    mkdirSync(out, { recursive: true });
    // A file that is overwritten would keep its old permissions.
    existing.forEach((path) => rmSync(path));
    for (const [name, text] of Object.entries(files))
      writeFileSync(join(out, name), text, { mode: name.endsWith('.key') ? 0o600 : 0o644 });
  } catch (error) {
    throw new UserError(`cannot write to ${out}: ${messageOf(error)}`);
  }
  console.log(
    `Wrote ${Object.keys(files).join(', ')} to ${out}, for ${hosts.join(', ')}, valid until ${formatTime(expiryOf(serving.cert))}.`,
  );
}

export function certsCommand(): Command {
  return new Command('certs')
    .description("write a CA and a serving certificate, for the chart's tls.mode=files")
    .option('--out <directory>', 'where to write them', 'certs')
    .option(
      '-n, --namespace <name>',
      'the namespace that the guard will run in',
      namespaceName,
      GUARD,
    )
    .option('--host <name>', 'another DNS name or IP address; may be repeated', repeatable)
    .addOption(durationOption('--lifetime <duration>', 'how long they are valid', '365d'))
    .option('--force', 'replace an existing set')
    .action(writeCertificates);
}
