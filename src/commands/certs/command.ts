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
} from '../../server/tls/certificates';
import { durationOption, namespaceName, repeatable } from '../shared/options';

interface CertsOptions {
  out: string;
  namespace: string;
  host?: string[];
  lifetime: number;
  force?: boolean;
}

const HOST = /^[\w*:][\w.:-]*$/;

function hostsFor({ namespace, host: extraHosts = [] }: CertsOptions): string[] {
  const invalid = extraHosts.find((name) => !HOST.test(name));
  if (invalid !== undefined) {
    throw new UserError(`--host "${invalid}" is neither a DNS name nor an IP address`);
  }
  return [...serviceHosts(GUARD, namespace), ...extraHosts];
}

function writeFiles(files: Record<string, string>, { out, force }: CertsOptions): void {
  const paths = Object.keys(files).map((name) => join(out, name));
  const existing = paths.filter(existsSync);
  if (existing.length > 0 && !force) {
    throw new UserError(`${existing.join(', ')} already there; pass --force to replace the set`);
  }
  try {
    mkdirSync(out, { recursive: true });
    // A file that is overwritten would keep its old permissions.
    for (const path of existing) rmSync(path);
    for (const [name, text] of Object.entries(files)) {
      const mode = name.endsWith('.key') ? 0o600 : 0o644;
      writeFileSync(join(out, name), text, { mode });
    }
  } catch (error) {
    throw new UserError(`cannot write to ${out}: ${messageOf(error)}`);
  }
}

async function writeCertificates(options: CertsOptions): Promise<void> {
  const { out, lifetime } = options;
  const hosts = hostsFor(options);
  const authority = await makeAuthority(Date.now(), lifetime);
  const serving = await makeCertificate(authority, hosts, Date.now(), lifetime);
  const files = {
    'ca.crt': authority.cert,
    'ca.key': authority.key,
    'tls.crt': serving.cert,
    'tls.key': serving.key,
  };
  writeFiles(files, options);
  const names = Object.keys(files).join(', ');
  const expiry = formatTime(expiryOf(serving.cert));
  console.log(`Wrote ${names} to ${out}, for ${hosts.join(', ')}, valid until ${expiry}.`);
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
