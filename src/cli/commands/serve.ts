import { Command } from 'commander';
import { connect } from '../../kube/client';
import { loadPolicy } from '../../policy/parse';
import { mountedCertificate } from '../../tls/mounted';
import { durationOption, port, type ServerOptions, withClusterOptions, withServerOptions } from '../options';
import type { RunServer } from '../server-settings';

interface ServeOptions extends ServerOptions {
  host?: string;
  tlsCert: string;
  tlsKey: string;
  shutdownDelay: number;
}

export function serveCommand(runServer: RunServer): Command {
  return withClusterOptions(withServerOptions(new Command('serve')))
    .description('run the admission webhook')
    .option('--host <address>', 'the address to listen on (default: every interface)')
    .option('--health-port <number>', 'the port of the health checks, in plain HTTP', port, 8080)
    .requiredOption('--tls-cert <file>', 'the serving certificate, reloaded when it changes')
    .requiredOption('--tls-key <file>', 'its private key')
    .addOption(durationOption('--shutdown-delay <duration>', 'how long to go on serving after turning unready', '5s'))
    .action(async (options: ServeOptions) => {
      const { policy } = await loadPolicy(options.policy);
      await runServer({ ...options, host: options.host, api: connect(options).api, policy, certificates: mountedCertificate(options.tlsCert, options.tlsKey) });
    });
}
