/** The flags that `serve` and `dev` share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { Receiver, URL_VARIABLE } from '../../audit/notify/receiver';
import type { AuditOptions } from '../../audit/setup';
import { DEFAULT_TOPICS, NOTIFY_FORMATS, type Topic, TOPICS } from '../../audit/sinks/notifier';
import type { Api } from '../../kube/api';
import { connect } from '../../kube/client';
import { withCommonMetadata } from '../../kube/common-metadata';
import { GUARD } from '../../model/names';
import { MIB } from '../../util/memory';
import { count, durationOption, namespaceName, port } from '../shared/options';
import { commonMetadataOf, type MetadataOptions, withMetadataOptions } from './metadata-options';

function topicNamed(word: string): Topic {
  const topic = TOPICS.find((candidate) => candidate === word.trim());
  if (topic) return topic;
  throw new InvalidArgumentError(`"${word}" is not one of ${TOPICS.join(', ')}.`);
}

function topics(text: string): Topic[] {
  return text.split(',').map(topicNamed);
}

/** The URL is no option: `ps` shows a flag, and commander's errors quote an option's value. */
function readReceiver(command: Command): void {
  const url = process.env[URL_VARIABLE]?.trim();
  if (url) command.setOptionValue('notifyReceiver', new Receiver(url));
}

function withAuditOptions(command: Command): Command {
  return command
    .addOption(
      durationOption('--retention <duration>', 'how long stored decisions are kept', '30d'),
    )
    .option(
      '--max-records-per-namespace <number>',
      'the most stored decisions about one namespace',
      count,
      2000,
    )
    .option('--max-records <number>', 'the most stored decisions in all', count, 20_000)
    .addOption(
      new Option('--notify-format <format>', `how decisions are posted to $${URL_VARIABLE}`)
        .choices(Object.keys(NOTIFY_FORMATS))
        .default('cloudevents'),
    )
    .addOption(
      new Option('--notify-on <list>', `which are posted: any of ${TOPICS.join(', ')}`)
        .argParser(topics)
        .default(DEFAULT_TOPICS, DEFAULT_TOPICS.join(',')),
    )
    .option('--open-reports', 'publish findings and decisions as openreports.io reports')
    .hook('preAction', readReceiver);
}

const UNITS: Record<string, number> = { M: 1e6, G: 1e9, Mi: MIB, Gi: 1024 * MIB };
/** The program itself takes most of this. */
const SMALLEST_MIB = 128;

/** The bytes in a quantity as Kubernetes writes it. */
export function memorySize(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,7}(?:\.\d+)?)([MG]i?)$/.exec(text) ?? [];
  const bytes = Number(amount) * (UNITS[unit] ?? NaN);
  if (bytes >= SMALLEST_MIB * MIB) return bytes;
  throw new InvalidArgumentError(
    `It must be a size such as 512Mi or 2Gi, at least ${SMALLEST_MIB}Mi.`,
  );
}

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
