/**
 * The format of a kubeconfig. client-node's own reader drops fields without a word, and refuses a
 * whole file for one incomplete entry. Here an entry is checked only when it is used.
 */
import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import yaml from 'js-yaml';
import * as v from 'valibot';
import { isMapping } from '../model/objects';
import { messageOf, UserError } from '../util/errors';
import { decodeText } from '../util/text';

/** As for kubectl, `<<` merges a mapping, and a date is text. */
const MERGE = new yaml.Type('tag:yaml.org,2002:merge', {
  kind: 'scalar',
  resolve: (text) => text === '<<',
});
const YAML_SCHEMA = yaml.CORE_SCHEMA.extend({ implicit: [MERGE] });

/** kubectl reads YAML 1.1, which has more words for true and false. */
const YES = /^(y|yes|on|true)$/i;
const YES_OR_NO = /^(y|yes|on|true|n|no|off|false)$/i;

// Each check has a message of its own, because the default one would quote a credential.
const scalar = v.pipe(
  v.union([v.string(), v.number(), v.boolean()], 'must be text'),
  v.transform(String),
);
/** Absent, null and empty all mean "not set". */
const text = v.nullish(scalar, '');
const flag = v.pipe(
  v.nullish(scalar, 'false'),
  v.regex(YES_OR_NO, 'must be true or false'),
  v.transform((word) => YES.test(word)),
);

function listOf<Item extends v.GenericSchema>(
  item: Item,
): v.GenericSchema<unknown, v.InferOutput<Item>[]> {
  return v.nullish(v.array(item, 'must be a list'), []);
}

const NOT_A_MAPPING = 'must be a mapping';

const CONTEXT = v.object({ cluster: text, user: text, namespace: text }, NOT_A_MAPPING);

const CLUSTER = v.object(
  {
    server: text,
    'tls-server-name': text,
    'insecure-skip-tls-verify': flag,
    'certificate-authority': text,
    'certificate-authority-data': text,
    'proxy-url': text,
    'disable-compression': flag,
    extensions: listOf(v.object({ name: text, extension: v.optional(v.unknown()) }, NOT_A_MAPPING)),
  },
  NOT_A_MAPPING,
);

const EXEC = v.object(
  {
    apiVersion: text,
    command: text,
    args: listOf(text),
    env: listOf(v.object({ name: text, value: text }, NOT_A_MAPPING)),
    installHint: text,
    provideClusterInfo: flag,
    interactiveMode: v.pipe(
      text,
      v.picklist(['', 'Never', 'IfAvailable', 'Always'], 'must be Never, IfAvailable or Always'),
    ),
  },
  NOT_A_MAPPING,
);

const AUTH_PROVIDER = v.object(
  { name: text, config: v.nullish(v.record(v.string(), v.unknown(), NOT_A_MAPPING), {}) },
  NOT_A_MAPPING,
);

const USER = v.object(
  {
    'client-certificate': text,
    'client-certificate-data': text,
    'client-key': text,
    'client-key-data': text,
    token: text,
    tokenFile: text,
    /** client-node's spelling, which kubectl does not know. */
    'token-file': text,
    username: text,
    password: text,
    as: text,
    'as-uid': text,
    'as-groups': listOf(text),
    'as-user-extra': v.nullish(v.record(v.string(), listOf(text), NOT_A_MAPPING), {}),
    exec: v.nullish(EXEC),
    'auth-provider': v.nullish(AUTH_PROVIDER),
  },
  NOT_A_MAPPING,
);

const entries = listOf(v.nullable(v.looseObject({ name: text }, NOT_A_MAPPING)));
const FILE = v.object(
  { 'current-context': text, contexts: entries, clusters: entries, users: entries },
  NOT_A_MAPPING,
);

export type Context = v.InferOutput<typeof CONTEXT>;
export type Cluster = v.InferOutput<typeof CLUSTER>;
export type User = v.InferOutput<typeof USER>;
export type Exec = v.InferOutput<typeof EXEC>;
export type AuthProvider = v.InferOutput<typeof AUTH_PROVIDER>;

/** The settings that are not named are not set. */
export const clusterWith = (settings: Partial<Cluster>): Cluster => v.parse(CLUSTER, settings);
export const userWith = (settings: Partial<User>): User => v.parse(USER, settings);

function parseYaml(source: string): unknown {
  try {
    // With `json`, the last of two equal keys wins. kubectl reads the first document alone.
    const [document] = yaml.loadAll(source, null, { schema: YAML_SCHEMA, json: true });
    return document ?? {};
  } catch (error) {
    // The parser's own message quotes the file, credentials included.
    const line = ((error as yaml.YAMLException).mark?.line ?? 0) + 1;
    throw new UserError(`it is not valid YAML at line ${line}`);
  }
}

function check<Output>(
  schema: v.GenericSchema<unknown, Output>,
  value: unknown,
  where: string,
): Output {
  if (!isMapping(value)) throw new UserError(`${where}: it ${NOT_A_MAPPING}`);
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new UserError(`${where}: ${v.getDotPath(issue)} ${issue.message}`);
}

/** One file. The paths in the entries that it returns are absolute. */
export class KubeconfigFile {
  private readonly content: v.InferOutput<typeof FILE>;

  constructor(private readonly path: string) {
    const where = `cannot read the kubeconfig ${path}`;
    let document: unknown;
    try {
      document = parseYaml(decodeText(readFileSync(path)));
    } catch (error) {
      throw new UserError(`${where}: ${messageOf(error)}`);
    }
    this.content = check(FILE, document, where);
  }

  get currentContext(): string {
    return this.content['current-context'];
  }

  get contextNames(): string[] {
    return this.content.contexts.flatMap((entry) => entry?.name ?? []);
  }

  context(name: string): Context | undefined {
    return this.entry('context', name, CONTEXT);
  }

  cluster(name: string): Cluster | undefined {
    const cluster = this.entry('cluster', name, CLUSTER);
    if (!cluster) return undefined;
    return { ...cluster, 'certificate-authority': this.locate(cluster['certificate-authority']) };
  }

  user(name: string): User | undefined {
    const user = this.entry('user', name, USER);
    if (!user) return undefined;
    return {
      ...user,
      'client-certificate': this.locate(user['client-certificate']),
      'client-key': this.locate(user['client-key']),
      tokenFile: this.locate(user.tokenFile || user['token-file']),
      exec: user.exec && { ...user.exec, command: this.locateCommand(user.exec.command) },
    };
  }

  private entry<Output>(
    kind: 'context' | 'cluster' | 'user',
    name: string,
    schema: v.GenericSchema<unknown, Output>,
  ): Output | undefined {
    const entry = this.content[`${kind}s`].find((candidate) => candidate?.name === name);
    if (!entry) return undefined;
    return check(schema, entry[kind] ?? {}, `cannot use the ${kind} "${name}" in ${this.path}`);
  }

  /** A relative path starts at the file that holds it. */
  private locate(path: string): string {
    return path && resolve(dirname(this.path), path);
  }

  /** A bare name is left for PATH to find. */
  private locateCommand(command: string): string {
    return basename(command) === command ? command : this.locate(command);
  }
}
