/** Finds the cluster and the user that a kubeconfig chooses, by kubectl's rules. */
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import yaml from 'js-yaml';
import { isMapping } from '../model/objects';
import { messageOf, UserError } from '../util/errors';
import { decodeText, didYouMean } from '../util/text';

const MERGE = new yaml.Type('tag:yaml.org,2002:merge', {
  kind: 'scalar',
  resolve: (text) => text === '<<',
});
/** With YAML's default schema, a context that is named like a date would become one. */
const YAML_SCHEMA = yaml.CORE_SCHEMA.extend({ implicit: [MERGE] });

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

/** A whole file, or one of its contexts, clusters or users. */
export interface Entry {
  settings: Record<string, unknown>;
  /** Where its relative paths start. */
  folder: string;
}

export interface ChosenContext {
  name: string;
  namespace?: string;
  cluster: Entry;
  userName: string;
  user?: Entry;
}

type EntryKind = 'context' | 'cluster' | 'user';

export function textOf(setting: unknown): string {
  return typeof setting === 'string' || typeof setting === 'number' ? String(setting) : '';
}

function readFile(path: string): Entry {
  try {
    // With `json`, the last of two equal keys wins. kubectl reads the first document alone.
    const text = decodeText(readFileSync(path));
    const settings = yaml.loadAll(text, null, { schema: YAML_SCHEMA, json: true })[0] ?? {};
    if (!isMapping(settings)) throw new Error('it is not a mapping');
    return { settings, folder: dirname(path) };
  } catch (error) {
    // The parser's own message quotes the file, credentials included.
    const cause =
      error instanceof yaml.YAMLException
        ? `it is not valid YAML at line ${(error.mark?.line ?? 0) + 1}`
        : messageOf(error);
    throw new UserError(`cannot read the kubeconfig ${path}: ${cause}`);
  }
}

/** By name. Among several files, the first that has a name supplies the whole entry. */
function entriesOf(files: Entry[], kind: EntryKind): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const { settings, folder } of files.toReversed()) {
    const list = settings[`${kind}s`];
    for (const item of Array.isArray(list) ? list.filter(isMapping) : []) {
      const content = item[kind];
      entries.set(textOf(item.name), { settings: isMapping(content) ? content : {}, folder });
    }
  }
  return entries;
}

function contextNamed(name: string, files: Entry[]): ChosenContext {
  const contexts = entriesOf(files, 'context');
  const context = contexts.get(name)?.settings;
  if (!context) {
    const hint = contexts.size > 0 ? didYouMean(name, [...contexts.keys()]) : '';
    throw new UserError(`the kubeconfig has no usable context "${name}".${hint}`);
  }
  const clusterName = textOf(context.cluster);
  const cluster = entriesOf(files, 'cluster').get(clusterName);
  if (!cluster?.settings.server) {
    throw new UserError(
      `the kubeconfig has no server for the cluster "${clusterName}" of the context "${name}"`,
    );
  }
  const userName = textOf(context.user);
  const user = entriesOf(files, 'user').get(userName);
  return { name, namespace: textOf(context.namespace) || undefined, cluster, userName, user };
}

/** Undefined if nothing names a context, and the caller has a Pod's account to fall back on. */
export function chooseContext(
  { kubeconfig, context }: ClusterOptions,
  isInPod: boolean,
): ChosenContext | undefined {
  const { KUBECONFIG } = process.env;
  const searched = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = (kubeconfig ? [kubeconfig] : searched.filter(existsSync)).map(readFile);
  const currentContexts = files.map(({ settings }) => textOf(settings['current-context']));
  const name = context || currentContexts.find(Boolean);
  // Whoever names a file or a context does not mean the cluster that they happen to run in.
  if (isInPod && !name && !kubeconfig) return undefined;
  if (files.length === 0) {
    const places = searched.join(' or ');
    throw new UserError(`no kubeconfig at ${places}; pass --kubeconfig or set KUBECONFIG`);
  }
  if (!name) throw new UserError('the kubeconfig has no current context. Pass --context.');
  return contextNamed(name, files);
}
