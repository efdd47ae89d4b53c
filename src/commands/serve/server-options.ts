/** The flags that `serve` and `dev` share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { Receiver, URL_VARIABLE } from '../../audit/notify/receiver';
import type { AuditOptions } from '../../audit/setup';
import { DEFAULT_TOPICS, NOTIFY_FORMATS, type Topic, TOPICS } from '../../audit/sinks/notifier';
import type { Api } from '../../kube/api';
import { connect } from '../../kube/client';
import { withCommonMetadata, type CommonMetadata } from '../../kube/common-metadata';
import { GUARD, OWN_LABEL } from '../../model/names';
import { MIB } from '../../util/memory';
import { count, durationOption, namespaceName, port } from '../shared/options';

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

type Pairs = Record<string, string>;

/** The server's flags for the labels and annotations of its own objects, with Kubernetes' rules. */
export interface MetadataOptions {
  label?: Pairs;
  annotation?: Pairs;
}

/** A label's value, and the part of a key after its prefix. */
const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const NAME_RULE = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const MAX_PREFIX = 253;
const OWN_PREFIX = 'release-guard.io/';
/** Kubernetes allows 256 KiB in all, but these travel with every barrier and stored decision. */
const MAX_ANNOTATIONS_KIB = 16;

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  if (!NAME.test(key.slice(slash + 1))) return false;
  if (slash < 0) return true;
  const prefix = key.slice(0, slash);
  return prefix.length <= MAX_PREFIX && prefix.split('.').every((part) => DNS_LABEL.test(part));
}

/** A key has no "=", so the first one ends it. */
function splitPair(text: string): [key: string, value: string] {
  const equals = text.indexOf('=');
  if (equals < 0) throw new InvalidArgumentError('It must be KEY=VALUE.');
  const key = text.slice(0, equals);
  if (!isKey(key)) {
    throw new InvalidArgumentError(
      `Its key must be ${NAME_RULE}, after an optional prefix such as example.com/.`,
    );
  }
  if (key.startsWith(OWN_PREFIX)) {
    throw new InvalidArgumentError(`The keys under ${OWN_PREFIX} are the guard's own.`);
  }
  return [key, text.slice(equals + 1)];
}

function label(text: string, earlier: Pairs | undefined): Pairs {
  const [key, value] = splitPair(text);
  if (value && !NAME.test(value)) throw new InvalidArgumentError(`Its value must be ${NAME_RULE}.`);
  if (key === OWN_LABEL) {
    throw new InvalidArgumentError(`The guard sets ${key} itself, and finds its objects by it.`);
  }
  return { ...earlier, [key]: value };
}

function annotation(text: string, earlier: Pairs | undefined): Pairs {
  const [key, value] = splitPair(text);
  const all = { ...earlier, [key]: value };
  if (Buffer.byteLength(Object.entries(all).flat().join('')) > MAX_ANNOTATIONS_KIB * 1024) {
    throw new InvalidArgumentError(`The annotations may take ${MAX_ANNOTATIONS_KIB} KiB in all.`);
  }
  return all;
}

function withMetadataOptions(command: Command): Command {
  return command
    .option(
      '--label <key=value>',
      'a label for every object that the guard creates; may be repeated',
      label,
    )
    .option('--annotation <key=value>', 'likewise, an annotation', annotation);
}

function commonMetadataOf(options: MetadataOptions): CommonMetadata {
  return { labels: options.label ?? {}, annotations: options.annotation ?? {} };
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
