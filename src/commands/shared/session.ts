import { type Command, Option } from 'commander';
import { GUARD, GUARD_NAMESPACE } from '../../model/names';
import type { Api } from '../../kube/api';
import { connect } from '../../kube/client';
import type { ClusterOptions } from '../../kube/kubeconfig';
import { ignoring } from '../../kube/requests';
import { webhookPath } from '../../kube/webhook-configuration';
import { namespaceName, withClusterOptions } from './options';
import { printAside } from './output';

export interface SessionOptions extends ClusterOptions {
  namespace?: string;
  allNamespaces?: boolean;
  guardNamespace?: string;
}

/** What every command that talks to a cluster starts from. */
export interface Session {
  api: Api;
  context: string;
  /** From `-n`, else from the kubeconfig's context. */
  namespace: string;
  guardNamespace: string;
}

export function withSessionOptions(
  command: Command,
  namespaceHelp = "the namespace (default: the context's)",
): Command {
  return withClusterOptions(command)
    .option('-n, --namespace <name>', namespaceHelp, namespaceName)
    .addOption(
      new Option(
        '--guard-namespace <name>',
        `where the guard is installed (default: as registered, else ${GUARD})`,
      ).argParser(namespaceName),
    );
}

/** The webhook configuration names the guard's namespace, but not every user may read it. */
async function findGuardNamespace(api: Api): Promise<string> {
  const request = api.call('GET', webhookPath('validating'), { metadataOnly: 'object' });
  const configuration = await ignoring([403, 404], request);
  return configuration?.metadata.annotations?.[GUARD_NAMESPACE] ?? GUARD;
}

export async function openSession(options: SessionOptions): Promise<Session> {
  const { api, context, defaultNamespace } = connect({ ...options, warn: printAside });
  // An exec plugin may prompt, so it runs before a progress line can write over that.
  await api.logIn?.();
  const namespace = options.namespace ?? defaultNamespace;
  const guardNamespace = options.guardNamespace ?? (await findGuardNamespace(api));
  return { api, context, namespace, guardNamespace };
}
