/** What `release-guard dev` does in place of the chart. */
import yaml from 'js-yaml';
import decisionDefinition from '../../deploy/chart/files/crd.yaml';
import { DECISION_GROUP, DECISION_PLURAL } from '../audit/stored-decision';
import { messageOf, UserError } from '../util/errors';
import { GUARD, OWN_LABELS, POLICY_KEY, POLICY_NAME } from '../model/names';
import { SECOND, sleep } from '../util/time';
import type { Api } from '../kube/api';
import { apply, getIfExists, ignoring, resourcePath } from '../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  type WebhookConfiguration,
  type WebhookKind,
  webhookPath,
} from '../kube/webhook-configuration';
import { policyPath } from '../inspect/cluster-view';
import { PROBES } from './probe';

const PATIENCE = 15 * SECOND;

export async function prepareCluster(
  api: Api,
  namespace: string,
  policyText: string,
): Promise<void> {
  const existing = await getIfExists<WebhookConfiguration>(api, webhookPath('validating'));
  if (existing?.webhooks?.some((hook) => hook.clientConfig.service)) {
    throw new UserError(
      `${GUARD} is installed in this cluster, and dev would replace its webhooks. Uninstall it first, or use another cluster`,
    );
  }
  // An earlier run that was killed has left hooks that fail closed.
  await unregister(api);
  await ignoring(
    [409],
    api.call('POST', resourcePath('v1', 'namespaces'), { body: { metadata: { name: namespace } } }),
  );
  await apply(
    api,
    resourcePath(
      'apiextensions.k8s.io/v1',
      'customresourcedefinitions',
      undefined,
      `${DECISION_PLURAL}.${DECISION_GROUP}`,
    ),
    yaml.load(decisionDefinition) as object,
  );
  await apply(api, policyPath(namespace), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: POLICY_NAME, labels: OWN_LABELS },
    data: { [POLICY_KEY]: policyText },
  });
}

/** Returns once the API server calls the hooks, which is a moment after it has stored them. */
export async function register(
  api: Api,
  namespace: string,
  configurations: Record<WebhookKind, WebhookConfiguration>,
  stopping: AbortSignal,
): Promise<void> {
  await apply(api, webhookPath('mutating'), configurations.mutating);
  const deadline = Date.now() + PATIENCE;
  let cause = '';
  const reaches = (route: keyof typeof PROBES): Promise<boolean> =>
    PROBES[route](api, namespace).catch((error) => {
      cause = ` (${messageOf(error)})`;
      return false;
    });
  while (!stopping.aborted && !(await reaches('/stamp'))) {
    if (Date.now() > deadline)
      throw new UserError(
        `the API server does not reach this machine's loopback address${cause}; dev needs an API server that runs here`,
      );
    await sleep(50, stopping);
  }
  // Only now the hook that fails closed: a cluster that cannot reach this machine would lose its deletes.
  await apply(api, webhookPath('validating'), configurations.validating);
  // This one stays unanswered if the policy exempts the user who runs dev.
  for (let tries = 0; tries < 20 && !stopping.aborted && !(await reaches('/validate')); tries++)
    await sleep(50, stopping);
}

export async function unregister(api: Api): Promise<void> {
  await Promise.all(
    BOTH_WEBHOOK_KINDS.map((kind) =>
      ignoring([404], api.call('DELETE', webhookPath(kind), { timeout: 5 * SECOND })),
    ),
  );
}
