import { type Command, InvalidArgumentError, Option } from 'commander';
import { GUARD } from '../common/names';
import { isNamespaceName } from '../common/objects';
import { parseDuration } from '../common/time';

export function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be a number from 0 to 65535.');
  return Number(text);
}

export function duration(text: string): number {
  const milliseconds = /^0s?$/.test(text) ? 0 : parseDuration(text);
  if (milliseconds === undefined) throw new InvalidArgumentError('It must be a duration such as 90s, 30m, 12h or 7d.');
  return milliseconds;
}

export function namespaceName(text: string): string {
  if (!isNamespaceName(text)) throw new InvalidArgumentError('It must be the name of a namespace.');
  return text;
}

export function repeatable(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(duration(fallback), fallback);
}

export function withClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use');
}

export interface ServerOptions {
  kubeconfig?: string;
  context?: string;
  namespace: string;
  policy?: string;
  port: number;
  healthPort: number;
  logLevel: string;
}

export function withServerOptions(command: Command): Command {
  return command
    .addOption(new Option('-n, --namespace <name>', 'the namespace of the guard\'s own objects').argParser(namespaceName).env('POD_NAMESPACE').default(GUARD))
    .option('--policy <file>', 'the policy, as YAML or JSON')
    .option('--port <number>', 'the port of the webhook, over TLS', port, 8443)
    .addOption(new Option('--log-level <level>', 'debug also logs the requests that no rule acts on').choices(['debug', 'info', 'warn', 'error']).default('info'));
}
