/** Decides who logs in: client-node for a Pod and for a plain kubeconfig, and else kubectl. */
import { existsSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
// The package's index would bring in every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as v from 'valibot';
import { UserError } from '../util/errors';
import {
  chooseContext,
  type ChosenContext,
  type ClusterOptions,
  type Entry,
  textOf,
} from './kubeconfig';
import { throughKubectl } from './kubectl-proxy';

const text = v.optional(v.string());

/**
 * client-node silently ignores what it does not know, such as `tokenFile` and `as-groups`, and
 * would then act as someone else. So it gets only entries that have nothing but these settings.
 */
const PLAIN_CLUSTER = v.strictObject({
  server: v.pipe(v.string(), v.regex(/^https:\/\/[^?#@]+$/), v.url()),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': v.optional(v.boolean()),
  extensions: v.optional(v.unknown()),
});
const PLAIN_USER = v.strictObject({
  token: v.optional(v.pipe(v.string(), v.regex(/^\S+$/))),
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  extensions: v.optional(v.unknown()),
});

/** A user needs every setting of one of these rows. Without that, a request is anonymous. */
const CREDENTIALS = [
  [/^token(File)?$/],
  [/^client-certificate(-data)?$/, /^client-key(-data)?$/],
  [/^username$/, /^password$/],
  [/^(exec|auth-provider)$/],
];

/** Where a request goes, and what it carries to prove who sends it. */
export interface Route extends RequestOptions {
  base: string;
}

export interface Login {
  /** The API server's address, to show to users. */
  server: string;
  context: string;
  namespace: string;
  /** Asked for each request, since credentials rotate. The first call may prompt the user. */
  route(): Promise<Route>;
}

function throughLibrary(config: KubeConfig): Pick<Login, 'server' | 'route'> {
  const server = config.getCurrentCluster()?.server.replace(/\/+$/, '') ?? '';
  async function route(): Promise<Route> {
    // As kubectl does, trust a named authority even if it is not a root.
    const options = { base: server, allowPartialTrustChain: true } as Route;
    await config.applyToHTTPSOptions(options);
    const hasToken = options.headers && 'Authorization' in options.headers;
    if (!hasToken && !options.cert?.length) throw new UserError('the credentials are empty');
    return options;
  }
  return { server, route };
}

/** It uses no proxy, so a variable that was meant for the internet cannot cut the guard off. */
function podLogin(): Login | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster();
  const provider = config.getCurrentUser()?.authProvider as { config: { tokenFile: string } };
  if (!existsSync(provider.config.tokenFile)) return undefined;
  const context = config.getCurrentContext();
  const ownNamespace = config.getContextObject(context)?.namespace?.trim();
  const namespace = process.env.POD_NAMESPACE || ownNamespace || 'default';
  return { ...throughLibrary(config), context, namespace };
}

function plainConfig({ cluster, user }: ChosenContext): KubeConfig | undefined {
  const plainCluster = v.safeParse(PLAIN_CLUSTER, cluster.settings);
  const plainUser = v.safeParse(PLAIN_USER, user?.settings);
  if (!user || !plainCluster.success || !plainUser.success) return undefined;
  const pathIn = ({ settings, folder }: Entry, key: string): string | undefined =>
    settings[key] ? resolve(folder, textOf(settings[key])) : undefined;
  const server = {
    name: 'cluster',
    server: plainCluster.output.server,
    caFile: pathIn(cluster, 'certificate-authority'),
    caData: plainCluster.output['certificate-authority-data'],
    skipTLSVerify: plainCluster.output['insecure-skip-tls-verify'] ?? false,
  };
  // Without an authority the system's own apply. kubectl knows those, and Node does not.
  if (!server.caFile && !server.caData && !server.skipTLSVerify) return undefined;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(server, {
    name: 'user',
    token: plainUser.output.token,
    certFile: pathIn(user, 'client-certificate'),
    certData: plainUser.output['client-certificate-data'],
    keyFile: pathIn(user, 'client-key'),
    keyData: plainUser.output['client-key-data'],
  });
  return config;
}

function requireCredentials({ name, user, userName }: ChosenContext): void {
  const settings = user?.settings ?? {};
  const given = Object.keys(settings).filter((key) => settings[key]);
  const isGiven = (pattern: RegExp): boolean => given.some((key) => pattern.test(key));
  if (CREDENTIALS.some((row) => row.every(isGiven))) return;
  throw new UserError(
    `the user "${userName}" has no credentials in the kubeconfig. The context "${name}" needs ` +
      'a token, a client certificate with its key, or a plugin.',
  );
}

function flagsFor({ kubeconfig }: ClusterOptions, server: string): string[] {
  const flags = kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [];
  // kubectl takes a server with no scheme for plain HTTP, in every command but `proxy`.
  return server.includes('://') ? flags : [...flags, `--server=http://${server}`];
}

export function findLogin(options: ClusterOptions, warn: (text: string) => void): Login {
  const pod = podLogin();
  const chosen = chooseContext(options, pod !== undefined);
  if (!chosen) return pod as Login;
  // The address is shown to users, so it loses any password.
  const server = textOf(chosen.cluster.settings.server).replace(/[^/]*@/, '');
  // Such a server, like `kubectl proxy`, adds credentials of its own.
  if (!/^https:/i.test(server)) warn(`${server} is plain HTTP, so it is sent no credentials`);
  else requireCredentials(chosen);
  const context = chosen.name;
  // In a Pod, kubectl and Helm fall back on its namespace even when they use a kubeconfig.
  const namespace = chosen.namespace ?? pod?.namespace ?? 'default';
  const hasProxy = process.env.HTTPS_PROXY || process.env.https_proxy;
  const config = hasProxy ? undefined : plainConfig(chosen);
  if (config) return { ...throughLibrary(config), context, namespace };
  return { server, context, namespace, route: throughKubectl(context, flagsFor(options, server)) };
}
