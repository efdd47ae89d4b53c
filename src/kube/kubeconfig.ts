import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// The package's index would bring in every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, UserError } from '../util/errors';
import { didYouMean } from '../util/text';

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

function loadFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(path);
  } catch (error) {
    // A YAML error goes on to quote the file, credentials included.
    const [firstLine] = messageOf(error).split('\n');
    throw new UserError(`cannot read the kubeconfig ${path}: ${firstLine}`);
  }
  return config;
}

function unusableContextError(config: KubeConfig): UserError {
  const name = config.getCurrentContext();
  if (!name) return new UserError('the kubeconfig has no current context. Pass --context.');
  const knownNames = config.contexts.map((known) => known.name);
  const hint = didYouMean(name, knownNames);
  return new UserError(`the kubeconfig has no usable context "${name}".${hint}`);
}

/** Looks where kubectl does. Among several files, the first to set something wins. */
export function loadKubeConfig({ kubeconfig, context }: ClusterOptions): KubeConfig {
  const searched = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const paths = kubeconfig ? [kubeconfig] : searched.filter(existsSync);
  const files = paths.map(loadFile);
  const config = new KubeConfig();
  if (files.length) {
    config.loadFromOptions({
      clusters: files.flatMap((file) => file.clusters),
      users: files.flatMap((file) => file.users),
      contexts: files.flatMap((file) => file.contexts),
      currentContext: context ?? files.find((file) => file.currentContext)?.currentContext ?? '',
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
  } else {
    throw new UserError(
      `no kubeconfig at ${searched.join(' or ')}; pass --kubeconfig or set KUBECONFIG`,
    );
  }
  if (!config.getCurrentCluster()) throw unusableContextError(config);
  return config;
}
