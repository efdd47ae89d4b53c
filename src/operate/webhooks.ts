import yaml from 'js-yaml';
import controlPlane from '../../deploy/chart/files/control-plane.json';
import template from '../../deploy/chart/files/webhooks.yaml';
import { GUARD, GUARD_NAMESPACE, OWN_LABELS } from '../model/names';
import {
  WEBHOOK_API,
  type Webhook,
  type WebhookConfiguration,
  WEBHOOK_KINDS,
  type WebhookKind,
} from '../kube/webhook-configuration';
import type { Policy } from '../policy/policy';

export const HOOK_NAMES: string[] = template.match(/(?<=name: )\w+\.release-guard\.io/g) ?? [];

export interface Endpoint {
  /** Without a path. */
  url: string;
  caBundle: string;
}

/** Fills in the same placeholders as the chart's `release-guard.webhooks` template. */
export function webhookConfigurations(
  policy: Policy,
  namespace: string,
  { url, caBundle }: Endpoint,
): Record<WebhookKind, WebhookConfiguration> {
  const values: Record<string, string> = {
    namespace,
    release: GUARD,
    mode: policy.mode,
    modes: JSON.stringify(Object.fromEntries(policy.namespaceModes)),
    controlPlaneUsers: JSON.stringify(controlPlane.users),
    exemptUsers: JSON.stringify(policy.exempt.users),
    exemptGroups: JSON.stringify([...controlPlane.groups, ...policy.exempt.groups]),
    exemptNamespaces: JSON.stringify(policy.exempt.namespaces),
  };
  const filled = template.replace(
    /\$\{(\w+)\}/g,
    (placeholder, name: string) => values[name] ?? placeholder,
  );
  const hooks = yaml.load(filled) as Record<WebhookKind, (Webhook & { path: string })[]>;
  const configuration = (kind: WebhookKind): WebhookConfiguration => ({
    apiVersion: WEBHOOK_API,
    kind: WEBHOOK_KINDS[kind],
    metadata: { name: GUARD, labels: OWN_LABELS, annotations: { [GUARD_NAMESPACE]: namespace } },
    webhooks: hooks[kind].map(({ path, ...hook }) => ({
      ...hook,
      clientConfig: { url: url + path, caBundle: Buffer.from(caBundle).toString('base64') },
    })),
  });
  return { validating: configuration('validating'), mutating: configuration('mutating') };
}
