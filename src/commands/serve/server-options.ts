/** The flags that `serve` and `dev` share. */
import { type Command, Option } from 'commander';
import type { AuditOptions } from '../../audit/options';
import type { Api } from '../../kube/api';
import { connect } from '../../kube/client';
import { withCommonMetadata } from '../../kube/common-metadata';
import { GUARD } from '../../model/names';
import { withAuditOptions } from './audit-options';
import { memorySize } from './memory-size';
import { commonMetadataOf, type MetadataOptions, withMetadataOptions } from './metadata-options';
import { namespaceName, port } from '../shared/options';

export interface ServerOptions extends AuditOptions, MetadataOptions {
  kubeconfig?: string;
  context?: string;
  namespace: string;
  policy?: string;
  port: number;
  healthPort: number;
  logLevel: string;
  memoryLimit?: number;
}

export function connectServer(options: ServerOptions): Api {
  return withCommonMetadata(connect(options).api, commonMetadataOf(options));
}

export function withServerOptions(command: Command): Command {
  return withMetadataOptions(withAuditOptions(command))
    .addOption(
      new Option('-n, --namespace <name>', "the namespace of the guard's own objects")
        .argParser(namespaceName)
        .env('POD_NAMESPACE')
        .default(GUARD),
    )
    .option('--policy <file>', 'the policy, as YAML or JSON')
    .option('--port <number>', 'the port of the webhook, over TLS', port, 8443)
    .option(
      '--memory-limit <size>',
      "the memory to stay within, such as 512Mi (default: the container's limit)",
      memorySize,
    )
    .addOption(
      new Option('--log-level <level>', 'debug also logs the requests that no rule acts on')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    );
}
