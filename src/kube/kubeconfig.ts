/** Chooses the cluster and the user, by kubectl's rules. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// The package's index would bring in every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { UserError } from '../util/errors';
import { didYouMean } from '../util/text';
import {
  type AuthProvider,
  type Cluster,
  clusterWith,
  KubeconfigFile,
  type User,
  userWith,
} from './kubeconfig-file';
import { chooseProxy } from './proxy';

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

/** Whom to call, and as whom. */
export interface Target {
  /** The file, if one was named. */
  kubeconfig?: string;
  context: string;
  namespace: string;
  cluster: Cluster;
  /** The cluster's server with its scheme, and with no slash at the end. */
  server: string;
  proxy?: URL;
  userName: string;
  /** Undefined if the context names none, or one that no file has. */
  user?: User;
}

/** The Pod that this process runs in, if any. */
function podTarget(): Target | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster();
  const { server = '', caFile } = config.getCurrentCluster() ?? {};
  const provider = config.getCurrentUser()?.authProvider as AuthProvider;
  const tokenFile = String(provider.config.tokenFile);
  if (!existsSync(tokenFile)) return undefined;
  const context = config.getCurrentContext();
  const ownNamespace = config.getContextObject(context)?.namespace?.trim();
  // It has no proxy, so that a variable that was meant for the internet cannot cut the guard off.
  return {
    context,
    namespace: process.env.POD_NAMESPACE || ownNamespace || 'default',
    cluster: clusterWith({ server, 'certificate-authority': caFile }),
    server,
    userName: 'service account',
    user: userWith({ tokenFile }),
  };
}

/** Among several files, the first that has a thing supplies the whole of it. */
function firstAmong<Found>(
  files: KubeconfigFile[],
  find: (file: KubeconfigFile) => Found | undefined,
): Found | undefined {
  for (const file of files) {
    const found = find(file);
    if (found) return found;
  }
  return undefined;
}

/** With no scheme, a cluster that has TLS settings is taken to speak TLS. */
function serverOf(cluster: Cluster, name: string): string {
  if (!cluster.server) throw new UserError(`the kubeconfig's cluster "${name}" has no server`);
  const hasTls =
    cluster['certificate-authority'] ||
    cluster['certificate-authority-data'] ||
    cluster['insecure-skip-tls-verify'];
  const impliedScheme = hasTls ? 'https://' : 'http://';
  const address = cluster.server.includes('://') ? cluster.server : impliedScheme + cluster.server;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw new UserError(`the server of the kubeconfig's cluster "${name}" is not an HTTP(S) URL`);
  }
  const withoutQuery = address.replace(/[?#].*/, '');
  return withoutQuery.replace(/\/+$/, '').replace(/^https?/i, (scheme) => scheme.toLowerCase());
}

function contextTarget(files: KubeconfigFile[], name: string): Target {
  const context = firstAmong(files, (file) => file.context(name));
  if (!context) {
    const knownNames = files.flatMap((file) => file.contextNames);
    const hint = knownNames.length > 0 ? didYouMean(name, knownNames) : '';
    throw new UserError(`the kubeconfig has no usable context "${name}".${hint}`);
  }
  const cluster = firstAmong(files, (file) => file.cluster(context.cluster));
  if (!cluster) {
    throw new UserError(
      `the kubeconfig has no cluster "${context.cluster}", which the context "${name}" needs`,
    );
  }
  const server = serverOf(cluster, context.cluster);
  return {
    context: name,
    // In a Pod, kubectl and Helm fall back on its namespace even when they use a kubeconfig.
    namespace: context.namespace || (podTarget()?.namespace ?? 'default'),
    cluster,
    server,
    proxy: chooseProxy(new URL(server), cluster['proxy-url'], process.env),
    userName: context.user,
    user: firstAmong(files, (file) => file.user(context.user)),
  };
}

function searchedPaths(): string[] {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
}

function noKubeconfig(): UserError {
  const places = searchedPaths().join(' or ');
  return new UserError(`no kubeconfig at ${places}; pass --kubeconfig or set KUBECONFIG`);
}

export function findTarget({ kubeconfig, context }: ClusterOptions): Target {
  const paths = kubeconfig ? [kubeconfig] : searchedPaths().filter(existsSync);
  const files = paths.map((path) => new KubeconfigFile(path));
  const name = context || firstAmong(files, (file) => file.currentContext);
  // Whoever names a file or a context does not mean the cluster that they happen to run in.
  const pod = name || kubeconfig ? undefined : podTarget();
  if (pod) return pod;
  if (files.length === 0) throw noKubeconfig();
  if (!name) throw new UserError('the kubeconfig has no current context. Pass --context.');
  return { ...contextTarget(files, name), kubeconfig };
}
