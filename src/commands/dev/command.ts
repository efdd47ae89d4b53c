import { Command } from 'commander';
import { DAY } from '../../util/time';
import { prepareCluster, register, unregister } from './registration';
import { webhookConfigurations } from '../shared/webhooks';
import { loadPolicy } from '../shared/policy-file';
import { makeAuthority, makeCertificate } from '../../server/tls/certificates';
import { port } from '../shared/options';
import { connectServer, type ServerOptions, withServerOptions } from '../serve/server-options';
import type { RunServer } from '../../server/settings';

const LOOPBACK = '127.0.0.1';
const CERTIFICATE_LIFETIME = 90 * DAY;

async function dev(options: ServerOptions, runServer: RunServer): Promise<void> {
  const { namespace } = options;
  const { policy, text } = await loadPolicy(options.policy);
  const api = connectServer(options);
  const hosts = ['localhost', LOOPBACK];
  const authority = await makeAuthority(Date.now(), CERTIFICATE_LIFETIME);
  const certificate = await makeCertificate(authority, hosts, Date.now(), CERTIFICATE_LIFETIME);
  await prepareCluster(api, namespace, text);

  let registration: Promise<void> | undefined;

  function onListening(boundPort: number, stopping: AbortSignal): Promise<void> {
    const endpoint = { url: `https://${LOOPBACK}:${boundPort}`, caBundle: authority.cert };
    const configurations = webhookConfigurations(policy, namespace, endpoint);
    registration = register(api, namespace, configurations, stopping);
    return registration;
  }

  async function onStopping(): Promise<void> {
    if (!registration) return;
    // Removing the hooks while they are still being made would leave them behind.
    await registration.catch(() => undefined);
    await unregister(api);
  }

  await runServer({
    ...options,
    api,
    policy,
    policyText: text,
    host: LOOPBACK,
    shutdownDelay: 0,
    certificates: (use) => Promise.resolve(use(certificate)),
    onListening,
    onStopping,
  });
}

/** `dev` changes a whole cluster's admission, so it never falls back on the default kubeconfig. */
export function devCommand(runServer: RunServer): Command {
  return withServerOptions(new Command('dev'))
    .description('run the server on loopback, registered with a local cluster until it exits')
    .requiredOption(
      '--kubeconfig <file>',
      'the kubeconfig of a cluster whose API server runs on this machine',
    )
    .option('--context <name>', 'the kubeconfig context to use')
    .option(
      '--health-port <number>',
      'the port of the health checks and metrics; 0 picks a free one',
      port,
      0,
    )
    .action((options: ServerOptions) => dev(options, runServer));
}
