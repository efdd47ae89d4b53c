/** What `release-guard dev` does in place of the chart. */
import yaml from 'js-yaml';
import decisionDefinition from '../../../deploy/chart/files/crd.yaml';
import sealDefinition from '../../../deploy/chart/files/seal-crd.yaml';
import type { Api } from '../../kube/api';
import { apply, ignoring, resourcePath } from '../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  readConfiguration,
  webhookPath,
  type WebhookConfiguration,
  type WebhookKind,
} from '../../kube/webhook-configuration';
import { GUARD, OWN_LABELS, POLICY_KEY, POLICY_NAME } from '../../model/names';
import type { KubeObject } from '../../model/objects';
import { messageOf, UserError } from '../../util/errors';
import { SECOND, sleep } from '../../util/time';
import { policyPath } from '../shared/cluster-view';
import { PROBES, type Route } from '../shared/probe';

const PATIENCE = 15 * SECOND;
const PROBE_INTERVAL = 50;
const MAX_DELETE_PROBES = 20;

async function refuseIfInstalled(api: Api): Promise<void> {
  const existing = await readConfiguration(api, 'validating');
  const isInstalled = existing?.webhooks?.some((hook) => hook.clientConfig.service);
  if (isInstalled) {
    throw new UserError(
      `${GUARD} is installed in this cluster, and dev would replace its webhooks. ` +
        'Uninstall it first, or use another cluster',
    );
  }
}

async function ensureNamespace(api: Api, name: string): Promise<void> {
  const body = { metadata: { name } };
  await ignoring([409], api.call('POST', resourcePath('v1', 'namespaces'), { body }));
}

async function applyCrd(api: Api, text: string): Promise<void> {
  const crd = yaml.load(text) as KubeObject;
  const collection = resourcePath('apiextensions.k8s.io/v1', 'customresourcedefinitions');
  await apply(api, `${collection}/${crd.metadata.name}`, crd);
}

export async function prepareCluster(
  api: Api,
  namespace: string,
  policyText: string,
): Promise<void> {
  await refuseIfInstalled(api);
  // An earlier run that was killed has left hooks that fail closed.
  await unregister(api);
  await ensureNamespace(api, namespace);
  for (const definition of [decisionDefinition, sealDefinition]) await applyCrd(api, definition);
  await apply(api, policyPath(namespace), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: POLICY_NAME, labels: OWN_LABELS },
    data: { [POLICY_KEY]: policyText },
  });
}

interface Attempt {
  reached: boolean;
  failure?: string;
}

async function tryProbe(api: Api, namespace: string, route: Route): Promise<Attempt> {
  try {
    return { reached: await PROBES[route](api, namespace) };
  } catch (error) {
    return { reached: false, failure: messageOf(error) };
  }
}

async function waitForStampHook(api: Api, namespace: string, stopping: AbortSignal): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  let cause = '';
  while (!stopping.aborted) {
    const { reached, failure } = await tryProbe(api, namespace, '/stamp');
    if (reached) return;
    if (failure !== undefined) cause = ` (${failure})`;
    if (Date.now() > deadline) {
      throw new UserError(
        `the API server does not reach this machine's loopback address${cause}; ` +
          'dev needs an API server that runs here',
      );
    }
    await sleep(PROBE_INTERVAL, stopping);
  }
}

/** Gives up quietly, since the probe stays unanswered if the policy exempts dev's own user. */
async function waitForDeleteHook(
  api: Api,
  namespace: string,
  stopping: AbortSignal,
): Promise<void> {
  for (let tries = 0; tries < MAX_DELETE_PROBES && !stopping.aborted; tries++) {
    const { reached } = await tryProbe(api, namespace, '/validate');
    if (reached) return;
    await sleep(PROBE_INTERVAL, stopping);
  }
}

/** Returns once the API server calls the hooks, which is a moment after it has stored them. */
export async function register(
  api: Api,
  namespace: string,
  configurations: Record<WebhookKind, WebhookConfiguration>,
  stopping: AbortSignal,
): Promise<void> {
  await apply(api, webhookPath('mutating'), configurations.mutating);
  await waitForStampHook(api, namespace, stopping);
  // The validating hook fails closed, so it comes only once the API server is known to reach this
  // machine. A cluster that cannot reach it would otherwise lose its deletes.
  await apply(api, webhookPath('validating'), configurations.validating);
  await waitForDeleteHook(api, namespace, stopping);
}

export async function unregister(api: Api): Promise<void> {
  const removals = BOTH_WEBHOOK_KINDS.map((kind) =>
    ignoring([404], api.call('DELETE', webhookPath(kind), { timeout: 5 * SECOND })),
  );
  await Promise.all(removals);
}
