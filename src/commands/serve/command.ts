import { Command } from 'commander';
import type { Api } from '../../kube/api';
import { GUARD } from '../../model/names';
import type { RunServer, ServerSettings } from '../../server/settings';
import { type CertificateSource, serviceHosts, splitPem } from '../../server/tls/certificates';
import { managedCertificate } from '../../server/tls/managed';
import { mountedCertificate } from '../../server/tls/mounted';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { SECOND } from '../../util/time';
import { durationOption, port, repeatable, withClusterOptions } from '../shared/options';
import { loadPolicy } from '../shared/policy-file';
import { connectServer, type ServerOptions, withServerOptions } from './server-options';

/** Certificates are timed in whole seconds, so a shorter life leaves no time to renew one. */
const SHORTEST_LIFETIME = 5 * SECOND;
const MAX_CA_MIB = 1;

interface ServeOptions extends ServerOptions {
  host?: string;
  tlsCert?: string;
  tlsKey?: string;
  caLifetime: number;
  certLifetime: number;
  clientCa?: string;
  clientName?: string[];
  registeredOnly?: boolean;
  shutdownDelay: number;
}

function certificateSource(
  api: Api,
  { tlsCert, tlsKey, namespace, caLifetime, certLifetime }: ServeOptions,
): CertificateSource {
  if (tlsCert && tlsKey) return mountedCertificate(tlsCert, tlsKey);
  if (tlsCert || tlsKey) throw new UserError('--tls-cert and --tls-key go together');
  if (Math.min(caLifetime, certLifetime) < SHORTEST_LIFETIME) {
    throw new UserError('--ca-lifetime and --cert-lifetime must be at least 5s');
  }
  return managedCertificate(api, namespace, {
    hosts: serviceHosts(GUARD, namespace),
    caLifetime,
    certLifetime,
  });
}

async function clientAuth({
  clientCa,
  clientName = [],
}: ServeOptions): Promise<ServerSettings['clientAuth']> {
  if (!clientCa && clientName.length) throw new UserError('--client-name needs --client-ca');
  if (!clientCa) return undefined;
  const ca = await readTextFile(clientCa, MAX_CA_MIB);
  if (!splitPem(ca).length) throw new UserError(`${clientCa} does not hold a certificate in PEM`);
  return { ca, names: clientName };
}

async function serve(options: ServeOptions, runServer: RunServer): Promise<void> {
  const { policy, text } = await loadPolicy(options.policy);
  const api = connectServer(options);
  await runServer({
    ...options,
    host: options.host,
    api,
    policy,
    policyText: text,
    certificates: certificateSource(api, options),
    clientAuth: await clientAuth(options),
  });
}

export function serveCommand(runServer: RunServer): Command {
  return withClusterOptions(withServerOptions(new Command('serve')))
    .description('run the admission webhook')
    .option('--host <address>', 'the address to listen on (default: every interface)')
    .option(
      '--health-port <number>',
      'the port of the health checks and metrics, in plain HTTP',
      port,
      8080,
    )
    .option(
      '--tls-cert <file>',
      'a serving certificate, reloaded when it changes ' +
        '(default: the guard makes and rotates its own)',
    )
    .option('--tls-key <file>', 'its private key')
    .addOption(
      durationOption(
        '--ca-lifetime <duration>',
        'the lifetime of a CA that the guard makes',
        '1095d',
      ),
    )
    .addOption(
      durationOption(
        '--cert-lifetime <duration>',
        'the lifetime of a serving certificate that the guard makes',
        '90d',
      ),
    )
    .option('--client-ca <file>', 'require a client certificate that this CA signed')
    .option('--client-name <name>', 'require this common name in it; may be repeated', repeatable)
    .option('--registered-only', 'answer no call while the guard has no webhook configuration')
    .addOption(
      durationOption(
        '--shutdown-delay <duration>',
        'how long to go on serving after turning unready',
        '5s',
      ),
    )
    .action((options: ServeOptions) => serve(options, runServer));
}
